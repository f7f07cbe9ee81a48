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
# A bootstrap sample does two things at once: it leaves points out, and it weights the rest unevenly. Three arms, all at
# the deep ensemble's steps, take these apart:
#
# - **Weights only:** Rubin's Bayesian bootstrap gives every point a Dirichlet weight, and drops none.
# - **Missing points only:** 63.2% of the points, once each.
# - **Both:** the classic bootstrap.
#
# Dirichlet weights vary as much as bootstrap counts do, but they scale the loss where counts repeat a point, and some
# are close to zero.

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
about = notebook.load(["cifar10", "fashion_mnist"], "mechanism", dataset, scale, train, **options)
command = notebook.command("mechanism", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
notebook.show(beyond_figures.mechanism(about, command), "Each arm minus the deep ensemble")
for results in about:
    notebook.say(answers.mechanism(results))
