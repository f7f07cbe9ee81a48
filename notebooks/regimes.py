# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does it win with few images, or wrong labels?

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is Fashion-MNIST
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
from bootlib.book.drawing import WIN_COLOURS, panels
from bootlib.book.numbers import estimate, points
from bootlib.book.page import Page
from bootlib.results.intervals import simultaneous

page = Page(dataset, scale, train, members, seed, device, workers, precision)
rows = page.load("regimes")["regimes"].query("against == 'deep'")
first = rows.query("run == 'first'")
# Widened, so that the intervals of all cells hold at once.
cells = simultaneous(first.query("metric == 'accuracy'"))

if page.has_findings:
    assert (cells.value < 0).all()
    worst = cells.loc[cells.value.idxmin()]
    assert worst.noise == cells.noise.max() and worst.train_size == cells.train_size.max()
    page.text(f"""
        **Not on Fashion-MNIST.** We cut the training set to as few as {cells.train_size.min()}
        images, and made up to {cells.noise.max():.0%} of its labels wrong. The classic bootstrap
        was clearly less accurate than the deep ensemble in {(cells.high < 0).sum()} of the
        {len(cells)} settings, with intervals widened to hold all at once. It was ahead in none.

        So noise alone does not bring [the wins that we found on a regression table](wins.ipynb).
        The largest loss here, {points(worst)}, came with the most wrong labels. We have not found
        out why the two differ.
    """)

# %% tags=["hide-input"]
grid = cells.pivot(index="noise", columns="train_size", values="value")
reach = 1.6 * grid.abs().max(axis=None)  # keeps the cells light enough to read
figure, ((ax,),) = panels(1, 1, height=3.2)
ax.imshow(grid, cmap=WIN_COLOURS, vmin=-reach, vmax=reach, origin="lower", aspect="auto")
for cell in cells.itertuples():
    place = grid.columns.get_loc(cell.train_size), grid.index.get_loc(cell.noise)
    weight = "bold" if cell.high < 0 or cell.low > 0 else "normal"
    ax.text(*place, estimate(cell, 100, signed=True), ha="center", va="center", weight=weight)
ax.set_xticks(range(grid.shape[1]), [f"{images:,}" for images in grid.columns])
ax.set_yticks(range(grid.shape[0]), [f"{noise:.0%}" for noise in grid.index])
ax.set(xlabel="Training images", ylabel="Wrong labels")
ax.grid(False)
page.figure(
    figure,
    "22",
    finding="The bootstrap is behind in every cell.",
    alt="""A grid of accuracy differences, by the number of training images and the share of wrong
        labels.""",
    caption="""The classic bootstrap's accuracy minus the deep ensemble's, in points. More accuracy
        is better, so grey is a loss, and orange would be a win. The 95% intervals hold for all
        cells at once, and those of bold cells exclude 0.""",
    rows=cells,
    tables=["regimes"],
)

# %% tags=["hide-input"]
if page.has_findings:
    nll, ece = (simultaneous(first[first.metric == metric]) for metric in ("nll", "ece"))
    assert not (nll.high < 0).any() and (ece.high < 0).any() and (ece.low > 0).any()
    page.text(f"""
        With intervals widened in the same way, it is never clearly ahead by
        [NLL](../book/glossary.md#nll-and-brier-score) either. By
        [calibration error](../book/glossary.md#ece) it is ahead in {(ece.high < 0).sum()} cells and
        behind in {(ece.low > 0).sum()}. We did not repeat those runs, so we claim nothing from
        them.
    """)

if len(fresh := rows.query("run == 'fresh' and metric == 'accuracy'")):
    again = simultaneous(fresh)[["train_size", "noise", "value", "low", "high"]]
    page.table(again.round(4), "The winning cells, on new seeds and new noise")

# %% [markdown]
# Every cell trains for as many steps as the full set gets, with settings that were not tuned again.
# Test labels stay clean. A win in accuracy counts only if it comes back with new seeds and new
# label noise.
