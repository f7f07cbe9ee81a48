# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does it ever win?
#
# Bagging is expected to help most where data is scarce or labels are wrong. Each cell below trains
# both ensembles on a smaller training set, with a share of its labels moved to another class, for
# as many steps as the full set gets. Test labels stay clean, and the recipe is not tuned again.
#
# The intervals hold for all cells at once. A cell that the bootstrap wins is trained again, with
# new seeds and new label noise, and counts as confirmed only if it wins again. The training and
# test images stay the same.

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is Fashion-MNIST
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["remove-input"]
from bootlib import notebook
from bootlib.chapters import regimes
from bootlib.report import canvas
from bootlib.report.wording import effect

notebook.check_parameters()
options = {
    "members": members,
    "seed": seed,
    "device": device,
    "workers": workers,
    "precision": precision,
}
about = notebook.load(regimes.DATASETS, "regimes", dataset, scale, train, **options)
command = notebook.command("regimes", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
for results in about:
    cells = regimes.cells(results)
    gains = cells.pivot(index="noise", columns="train_size", values="value")
    reach = 1.6 * gains.abs().max(axis=None)  # keeps the cells light enough to read

    figure, (ax,) = canvas.grid(1, [results], "equal steps", command, height=3.4)
    ax.imshow(gains, cmap="PuOr", vmin=-reach, vmax=reach, origin="lower", aspect="auto")
    for cell in cells.itertuples():
        x = gains.columns.get_loc(cell.train_size)
        y = gains.index.get_loc(cell.noise)
        text = effect(cell).replace(" [", "\n[") + f"\n{cell.outcome}"
        ax.text(x, y, text, ha="center", va="center", fontsize=9)
    ax.set_xticks(range(gains.shape[1]), [f"{images:,}" for images in gains.columns])
    ax.set_yticks(range(gains.shape[0]), [f"{noise:.0%}" for noise in gains.index])
    ax.grid(False)
    title = f"{results.title}: accuracy of the classic bootstrap minus the deep ensemble's"
    canvas.name(ax, title, "Training images", "Wrong labels")
    notebook.show(figure, "A map of bootstrap minus deep ensemble")
    notebook.say(regimes.answer(results))
