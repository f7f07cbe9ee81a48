# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Under shift, and out of distribution
#
# Does resampling pay on inputs unlike the training set? The stored members predict on test images
# with Gaussian noise, impulse noise, blur, lower contrast or a grey patch, each seeded and at five severities. These
# corruptions are ours, and are **not CIFAR-10-C**: do not compare the numbers with that benchmark's.
#
# ## Corruptions
#
# Thick lines are the mean of the five corruptions, with 95% intervals.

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
about = notebook.load(["cifar10", "fashion_mnist"], "shift", dataset, scale, train, **options)
command = notebook.command("shift", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
for results in about:
    notebook.show(beyond_figures.corruptions(results, command), "Accuracy, NLL and ECE against severity")
    notebook.say(answers.corruptions(results))

# %% [markdown]
# ## Another data set
#
# The ensembles also see the test images of a data set that they were not trained on, and flag them by a low maximum
# probability, a high entropy, or a high mutual information. Higher AUROC is better. False positives are the foreign
# images that pass the threshold which 95% of the familiar ones pass, so lower is better. The sentences' six
# intervals for a data set hold at once.

# %% tags=["remove-input"]
if paired := [results for results in about if "ood" in results.tables]:
    notebook.show(beyond_figures.detection(paired, command), "AUROC and false positives for three scores")
    for results in paired:
        notebook.say(answers.detection(results))
else:
    notebook.say(["Not run: these results have no second data set to be set against."])
