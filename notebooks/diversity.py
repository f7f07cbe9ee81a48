# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The gain: how much more do bagged members differ?

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is CIFAR-10 and Fashion-MNIST
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
from bootlib.book.drawing import panels, style
from bootlib.book.numbers import span
from bootlib.book.page import Page

page = Page(dataset, scale, train, members, seed, device, workers, precision)
rows = page.load("diversity")["diversity"]
levels = rows.query("against == 'nothing' and not shared_init")

if page.has_findings:
    cifar10 = levels.query("dataset == 'cifar10' and metric == 'disagreement'")
    disagree = cifar10.set_index(["learner", "fraction"]).value
    assert (
        disagree["tree", 1] == 0 and 1 < disagree["network", 0.632] / disagree["network", 1] < 1.3
    )
    diversity = levels.query("learner == 'network' and metric == 'diversity'")
    diversity = diversity.pivot(index="dataset", columns="fraction", values="value")
    rise = diversity[0.632] / diversity[1] - 1
    assert rise.between(0.4, 0.7).all()
    page.text(f"""
        **About half as much again, which is not enough.** The classic bootstrap raises the
        networks' diversity, defined below, by {span(rise)}. They differ a lot already: two members
        of a deep ensemble predict different classes for {disagree["network", 1]:.0%} of CIFAR-10's
        test images. With bagging that becomes {disagree["network", 0.632]:.0%}. For plain decision
        trees it goes from none to {disagree["tree", 0.632]:.0%}. All were trained on subsets of the
        images.
    """)

# %% [markdown]
# This is the second step of [the argument](../book/why.md). For the Brier score, which is the
# squared error of the predicted probabilities, the effect of variety is exact:
#
# $$
# \begin{aligned}
# \text{ensemble's error} = {} & \text{members' mean error} \\
# & - \text{diversity}.
# \end{aligned}
# $$
#
# *Diversity* is the mean squared distance of a member's prediction from the ensemble's. Resampling
# pays only if it adds more diversity, the *gain*, than it adds error to the members, the *cost*.
# This identity is the *ambiguity decomposition* of {cite:t}`krogh1995`.

# %% tags=["hide-input"]
NAMES = {"network": "Networks", "random tree": "Random-feature trees", "tree": "Plain trees"}
studies = levels.groupby("study", sort=False)
figure, axes = panels(len(NAMES), len(studies), height=7, sharex=True)
for (name, study), column in zip(studies, axes.T, strict=True):
    for ax, (learner, title) in zip(column, NAMES.items(), strict=True):
        errors = study[study.learner == learner].pivot(
            index="fraction", columns="metric", values="value"
        )
        for x, row in enumerate(errors.itertuples()):
            colour = style(row.Index)["color"]
            ax.vlines(x, row.brier, row.member_brier, color=colour)
            ax.plot(x, row.member_brier, "o", color=colour, mfc="white")
            ax.plot(x, row.brier, "*", color=colour, markersize=10)
        ax.axhline(errors.brier[1], color="black", linewidth=0.6, linestyle="--")
        ax.set_title(f"{name}\n{title}" if learner == "network" else title, fontsize=10)
    ticks = ["all" if f == 1 else f"{f:g}".removeprefix("0") for f in errors.index]
    ax.set_xticks(range(len(ticks)), ticks)
    ax.set_xlabel("Unique fraction")
for ax in axes[:, 0]:
    ax.set_ylabel("Brier score")
page.figure(
    figure,
    "14",
    finding="Resampling adds diversity to networks, but it adds more to their members' error.",
    alt="""For networks and two kinds of tree, a vertical line at each unique fraction from the
        members' error down to the ensemble's.""",
    caption="""A circle is the members' mean error and a star the ensemble's, so the line between
        them is the diversity. Bagging helps where a star is below the dashed line, which is the
        ensemble without resampling. The unique fraction is the share of the images in each
        sample.""",
    rows=levels,
    tables=["diversity"],
)

# %% tags=["hide-input"]
if page.has_findings:
    change = rows.query("against == 'deep' and fraction == 0.632 and not shared_init")
    net = change.query("metric == 'brier'").set_index("learner")
    assert (net.low["network"] > 0).all() and (net.low["random tree"] > 0).all()
    assert (net.high["tree"] < 0).all()
    added = change.query("learner == 'network'").pivot(
        index="dataset", columns="metric", values="value"
    )
    assert (added.diversity > 0).all()

    unbagged = rows.query("learner == 'network' and metric == 'diversity' and fraction == 1")
    unbagged = unbagged.query("against == 'nothing'").pivot(
        index="dataset", columns="shared_init", values="value"
    )
    kept = unbagged[True] / unbagged[False]
    alike = rows.query(
        "shared_init and fraction == 1 and metric == 'accuracy' and against == 'deep'"
    )
    assert (kept > 0.9).all() and (alike.high < 0).all()
    page.text(f"""
        **A tree with randomness of its own behaves like a network.** A random-feature tree tries
        a random subset of the pixels at each split. Such trees differ without any resampling, and
        the classic bootstrap makes their ensemble clearly worse, on both data sets.

        **A network needs very little randomness to differ.** Start every member from the same
        weights, and the order of the batches and any random flips keep {span(kept)} of the
        diversity. The ensemble still clearly lost, by {span(-100 * alike.value, ".1f")} points of
        accuracy. That is for the one shared start that we tried.
    """)

# %% [markdown]
# The trees are unpruned, and see every other row and column of pixels. All networks take the same
# number of steps.
