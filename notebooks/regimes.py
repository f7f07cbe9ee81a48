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
# Bagging is expected to help most where data is scarce or labels are wrong. Each cell below trains both ensembles on
# a smaller training set, with a share of its labels moved to another class, for as many steps as the full set gets.
# Test labels stay clean, and the recipe is not tuned again.
#
# The intervals hold for all cells at once. A cell that the bootstrap wins is trained again, with new seeds and new
# label noise, and counts as confirmed only if it wins again. The training and test images stay the same.

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is Fashion-MNIST
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None

# %% tags=["remove-input"]
from bootlib import answers, beyond_figures, notebook

notebook.check_parameters()
options = {"members": members, "seed": seed, "device": device, "workers": workers}
about = notebook.load(["fashion_mnist"], "regimes", dataset, scale, train, **options)
command = notebook.command("regimes", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
for results in about:
    notebook.show(beyond_figures.regimes(results, command), "A map of bootstrap minus deep ensemble")
    notebook.say(answers.regimes(results))
