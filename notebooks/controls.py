# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Controls
#
# Five checks on how we read the replication, all at `laptop` scale. Each table gives differences
# with their 95% intervals.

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
from bootlib.data import catalogue
from bootlib.report import canvas, wording

notebook.check_parameters()
options = {"members": members, "seed": seed, "device": device, "workers": workers}
options["precision"] = precision


def rows_of(chapter, table=None):
    """The chapter's table, or None if it has not been run."""
    found = notebook.collect(chapter, dataset, scale, train, **options)
    if found.about:
        return found[table or chapter]
    notebook.text(f"**Not run yet.** `bootlib study --chapter {chapter}` trains it.")
    return None


def show(rows, **columns):
    """Each row's data set, these columns under their headings, and its effect."""
    table = rows[list(columns.values())].set_axis(list(columns), axis=1)
    table.insert(0, "Data", rows.dataset.map(catalogue.title))
    notebook.table(table.assign(Difference=[wording.effect(row) for row in rows.itertuples()]))


# %% [markdown]
# ## Is the 0.99 bootstrap's win due to its extra steps?
#
# At equal epochs it takes 4.6 times the deep ensemble's steps. Here a deep ensemble gets as many.
# If the steps explain the win, the last comparison of each data set is not above 0.

# %% tags=["hide-input"]
if (rows := rows_of("longer")) is not None:
    names = {
        ("bootstrap", "deep"): "0.99 minus the usual deep ensemble",
        ("full", "deep"): "Longer minus the usual deep ensemble",
        ("bootstrap", "longer_deep"): "0.99 minus the longer deep ensemble",
    }
    rows = rows.query("metric == 'accuracy' and against != 'nothing'")
    named = rows.assign(name=[names[row.scheme, row.against] for row in rows.itertuples()])
    show(named, Accuracy="name")

# %% [markdown]
# ## Does replacement matter at equal steps?
#
# [Claim C9](replacement.ipynb) is judged at equal epochs, where sampling with and without
# replacement also differ in their steps. Here the same rules judge arms of equal steps.

# %% tags=["hide-input"]
if (rows := rows_of("equal_subsamples", "equal_verdicts")) is not None:
    show(rows, Clause="clause", Claim="claim", Verdict="verdict")

# %% [markdown]
# ## Is the recipe unfair to the bootstrap?
#
# Ours was chosen for the deep ensemble. Here each arm takes the best of the same three learning
# rates and two lengths, by the accuracy of three members on held-out training images. The table
# gives the bootstrap minus the deep ensemble on the test set, each at its own choice.

# %% tags=["hide-input"]
if (rows := rows_of("fair_recipe")) is not None:
    tested = rows.query("stage == 'test'")
    chosen = tested.query("metric == 'accuracy' and against == 'nothing'")
    notebook.table(chosen[["scheme", "lr", "epochs"]], "The chosen recipes")
    show(tested.query("against == 'deep' and metric != 'gap'"), Metric="metric")

# %% [markdown]
# ## Would other training images give the same result?
#
# The classic bootstrap's accuracy minus the deep ensemble's, on the book's subset, numbered 0, and
# on three others that share no image with it. The mean's interval is over the subsets.

# %% tags=["hide-input"]
if (rows := rows_of("subsets")) is not None:
    show(rows.query("metric == 'accuracy' and against == 'deep'"), Subset="subset")

# %% [markdown]
# ## Where does ECE turn, if members are as well calibrated as the paper's?
#
# Our CIFAR-100 members are far more overconfident than a Wide ResNet. Here one temperature softens
# every member, until a deep-ensemble member's ECE on the test set is the published 0.086.
# [Claim C5](size.ipynb) is that the bootstrap's curve then turns at 2 members, and the deep
# ensemble's keeps falling.

# %% tags=["hide-input"]
if (rows := rows_of("softened")) is not None:
    curves = rows.query("metric == 'ece' and against == 'nothing'")
    figure, ((ax,),) = canvas.panels(1, 1, height=3.2)
    for scheme, name in (("full", "deep ensemble"), ("bootstrap", "classic bootstrap")):
        own = curves[curves.scheme == scheme]
        canvas.band(ax, own, "size", canvas.colour(own.iloc[0]), marker="o", label=name)
    ax.set(xlabel="Members", ylabel="ECE", title=f"Temperature {curves.temperature.iloc[0]:.2f}")
    ax.legend(frameon=False)
    notebook.show(figure, "ECE against the number of softened members, for both ensembles")
