# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Out-of-bag estimates
#
# The bootstrap has one thing that the deep ensemble lacks: each member can be tested on the
# training points that it never drew. Can that replace held-out data?
#
# The *raw* estimate averages, for each point, the members that missed it. Those are few, so it
# describes a smaller ensemble than the one that is used. The *adjusted* estimate assumes that
# accuracy, and the log of the temperature, are linear in 1/voters, and extrapolates from one voter
# and all voters to the full size. It needs 1.5 voters a point or more.
#
# An estimate's *error* also holds the chance difference between the training and the test images,
# which moves every fraction alike. Its *bias* does not: for that, the same patterns of voters are
# applied to the test images themselves.
#
# Points that are in every sample have no voter and are left out; coverage is the share that
# remains. The best temperature is cross-fitted on the test set. These intervals are over points
# alone, for the very members that were trained, with the fitted temperatures held fixed.

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is CIFAR-10 and Fashion-MNIST
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["remove-input"]
from bootlib import notebook
from bootlib.chapters import out_of_bag
from bootlib.members import EQUAL_STEPS
from bootlib.report import canvas

notebook.check_parameters()
options = {
    "members": members,
    "seed": seed,
    "device": device,
    "workers": workers,
    "precision": precision,
}
about = notebook.load(out_of_bag.DATASETS, "out_of_bag", dataset, scale, train, **options)
command = notebook.command("out_of_bag", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
styles = {
    "unscaled": {"marker": "x"},
    "raw": {"marker": "o", "mfc": "white"},
    "adjusted": {"marker": "o"},
}
# A kind that has every fraction comes last, since the last one drawn sets the ticks.
offsets = {"adjusted": 0.2, "raw": 0, "unscaled": -0.2}
panels = [
    ("error", 100, "Accuracy: the estimate's error", "Estimate − test (points)"),
    ("bias", 100, "Accuracy: the part due to few voters", "Bias (points)"),
    ("nll_excess", 1, "Temperature", "NLL − held-out scaling"),
]
for results in about:
    figure, axes = canvas.grid(4, [results], "equal steps", command)
    real = results.rows("out_of_bag", *EQUAL_STEPS, labels="real")
    for ax, (measure, factor, title, y_label) in zip(axes[:3], panels, strict=True):
        for kind, offset in offsets.items():
            rows = real[real.metric == f"{measure}_{kind}"]
            if len(rows):
                canvas.dots(ax, rows, offset=offset, factor=factor, **styles[kind])
        canvas.zero(ax)
        canvas.name(ax, f"{results.title}\n{title}", "Unique fraction", y_label)
    canvas.dots(axes[3], real[real.metric == "coverage"], factor=100, marker="s")
    title = f"{results.title}\nPoints that have a voter"
    canvas.name(axes[3], title, "Unique fraction", "Coverage (%)")
    canvas.legend(axes, [canvas.key(kind, **style) for kind, style in styles.items()])
    notebook.show(figure, "Errors of out-of-bag accuracy and temperature")
    notebook.say(out_of_bag.answer(results))
