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
dataset = None  # None is the book's data sets
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
from bootlib.book.drawing import WIN_COLOURS, panels, style
from bootlib.book.numbers import span
from bootlib.book.page import Page
from bootlib.results.intervals import simultaneous

page = Page(dataset, scale, train, members, seed, device, workers, precision)
tables = page.load("wins")
rows = tables["wins"]
first = rows.query("run == 'first'")
again = rows.query("run == 'fresh' and against == 'deep'")
regularised = rows.query("against == 'regularised_deep'")

if page.has_findings:
    wins = first.query("high < 0")
    assert set(wins.epochs) == {250} and (again.high < 0).all() and (regularised.value > 0).all()
    page.text(f"""
        **It can, for small regression networks that train far too long. Even then, regularising did
        better.**

        We searched one regression table, of a power plant's output, over training length, noise
        and size. The classic bootstrap won in {len(wins)} of {len(first)} settings, all
        of them with the longest training. Every win came back on fresh data, where it cut the
        squared error by {-again.value.max():.0%} to {-again.value.min():.0%}.

        No win survived against a deep ensemble with early stopping or weight decay. The bootstrap
        was clearly worse than that in {(regularised.low > 0).sum()} of the {len(regularised)}, with
        {span(1 + regularised.value[regularised.low > 0], ".1f")} times the error, and worse on
        average in the other {(regularised.low <= 0).sum()}.
    """)

# %% tags=["hide-input"]
for name, own in first.groupby("dataset"):
    train_sizes = sorted(set(own.train_size))
    figure, axes = panels(len(train_sizes), 1, height=1.7 * len(train_sizes) + 0.5, sharex=True)
    for ax, train_size in zip(axes[:, 0], train_sizes, strict=True):
        cells = own[own.train_size == train_size]
        grid = cells.pivot(index="noise", columns="epochs", values="value")
        ax.imshow(
            grid, cmap=WIN_COLOURS.reversed(), vmin=-0.9, vmax=0.9, origin="lower", aspect="auto"
        )
        for cell in cells.itertuples():
            weight = "bold" if cell.high < 0 or cell.low > 0 else "normal"
            place = grid.columns.get_loc(cell.epochs), grid.index.get_loc(cell.noise)
            text = f"{cell.value:+.0%}".replace("-", "−")
            ax.text(*place, text, ha="center", va="center", weight=weight)
        ax.set_xticks(range(grid.shape[1]), grid.columns)
        ax.set_yticks(range(grid.shape[0]), grid.index)
        ax.grid(False)
        ax.set_title(f"{name}, {train_size} training rows", fontsize=10)
        ax.set_ylabel("Added noise")
    ax.set_xlabel("Epochs: passes over the training rows")
    page.figure(
        figure,
        "19",
        finding="Bagging's clear wins are all in the right column, the longest training.",
        alt="""Grids of bagging's effect on the error, by added noise and training length, for each
            size of training set.""",
        caption="""The change in squared error from the deep ensemble to the classic bootstrap.
            Less error is better, so bagging wins in the orange cells. Bold cells have a 95%
            interval that excludes 0. Noise is added to the training targets, in units of their
            standard deviation.""",
        rows=own,
        tables=["wins"],
    )

# %% [markdown]
# ## Against a regularised deep ensemble
#
# A network that trains too long on noisy targets has a lot of variance, and bagging removes some.
# Not overfitting in the first place may remove more. So each winning setting is run again, on other
# training rows, noise, seeds and test rows. Beside it runs a deep ensemble that chooses its own
# number of epochs and weight decay, from six options, on a fifth of the same noisy rows.

# %% tags=["hide-input"]
if len(again):
    names = [f"{row.train_size} rows, noise {row.noise:g}" for row in again.itertuples()]
    figure, (axes,) = panels(1, 2, height=1.2 + 0.3 * len(names), sharey=True)
    rivals = {
        "Against the same\ntraining, unbagged": again,
        "Against a regularised\nensemble": regularised,
    }
    for ax, (title, own) in zip(axes, rivals.items(), strict=True):
        reach = 100 * (own.high - own.value)
        colour = style(0.632)["color"]
        ax.errorbar(100 * own.value, range(len(own)), xerr=reach, fmt="o", color=colour)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_title(title, fontsize=10)
        ax.set_xlabel("Change in error (%)")
    ax.set_yticks(range(len(names)), names)
    ax.invert_yaxis()
    page.figure(
        figure,
        "20",
        finding="The wins come back on fresh data (left), but not against regularised networks.",
        alt="""Dots with intervals for the bootstrap's error in each winning setting, against a
            plain and a regularised deep ensemble.""",
        caption="""The change in squared error from each rival to the bootstrap, with 95% intervals.
            Left of 0, the bootstrap wins. The two panels have different scales.""",
        rows=again,
        tables=["wins"],
    )

if page.has_findings:
    page.text(f"""
        If the left panel's intervals are widened to hold all at once,
        {(simultaneous(again).high < 0).sum()} of the {len(again)} still exclude 0.
    """)

# %% [markdown]
# ## Limits
#
# - This is one table, chosen because a pilot had found a win on it, and one network: two hidden
#   layers of 64, with 10 members.
# - Each interval is over six disjoint training sets and the test rows.
# - Trying six options costs more training than one bagged ensemble does.
# - We did not bag the regularised network here. [On four other tables](tuned.ipynb) we tuned both.
# - [On images](regimes.ipynb) we made a similar search.
