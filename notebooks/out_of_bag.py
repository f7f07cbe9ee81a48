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
# The bootstrap has one thing that the deep ensemble lacks: each member can be tested on the training points that it
# never drew. Can that replace held-out data?
#
# The *raw* estimate averages, for each point, the members that missed it. Those are few, so it describes a smaller
# ensemble than the one that is used. The *adjusted* estimate assumes that accuracy, and the log of the temperature,
# are linear in 1/voters, and extrapolates from one voter and all voters to the full size. It needs 1.5 voters a point
# or more.
#
# An estimate's *error* also holds the chance difference between the training and the test images, which moves every
# fraction alike. Its *bias* does not: for that, the same patterns of voters are applied to the test images themselves.
#
# Points that are in every sample have no voter and are left out; coverage is the share that remains. The best
# temperature is cross-fitted on the test set. These intervals are over points alone, for the very members that were
# trained, with the fitted temperatures held fixed.

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is CIFAR-10 and Fashion-MNIST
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
about = notebook.load(["cifar10", "fashion_mnist"], "out_of_bag", dataset, scale, train, **options)
command = notebook.command("out_of_bag", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
for results in about:
    notebook.show(beyond_figures.out_of_bag(results, command), "Errors of out-of-bag accuracy and temperature")
    notebook.say(answers.out_of_bag(results))
