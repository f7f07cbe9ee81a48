# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The samples: do they teach a network different things?

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is the book's data sets
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
import pandas as pd

from bootlib.data import catalogue
from bootlib.notebook import LEARNERS, Page, estimate, legend, panels, span

page = Page(dataset, scale, train, members, seed, device, workers, precision)
tables = page.load("variance")
everything = tables["variance"]
rows = everything.query("scheme == 'subsample' and fraction == 0.632")


def wide(table, metric):
    """One metric's rows, by learner and data set."""
    return table[table.metric == metric].set_index(["learner", "dataset"])


rho, cost, gain, gap = (
    wide(rows, name) for name in ("rho", "cost_share", "gain_share", "gap_share")
)
NETWORKS = ["brief network", "long network", "CNN"]
UNSURE = ("long network", "protein")  # its intervals are several times as wide as the others'

if page.has_findings:
    trees, networks = gap.loc["tree"], gap.loc[NETWORKS]
    measured = rho.loc[NETWORKS].drop(UNSURE).value
    assert (trees.high < 0).all() and measured.min() > 2 * rho.loc["tree"].value.max()
    assert rho.loc["tree"].value.max() < 0.5 < measured.min()
    assert abs(gain.value["long network", "power"] - gain.value["long network", "kin8nm"]) < 0.03
    long_trained = gap.value["long network"]
    assert long_trained["power"] < 0 < long_trained["kin8nm"]
    assert abs(rho.value["long network", "power"] - rho.value["long network", "kin8nm"]) < 0.05
    assert cost.value["long network", "kin8nm"] > 2 * cost.value["long network", "power"]
    page.text(f"""
        **Much less than they teach a tree.** Bagging can remove only the error that changes from
        one sample of your training set to the next. That is most of a plain tree's variance, but
        under half of a network's, once its random seeds are averaged away.

        On the same data, bagging cut a plain tree's squared error by {span(-trees.value)}. It
        changed a network's by anything from {-networks.value.min():.0%} less to
        {networks.value.max():.0%} more. Which side of zero it falls on depends on the cost too: the
        long-trained network gains the same on our tables power and kin8nm, but on kin8nm less data
        costs it twice as much. And [networks pushed to overfit](wins.ipynb) gain more.
    """)

# %% [markdown]
# This is the third step of [the argument](../book/why.md). Bagging's *cost* is the error added by
# training on less data, and its *gain* is the error removed by averaging over samples. In the first
# two steps both included the noise of the seeds. Here we take that noise out, as if each ensemble
# had endless members, so the numbers for networks are smaller than in Figure 8. We use three
# regression tables (kin8nm, power and protein) beside the images.

# %% tags=["hide-input"]
figure, ((ax,),) = panels(1, 1, height=5.4)
for learner in cost.index.unique("learner"):
    look = LEARNERS[learner]
    x, y = (100 * table.loc[learner, ["value", "low", "high"]] for table in (cost, gain))
    ax.hlines(y.value, x.low, x.high, color=look["color"], linewidth=0.7, alpha=0.6)
    ax.vlines(x.value, y.low, y.high, color=look["color"], linewidth=0.7, alpha=0.6)
    ax.plot(x.value, y.value, linestyle="", **look)
for learner, name in cost.query("learner == 'long network'").index:
    place = (100 * cost.value[learner, name], 100 * gain.value[learner, name])
    ax.annotate(name, place, xytext=(-4, 6), textcoords="offset points", ha="right")
reach = 1.12 * 100 * max(cost.value.max(), gain.value.max())
ax.plot([0, reach], [0, reach], color="black", linewidth=1)
ax.text(0.3, 0.8, "bagging helps", transform=ax.transAxes)
ax.text(0.4, 0.12, "bagging hurts", transform=ax.transAxes)
ax.set(xlim=(-0.05 * reach, reach), ylim=(-0.05 * reach, reach))
ax.set(xlabel="Cost of less data (% of the error)", ylabel="Gain from averaging (% of the error)")
legend(figure, columns=2)
page.figure(
    figure,
    "11",
    finding="Plain trees lie far above the break-even line, and everything else near it or below.",
    alt="""A scatter plot of bagging's gain against its cost, with a point for each learner and data
        set, and a diagonal line where they are equal.""",
    caption="""The cost is the error added by training on 63% of the data, and the gain is what
        averaging over such samples removes. Each point is one learner on one data set, with 95%
        intervals over training sets. The long-trained network's points are named; the one on
        protein is too noisy to read. The error is squared error or, on images, the Brier score.""",
    rows=rows,
    tables=["variance"],
)

