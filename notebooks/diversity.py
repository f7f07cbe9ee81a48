# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What does resampling buy, and what does it cost?
#
# The Brier score of a mean of $M$ predictions splits exactly in two:
#
# $$
# \begin{aligned}
# \lVert \bar p - y \rVert^2 &= \tfrac1M \textstyle\sum_m \lVert p_m - y \rVert^2 \\
# &\quad - \tfrac1M \textstyle\sum_m \lVert p_m - \bar p \rVert^2 .
# \end{aligned}
# $$
#
# The first term is the members' mean loss, and the second their diversity: the distance between each pair of dots
# below. Resampling pays only if it adds more diversity than member loss. Disagreement is the chance that two members
# predict different classes. Starred arms start all members from one initialisation; their batch order still differs,
# and their intervals hold for that one initialisation.
#
# Bagging is known to help decision trees, so unpruned trees go through the same sampler, on every other row and
# column of pixels. A plain tree has no randomness of its own. A random tree tries a random subset of the pixels at
# each split.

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
about = notebook.load(["cifar10", "fashion_mnist"], "diversity", dataset, scale, train, **options)
command = notebook.command("diversity", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
for results in about:
    notebook.show(beyond_figures.diversity(results, command), "Member loss, ensemble loss and disagreement")
    notebook.say(answers.diversity(results))
