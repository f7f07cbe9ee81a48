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
# The first term is the members' mean loss, and the second their diversity: the distance between
# each pair of dots below. Resampling pays only if it adds more diversity than member loss.
# Disagreement is the chance that two members predict different classes. Starred arms start all
# members from one initialisation; their batch order still differs, and their intervals hold for
# that one initialisation.
#
# Bagging is known to help decision trees, so unpruned trees go through the same sampler, on every
# other row and column of pixels. A plain tree has no randomness of its own. A random tree tries a
# random subset of the pixels at each split.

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
from bootlib.chapters import diversity
from bootlib.members import DEEP, EQUAL_STEPS
from bootlib.report import canvas

notebook.check_parameters()
options = {
    "members": members,
    "seed": seed,
    "device": device,
    "workers": workers,
    "precision": precision,
}
about = notebook.load(diversity.DATASETS, "diversity", dataset, scale, train, **options)
command = notebook.command("diversity", dataset=dataset, scale=scale, train=train, **options)
about = notebook.evidence(about)

# %% tags=["remove-input"]


def tick(arm):
    name = "all" if arm.fraction == 1 else f"{arm.fraction:g}".removeprefix("0")
    return f"{name}*" if arm.shared_init else name


for results in about:
    figure, axes = canvas.grid(6, [results], "equal steps", command)
    for learner, left, right in zip(diversity.LEARNERS, axes[::2], axes[1::2], strict=True):
        arms = [*EQUAL_STEPS, DEEP]
        if learner == "network":
            arms += [diversity.SHARED_CLASSIC, diversity.SHARED_DEEP]
        ticks = [tick(arm) for arm in arms]
        rows = results.rows("diversity", *arms, learner=learner, against="nothing")
        canvas.dots(left, rows[rows.metric == "member_brier"], ticks, mfc="white")
        canvas.dots(left, rows[rows.metric == "brier"], ticks)
        canvas.dots(right, rows[rows.metric == "disagreement"], ticks, marker="s")
        for ax, measure in ((left, "Brier score"), (right, "Disagreement")):
            ax.tick_params(axis="x", labelsize=8)
            canvas.name(ax, f"{results.title}, {learner}s", "Unique fraction", measure)
    keys = [
        canvas.key("mean member", marker="o", mfc="white"),
        canvas.key("ensemble", marker="o"),
        canvas.key("* one initialisation", ls=""),
    ]
    canvas.legend(axes, keys)
    notebook.show(figure, "Member loss, ensemble loss and disagreement")
    notebook.say(diversity.answer(results))