# %% [markdown]
# ## Cost and gain
#
# A bagged member trains on only a fraction $f$ of the $n$ points; here $f$ is 0.632. That has a
# **cost**: the error $R$ of an ordinary ensemble is higher at $fn$ points than at $n$.
#
# Part of that error is variance $V$, which comes from the luck of which points were drawn.
# Averaging over different samples removes some of it, which is the **gain**. It cannot remove all,
# since samples of one training set overlap. With $\rho$ the correlation between what is learnt from
# two of them,
#
# $$
# \begin{aligned}
# \text{cost} &= R(fn) - R(n), \\
# \text{gain} &= (1 - \rho)\, V(fn).
# \end{aligned}
# $$
#
# Bagging changes the error by the cost minus the gain. That much is algebra. What we measure is
# the size of $\rho$. If each training point adds its own effect to the prediction, as in a mean,
# then $\rho = f$, and the gain only undoes the variance that came with dropping points. If one
# point's effect depends on which others are present, as when it moves a tree's first split, the
# points *interact*, and $\rho$ is lower.

# %% tags=["hide-input"]
if page.has_findings:
    assert rho.low[UNSURE] < rho.loc["tree"].value.max() and rho.high[UNSURE] > measured.min()
    page.text(f"""
        For plain trees ρ is {rho.loc["tree"].value.min():.2f} to
        {rho.loc["tree"].value.max():.2f}. For networks it is {measured.min():.2f} to
        {measured.max():.2f}, which is near the fraction itself. The exception is the long-trained
        network on protein, whose ρ we could not pin down. The intervals on images, from
        only six training sets, are wide too.
    """)
cells = [estimate(row, signed=True).removeprefix("+") for row in rho.itertuples()]
table = pd.Series(cells, rho.index).unstack(sort=False).fillna("").rename(columns=catalogue.title)
page.table(
    table.rename(index=lambda name: LEARNERS[name]["label"])
    .rename_axis(index="ρ", columns=None)
    .reset_index(),
    "ρ for each learner and data set, with 95% intervals",
)

# %% [markdown]
# ## Does randomness use up the gain?
#
# If a learner's own randomness does bagging's job, then taking it away should bring the gain back.
# So we turn it up in steps, for a tree and for a network.

# %% tags=["hide-input"]
if not (dial := tables["dial"]).empty:
    gains = dial[dial.metric == "gain_share"]
    figure, axes = panels(2, 1, height=5.2, sharex=True)
    for ax, kind in zip(axes[:, 0], ("tree", "network"), strict=True):
        own = gains[gains.learner.str.startswith(kind)]
        for number, (name, steps) in enumerate(own.groupby("dataset", sort=False)):
            y = pd.RangeIndex(len(steps)) + 0.18 * (number - 1)
            look = {
                "marker": "os^"[number % 3],
                "color": str(0.25 + 0.25 * (number % 3)),
                "label": name,
            }
            ax.errorbar(100 * steps.value, y, xerr=100 * (steps.high - steps.value), ls="", **look)
        ax.set_yticks(
            range(len(steps)), steps.learner.str.removeprefix(f"{kind}: ").str.replace(", ", ",\n")
        )
        ax.invert_yaxis()
        ax.set_title(f"A {kind}, from least random to most", fontsize=10)
    ax.set(xlabel="Gain from averaging (% of the error)", xlim=(0, 130))
    axes[0, 0].legend(frameon=False, loc="lower right")
    page.figure(
        figure,
        "12",
        finding="Randomness takes nearly all of a tree's gain, and part of a network's.",
        alt="""Dots with intervals for bagging's gain on three tables, as a tree and a network are
            made more random in steps.""",
        caption="""The gain is the error that averaging over samples removes, before the cost is
            counted. From the top, a tree has no randomness (one seed), breaks ties at random, tries
            half the features at each split, draws its thresholds at random, or draws both feature
            and threshold. A start is a network's initial weights; with full batches and one start,
            training has no randomness. Bars are 95% intervals over training sets; those of networks
            on protein run off the axis, and say nothing.""",
        rows=dial,
        tables=["dial"],
    )

