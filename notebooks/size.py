# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How many members?
#
# The paper's figure 3: accuracy and ECE against the size of the ensemble. Each point averages over
# seeded subsets of the members. The dotted floor is the ECE that a perfectly calibrated model with
# the same confidences would be given.
#
# ## Equal epochs

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is all four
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
about = notebook.load(notebook.ALL, "paper", dataset, scale, train, **options)
command = notebook.command("size", dataset=dataset, scale=scale, train=train, **options)
judged = notebook.evidence(about)

# %% tags=["remove-input"]
notebook.show(
    figures.curves(about, command=command), "Accuracy and ECE against size, at equal epochs"
)

# %% [markdown]
# ## Equal steps

# %% tags=["remove-input"]
notebook.show(
    figures.curves(about, budget="steps", command=command),
    "Accuracy and ECE against size, at equal steps",
)

# %% [markdown]
# The same results as paired differences from the deep ensemble of the same size, with 95%
# intervals:

# %% tags=["remove-input"]
figure = figures.curves(about, budget="steps", differences=True, command=command)
notebook.show(figure, "Differences from the deep ensemble against size, at equal steps")

# %% [markdown]
# ## When does ECE rise with size?
#
# Averaging cannot raise the mean top probability, and it usually raises accuracy. Confidence minus
# accuracy therefore tends to fall as members are added. ECE falls with it while the ensemble is
# overconfident, and can rise once the gap is below zero.

# %% tags=["remove-input"]
notebook.say(sentence for results in judged for sentence in prose.gap(results))

# %% tags=["remove-input"]
for results in about:
    notebook.table(
        prose.training(results),
        f"{results.title}: each arm's steps, and its accuracy on its own sample",
    )

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
notebook.verdicts(judged, figure=3)
