# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # One bootstrap ensemble against the deep ensemble
#
# This notebook trains both ensembles, or reuses the members that the store already has, and
# compares them on the test set.

# %% tags=["parameters"]
fraction = 0.632  # the share of unique points; 0.632 is the classic bootstrap
dataset = "cifar10"  # a name, an .npz file or a folder of images
scheme = "bootstrap"  # or subsample, bayesian
members = None  # None is 10, or 3 at smoke scale
scale = None  # None is gpu where there is one, else laptop
budget = "epochs"  # or steps, which gives both arms the same number
seed = 0
device = "auto"
workers = None  # None is one a GPU, else one a core
precision = None  # fp32 or bf16; None is fp32 on a CPU, and mixed on a GPU
epochs = None  # None is the scale's, here and below
lr = None
model = None  # such as cnn-32-64-128, or file.py:function

# %%
from bootlib import Arm, Study, figures
from bootlib.book import notebook, shipped
from bootlib.results import comparisons

notebook.check_parameters()
arm = Arm(scheme, fraction, budget)
recipe = {"precision": precision, "epochs": epochs, "lr": lr, "model": model}
study = Study(dataset, scale, members, seed, device=device, workers=workers, **recipe)
results = study.run(arm)

# %% [markdown]
# Each box holds one arm's members, and the star is their ensemble.

# %%
command = notebook.command(
    "run_cifar", dataset=dataset, scale=study.scale, members=members, seed=seed, **recipe
)
command += f" -p scheme {arm.scheme} -p fraction {arm.fraction:g} -p budget {arm.budget}"
notebook.show(
    figures.members(results, command), "Box plots of both arms' members, with their ensembles"
)

# %% [markdown]
# Each difference is the arm minus the deep ensemble. Its interval covers both the test set and the
# choice of members.

# %%
print(comparisons.comparison(results, arm))

# %% [markdown]
# If the book has a study of this data and recipe, your run is drawn beside it.

# %%
if book := shipped.matching(results):
    notebook.show(shipped.beside(results, book), "Your members beside the book's", "beside")
    print(shipped.agreement(results, book))
