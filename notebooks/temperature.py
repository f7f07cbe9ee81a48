# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # After calibration
#
# A difference in NLL may only mean that one arm happens to be scaled better. Does the ranking
# survive once each ensemble has its own temperature? The temperature is fitted after averaging, on
# one random half of the test set, and scored on the other; then the halves swap.
#
# Each bar is one 95% interval. The sentences use wider ones that hold for all five fractions at
# once, so they may call a difference not resolved whose bar just clears zero.
#
# An arm's worth is the size of the deep ensemble, also scaled, that has the same NLL. It is read
# off the measured sizes, so a dot at 1 means "at most 1", and one at the top of the axis means "at
# least that many".

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is CIFAR-10 and Fashion-MNIST
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["remove-input"]
from bootlib import notebook
from bootlib.chapters import temperature
from bootlib.members import EQUAL_STEPS
from bootlib.report import canvas

notebook.check_parameters()
options = {
    "members": members,
    "seed": seed,
    "device": device,
    "workers": workers,
    "precision": precision,
}
about = notebook.load(temperature.DATASETS, "temperature", dataset, scale, train, **options)
command = notebook.command("temperature", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
figure, axes = canvas.grid(2 * len(about), about, "equal steps", command)
for results, left, right in zip(about, axes[::2], axes[1::2], strict=True):
    rows = results.rows("temperature", *EQUAL_STEPS, metric="nll", against="deep")
    canvas.dots(left, rows[rows.stage == "before"], offset=-0.13, mfc="white")
    canvas.dots(left, rows[rows.stage == "after"], offset=0.13)
    canvas.zero(left)
    canvas.name(left, results.title, "Unique fraction", canvas.label("nll", difference=True))

    canvas.dots(right, results.rows("temperature", *EQUAL_STEPS, metric="worth"))
    right.set_ylim(0.5, results.members + 0.5)
    canvas.name(right, results.title, "Unique fraction", "Worth in deep members")
before = canvas.key("before scaling", marker="o", mfc="white")
after = canvas.key("after scaling", marker="o")
canvas.legend(axes, [before, after])
notebook.show(figure, "NLL differences before and after scaling, and worth in members")
for results in about:
    notebook.say(temperature.answer(results))