if page.has_findings:
    gains, rhos = wide(dial, "gain_share").value, wide(dial, "rho").value
    clear = ["kin8nm", "power"]
    fixed, usual = "network: full batch, one start", "network: small batches, own starts"
    assert (gains[fixed][clear] > gains[usual][clear]).all()
    assert gains["tree: one seed"].min() > 5 * gains["tree: wholly random"].max()
    assert rhos[fixed][clear].min() > rhos["tree: one seed"].max()
    page.text(f"""
        **For trees, yes:** the gain is {span(gains["tree: one seed"])} of the error with no
        randomness, and {span(gains["tree: wholly random"])} with the most.

        **For networks, in part.** On kin8nm and power it is {span(gains[fixed][clear])} with none,
        and {span(gains[usual][clear])} with the most; on protein the intervals are too wide to say.
        But even with no randomness at all, a network's ρ is {rhos[fixed][clear].min():.2f} to
        {rhos[fixed][clear].max():.2f} there, far above a tree's. So seeds are only part of the
        reason: in a network, training points seem to interact less to begin with.
    """)

# %% [markdown]
# ## Does it hold for the classic bootstrap?
#
# The algebra is for samples without repeats. The table sets each learner's measured change in error
# for those beside the classic bootstrap's, which repeats points.

# %% tags=["hide-input"]
classic = wide(everything[everything.scheme == "bootstrap"], "gap_share")
if page.has_findings:
    departure = (classic.value - gap.value).abs().drop(UNSURE)
    assert departure.max() < 0.05
    page.text(f"""
        **Yes.** The two differ by at most {departure.max():.0%} of the error, and typically by
        {departure.median():.0%}, apart from that same network on protein.
    """)
gaps = wide(everything.query("scheme == 'subsample'").astype({"fraction": str}), "gap_share")
columns = {f"No repeats, {name}": own for name, own in gaps.groupby("fraction")}
columns["Classic bootstrap"] = classic
table = pd.DataFrame(
    {
        name: own.apply(
            lambda row: f"{100 * row.value:+z.0f} ± {100 * (row.high - row.value):.0f}", axis=1
        )
        for name, own in columns.items()
    }
)
page.table(table.fillna("").reset_index(), "Change in error, in percent, at each fraction")

# %% [markdown]
# ## Method and limits
#
# The error is squared error or, on images, the Brier score. Every figure is for an endless
# ensemble: the noise of having only a few members is estimated and taken out. Every ensemble of a
# learner takes the same steps. The tests check the estimates on a mean and on a nearest neighbour,
# where the answers are known.
#
# - On the three regression tables there are 20 training sets of 256 rows, with 10 members on each.
#   The networks have two hidden layers of 64.
# - On Fashion-MNIST and CIFAR-10 there are 6 sets of 1,000 images, with 4 members on each. The
#   network is that of our small studies, trained for 1.5 times the epochs.
# - These training sets are small, because they must not overlap. We have not measured $\rho$ at the
#   paper's 50,000 images.
# - The intervals are over training sets, on one fixed test set of at most 1,500 examples.
# - Figure 12's networks take 600 steps. Those with one start hold for that start.
# - The algebra cannot fail, so it is no test. [Forecasts are](forecast.ipynb), and they lead to
#   [the cases where bagging wins](wins.ipynb).
#
# The idea is not ours. {cite:t}`breiman1994` tied bagging's gain to a learner's instability.
# {cite:t}`buja2006` showed, for one family of estimators (U-statistics), that it always adds bias
# and only sometimes removes variance. The paper itself notes that randomised trees do without the
# bootstrap. We add measurements of cost, gain and $\rho$ for networks beside trees, and a test of
# their forecasts.
