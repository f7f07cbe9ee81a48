# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does bagging ever beat a deep ensemble?

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is every data set that has tables or, when training, the book's
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
from bootlib import notebook
from bootlib.analysis.intervals import simultaneous
from bootlib.report import canvas

notebook.check_parameters()
options = {"members": members, "seed": seed, "device": device, "workers": workers}
options["precision"] = precision
found = notebook.collect("wins", dataset, scale, train, **options)
rows = found["wins"]
first = rows.query("run == 'first'")
again = rows.query("run == 'fresh' and against == 'deep'")
regularised = rows.query("against == 'regularised_deep'")

if found.is_the_books:
    wins = first.query("high < 0")
    assert set(wins.epochs) == {250} and (again.high < 0).all() and (regularised.value > 0).all()
    notebook.text(f"""
        **Yes, when the networks memorise noise. But regularising them is better.**

        On the power table, the classic bootstrap won in {len(wins)} of {len(first)} settings, all
        of them with the longest training. Every win came back on fresh data, where it cut the
        squared error by {-again.value.max():.0%} to {-again.value.min():.0%}.

        No win survived against a deep ensemble with early stopping or weight decay. The bootstrap
        was clearly worse than that in {(regularised.low > 0).sum()} of the {len(regularised)}, and
        worse on average in the other {(regularised.low <= 0).sum()}.
    """)

# %% tags=["hide-input"]
for name, own in first.groupby("dataset"):
    sizes = sorted(set(own.train_size))
    figure, axes = canvas.panels(len(sizes), 1, height=1.7 * len(sizes) + 0.5, sharex=True)
    for ax, train_size in zip(axes[:, 0], sizes, strict=True):
        cells = own[own.train_size == train_size]
        grid = cells.pivot(index="noise", columns="epochs", values="value")
        ax.imshow(grid, cmap="PuOr_r", vmin=-0.9, vmax=0.9, origin="lower", aspect="auto")
        for cell in cells.itertuples():
            weight = "bold" if cell.high < 0 or cell.low > 0 else "normal"
            place = grid.columns.get_loc(cell.epochs), grid.index.get_loc(cell.noise)
            text = f"{cell.value:+z.0%}".replace("-", "−")
            ax.text(*place, text, ha="center", va="center", weight=weight)
        ax.set_xticks(range(grid.shape[1]), grid.columns)
        ax.set_yticks(range(grid.shape[0]), grid.index)
        ax.grid(False)
        canvas.name(ax, f"{name}, {train_size} training rows", "", "Added noise")
    ax.set_xlabel("Epochs")
    notebook.show(figure, "A map of bagging's effect by noise, training length and training size")

# %% [markdown]
# *The classic bootstrap's squared error against the deep ensemble's; below 0, bagging wins. Bold
# cells have a 95% interval that excludes 0. Noise is added to the training targets, in units of
# their standard deviation.*
#
# ## Against a regularised deep ensemble
#
# A network that trains too long on noisy targets has a lot of variance, and bagging removes some.
# Not overfitting in the first place may remove more. So each winning setting is run again, on other
# training rows, noise, seeds and test rows. Beside it runs a deep ensemble that chooses its own
# number of epochs and weight decay, from six options, on a fifth of the same noisy rows.

# %% tags=["hide-input"]
if len(again):
    names = [f"{row.train_size} rows, noise {row.noise:g}" for row in again.itertuples()]
    figure, (axes,) = canvas.panels(1, 2, height=1.2 + 0.3 * len(names), sharey=True)
    rivals = {
        "Against the same\ntraining, unbagged": again,
        "Against a regularised\nensemble": regularised,
    }
    for ax, (title, own) in zip(axes, rivals.items(), strict=True):
        reach, colour = 100 * (own.high - own.value), canvas.colour(own.iloc[0])
        ax.errorbar(100 * own.value, range(len(own)), xerr=reach, fmt="o", color=colour)
        ax.axvline(0, color="black", linewidth=0.8)
        canvas.name(ax, title, "Change in error (%)", "")
    ax.set_yticks(range(len(names)), names)
    ax.invert_yaxis()
    notebook.show(
        figure, "On fresh data the bootstrap beats the plain ensemble, not the regularised one"
    )

if found.is_the_books:
    notebook.text(f"""
        *The bootstrap's squared error on fresh data, with 95% intervals; left of 0, it wins. The
        two panels have different scales. If the left one's intervals are widened to hold all at
        once, {(simultaneous(again).high < 0).sum()} of the {len(again)} still exclude 0.*
    """)

# %% [markdown]
# ## Limits
#
# - This is one table, chosen because a pilot had found a win on it, and one network: two hidden
#   layers of 64, with 10 members.
# - Each interval is over six disjoint training sets and the test rows.
# - Trying six options costs more training than one bagged ensemble does.
# - We did not bag the regularised network. The map's shortest training, where bagging gains
#   nothing, comes nearest to that.
