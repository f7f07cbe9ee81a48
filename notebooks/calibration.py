# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Calibration on CIFAR-100
#
# The paper's figure 5. It reports that the bootstrap's ECE on CIFAR-100 worsens with size, and asks
# whether the estimator is to blame. Its "class-conditional ECE" can be read in two ways, so both
# are drawn: by predicted class, and over every class's probability (SCE). TACE is the thresholded
# class-conditional error.
#
# Each dotted floor is what the estimator gives a perfectly calibrated model with the same
# probabilities. A curve near its floor measures the estimator's bias, not the ensemble. The
# reliability panels leave out bins with under 0.5% of the examples.
#
# ## Equal epochs

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is CIFAR-100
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
about = notebook.load(["cifar100"], "paper", dataset, scale, train, **options)
command = notebook.command("calibration", dataset=dataset, scale=scale, train=train, **options)
judged = notebook.evidence(about)

# %% tags=["remove-input"]
notebook.show(
    figures.calibration(about[0], "epochs", command), "Calibration measures, at equal epochs"
)

# %% [markdown]
# The paper calls the growth of the draws exponential. They follow $-N\ln(1-f)$, which has no bound
# as $f$ nears 1.
#
# ## Equal steps

# %% tags=["remove-input"]
notebook.show(
    figures.calibration(about[0], "steps", command), "Calibration measures, at equal steps"
)

# %% [markdown]
# ## Over- or underconfident?
#
# The paper uses both words. The sign of confidence minus accuracy decides.

# %% tags=["remove-input"]
notebook.say(prose.gap(judged[0]))

# %% tags=["remove-input"]
for results in about:
    notebook.table(
        prose.training(results),
        f"{results.title}: each arm's steps, and its accuracy on its own sample",
    )

# %% [markdown]
# ## Verdicts
#
# C7a and C7b tell the estimators apart only if plain ECE does rise from 2 members, which is
# [C5b](size.ipynb).

# %% tags=["remove-input"]
notebook.verdicts(judged, figure=5)
