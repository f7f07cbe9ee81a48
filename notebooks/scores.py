# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Proper scores
#
# The paper's figure 4: NLL and the Brier score against the size of the ensemble. Lower is better,
# and neither needs bins.
#
# Both are convex in the probabilities, so their mean over all subsets cannot rise with size,
# whatever the members are. Clauses C6c and C6d thus test little; the order of the fractions is the
# finding.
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
command = notebook.command("scores", dataset=dataset, scale=scale, train=train, **options)
judged = notebook.evidence(about)

# %% tags=["remove-input"]
notebook.show(
    figures.curves(about, ["nll", "brier"], command=command), "NLL and Brier score, at equal epochs"
)

# %% [markdown]
# ## Equal steps

# %% tags=["remove-input"]
notebook.show(
    figures.curves(about, ["nll", "brier"], "steps", command=command),
    "NLL and Brier score, at equal steps",
)

# %% tags=["remove-input"]
for results in about:
    notebook.table(
        prose.training(results),
        f"{results.title}: each arm's steps, and its accuracy on its own sample",
    )

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
notebook.verdicts(judged, figure=4)
