# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Without replacement
#
# The paper's figure 6. Each member takes its fraction of the points once each, with no repeats. At
# equal epochs a smaller fraction now takes *fewer* steps than the deep ensemble, where the
# bootstrap took as many or more.

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is both CIFARs
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["remove-input"]
from bootlib import figures, notebook
from bootlib.report import prose

notebook.check_parameters()
options = {
    "members": members,
    "seed": seed,
    "device": device,
    "workers": workers,
    "precision": precision,
}
about = notebook.load(["cifar10", "cifar100"], "paper", dataset, scale, train, **options)
command = notebook.command("replacement", dataset=dataset, scale=scale, train=train, **options)
judged = notebook.evidence(about)

# %% tags=["remove-input"]
metrics = ["accuracy", "nll", "brier", "ece", "class_ece", "sce", "tace"]
figure = figures.curves(about, metrics, scheme="subsample", command=command)
notebook.show(figure, "Every metric against size, sampling without replacement")

# %% tags=["remove-input"]
for results in about:
    notebook.table(
        prose.training(results),
        f"{results.title}: each arm's steps, and its accuracy on its own sample",
    )

# %% [markdown]
# ## Verdicts
#
# C9d and C9e compare the two schemes at equal epochs, so they differ in steps as well as in
# repeats.

# %% tags=["remove-input"]
notebook.say(prose.disagreements(judged, figure=6))
notebook.verdicts(judged, figure=6)
