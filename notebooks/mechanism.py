# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Missing points, or weights?
#
# A bootstrap sample does two things at once: it leaves points out, and it weights the rest
# unevenly. Three arms, all at the deep ensemble's steps, take these apart:
#
# - **Weights only:** Rubin's Bayesian bootstrap gives every point a Dirichlet weight.
# - **Missing points only:** 63.2% of the points, once each.
# - **Both:** the classic bootstrap.
#
# Dirichlet weights vary as much as bootstrap counts do, but they scale the loss where counts repeat
# a point, and some are close to zero.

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
from bootlib.chapters import mechanism
from bootlib.members import CLASSIC
from bootlib.report import canvas

notebook.check_parameters()
options = {
    "members": members,
    "seed": seed,
    "device": device,
    "workers": workers,
    "precision": precision,
}
about = notebook.load(mechanism.DATASETS, "mechanism", dataset, scale, train, **options)
command = notebook.command("mechanism", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
arms = {
    mechanism.WEIGHTS_ONLY: "weights\nonly",
    mechanism.MISSING_ONLY: "missing\npoints only",
    CLASSIC: "both",
}
figure, axes = canvas.grid(2 * len(about), about, "equal steps", command)
panels = [(results, metric) for results in about for metric in ("accuracy", "nll")]
for ax, (results, metric) in zip(axes, panels, strict=True):
    rows = results.rows("mechanism", *arms, metric=metric, against="deep")
    canvas.dots(ax, rows, list(arms.values()), factor=canvas.unit(metric))
    canvas.zero(ax)
    canvas.name(ax, results.title, "", canvas.label(metric, difference=True))
notebook.show(figure, "Each arm minus the deep ensemble")
for results in about:
    notebook.say(mechanism.answer(results))
