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
# with Gaussian noise, impulse noise, blur, lower contrast or a grey patch, each seeded and at five
# severities. These corruptions are ours, and are **not CIFAR-10-C**: do not compare the numbers
# with that benchmark's.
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
precision = None

# %% tags=["remove-input"]
from bootlib import notebook
from bootlib.analysis import detection
from bootlib.chapters import shift
from bootlib.data.corruptions import CORRUPTIONS
from bootlib.members import CLASSIC, DEEP
from bootlib.report import canvas

notebook.check_parameters()
options = {
    "members": members,
    "seed": seed,
    "device": device,
    "workers": workers,
    "precision": precision,
}
about = notebook.load(shift.DATASETS, "shift", dataset, scale, train, **options)
command = notebook.command("shift", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]
keys = [canvas.key(str(arm), color=canvas.colour(arm), marker="o") for arm in (DEEP, CLASSIC)]
for results in about:
    figure, axes = canvas.grid(6, [results], "equal steps", command, height=2.1)
    for metric, left, right in zip(("accuracy", "nll", "ece"), axes[::2], axes[1::2], strict=True):
        factor = canvas.unit(metric)
        lines = [(left, DEEP, "nothing"), (left, CLASSIC, "nothing"), (right, CLASSIC, "deep")]
        for ax, arm, against in lines:
            rows = results.rows("shift", arm, metric=metric, against=against)
            mean = rows[rows.corruption.isin(["none", "mean"])]
            canvas.band(ax, mean, "severity", canvas.colour(arm), factor, marker="o", ms=4)
            canvas.name(ax, results.title, "Severity", canvas.label(metric, against == "deep"))
        differences = results.rows("shift", CLASSIC, metric=metric, against="deep")
        for name in CORRUPTIONS:
            one = differences[differences.corruption.isin(["none", name])]
            right.plot(one.severity, factor * one.value, color="0.6", linewidth=0.7, zorder=1)
        canvas.zero(right)
    canvas.legend(axes, [*keys, canvas.key("one corruption", color="0.6", lw=0.7)])
    notebook.show(figure, "Accuracy, NLL and ECE against severity")
    notebook.say(shift.answer(results))

# %% [markdown]
# ## Another data set
#
# The ensembles also see the test images of a data set that they were not trained on, and flag them
# by a low maximum probability, a high entropy, or a high mutual information. Higher AUROC is
# better. False positives are the foreign images that pass the threshold which 95% of the familiar
# ones pass, so lower is better. The sentences' six intervals for a data set hold at once.

# %% tags=["remove-input"]
paired = [results for results in about if "ood" in results.tables]
if paired:
    figure, axes = canvas.grid(2 * len(paired), paired, "equal steps", command)
    panels = [(results, measure) for results in paired for measure in detection.MEASURES]
    ticks = [score.replace("_", "\n") for score in detection.SCORES]
    for ax, (results, measure) in zip(axes, panels, strict=True):
        metrics = [f"{measure}/{score}" for score in detection.SCORES]
        for arm, offset in ((DEEP, -0.1), (CLASSIC, 0.1)):
            rows = results.rows("ood", arm, metric=metrics, against="nothing")
            canvas.dots(ax, rows, ticks, offset)
        canvas.name(ax, shift.detection_title(results), "", detection.MEASURES[measure])
    canvas.legend(axes, keys)
    notebook.show(figure, "AUROC and false positives for three scores")
    for results in paired:
        notebook.say(shift.detection_answer(results))
else:
    notebook.say(["Not run: these results have no second data set to be set against."])
