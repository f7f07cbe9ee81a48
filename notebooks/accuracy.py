# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does resampling help?
#
# The paper's figures 1 and 2, for CIFAR-10 and CIFAR-100. Each box holds one arm's members, and the
# star is their ensemble. On the left every arm trains for the same epochs, as in the paper, so a
# larger fraction also takes more steps. On the right every arm takes the deep ensemble's steps.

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
command = notebook.command("accuracy", dataset=dataset, scale=scale, train=train, **options)
judged = notebook.evidence(about)

# %% tags=["remove-input"]
for results in about:
    notebook.show(figures.members(results, command), f"Members and ensembles on {results.title}")

# %% [markdown]
# ## What the figures show

# %% tags=["remove-input"]
notebook.say(prose.finding(judged))

# %% tags=["remove-input"]
for results in about:
    notebook.table(
        prose.training(results),
        f"{results.title}: each arm's steps, and its accuracy on its own sample",
    )

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
notebook.verdicts(judged, figure=1)
