# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The test: can we forecast whether bagging helps?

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
import numpy as np

from bootlib.messages import listed
from bootlib.notebook import LEARNERS, Page, legend, panels, span

page = Page(dataset, scale, train, members, seed, device, workers, precision)
tables = page.load("forecast")
rows = tables["forecast"]

clear = rows[(rows.low > 0) | (rows.high < 0)]
right = (np.sign(clear.forecast) == np.sign(clear.observed)).sum()
# The rival rule: bagging always helps a plain tree, and nothing else.
rival = ((clear.learner == "tree") == (clear.observed < 0)).sum()
# That rule does not speak of randomised trees, so it is also scored without them.
named = clear[clear.learner != "extra-tree"]
rival_named = ((named.learner == "tree") == (named.observed < 0)).sum()

always = (clear.observed < 0).sum()  # the rule that bagging always helps

if page.has_findings:
    networks = clear[clear.learner.str.startswith("mlp")]
    agree = (np.sign(rows.forecast) == np.sign(rows.observed)).sum()
    helped = networks[networks.observed < 0]
    always_of_all = (rows.observed < 0).sum()
    assert agree > always_of_all
    assert right == len(clear) > always > rival and set(helped.learner) == {"mlp-96-96"}
    page.text(f"""
        **Usually: we had the right sign in {agree} of {len(rows)} settings.** If [our
        account](../book/why.md) is right, it should predict what bagging will do before we bag. So
        we forecast the classic bootstrap's effect in {len(rows)} new settings, from unbagged
        ensembles alone. Each setting is a learner on a small regression table.

        In {len(clear)} the measured effect was clearly a gain or a loss,
        and the forecast had the right sign in all {right}. You cannot know in advance which effects
        will be clear, though.

        Simple rules do less well. "Bagging always helps" gets {always_of_all} of all {len(rows)},
        and {always} of the {len(clear)} clear ones. "It always helps a plain tree and never a
        network" gets {rival_named} of the {len(named)} clear ones that it speaks of, or {rival} of
        {len(clear)} if randomised trees count as networks.

        **Here bagging often did help networks:** in {len(helped)} of their {len(networks)} clear
        results, by {span(-helped.observed)}. All of those were the larger network, trained for 300
        epochs on at most 300 rows. [The next page](wins.ipynb) looks into such wins.
    """)
else:
    page.text(f"Right sign: {right} of {len(clear)}. The rival rule: {rival}.")

# %% tags=["hide-input"]
LOOKS = {
    "tree": LEARNERS["tree"],
    "extra-tree": LEARNERS["extra-tree"],
    "mlp-32": LEARNERS["brief network"] | {"label": "small network, 25 epochs"},
    "mlp-96-96": LEARNERS["long network"] | {"label": "larger network, 300 epochs"},
}
figure, ((ax,),) = panels(1, 1, height=5)
for learner, own in rows.groupby("learner", sort=False):
    look = LOOKS[learner]
    x = 100 * own.forecast
    ax.vlines(x, 100 * own.low, 100 * own.high, color=look["color"], linewidth=0.8)
    ax.plot(x, 100 * own.observed, linestyle="", markersize=4.5, **look)
# Linear up to 60%, and compressed beyond, where a few large losses lie.
ax.set_xscale("symlog", linthresh=60, linscale=1.5)
ax.set_yscale("symlog", linthresh=60, linscale=1.5)
ticks = [-60, -30, 0, 30, 60, 150, 500]
ax.set_xticks(ticks, [f"{tick:+d}".replace("-", "−") if tick else "0" for tick in ticks])
ax.set_yticks(ticks[:-1], [f"{tick:+d}".replace("-", "−") if tick else "0" for tick in ticks[:-1]])
ax.plot(
    [-70, 150], [-70, 150], color="0.6", linestyle="--", linewidth=1, label="a perfect forecast"
)
ax.axhline(0, color="black", linewidth=0.8)
ax.axvline(0, color="black", linewidth=0.8)
ax.set(xlabel="Forecast change in squared error (%)", ylabel="Measured change (%)")
legend(figure, columns=2)
page.figure(
    figure,
    "13",
    finding="Wherever a bar is clear of 0, the forecast was on the same side.",
    alt="""A scatter plot of bagging's measured effect against its forecast, with a point for each
        setting.""",
    caption="""Each point is one setting, with the 95% interval of its measurement. Below 0, bagging
        helped. A forecast has the right sign in the lower left and the upper right. Beyond 60% both
        axes are compressed.""",
    rows=rows,
    tables=["forecast"],
)

# %% [markdown]
# ## Where it fails

# %% tags=["hide-input"]
if page.has_findings:
    worst = rows.loc[(rows.forecast - rows.observed).abs().idxmax()]
    missed = ((rows.forecast < rows.low) | (rows.forecast > rows.high)).sum()
    overstated = (clear.forecast.abs() > clear.observed.abs()).sum()
    unclear = rows.drop(clear.index)
    lucky = (np.sign(unclear.forecast) == np.sign(unclear.observed)).sum()
    backwards = unclear.query("forecast > 0 and observed < -0.25")
    assert backwards.learner.str.endswith("tree").all() and unclear.observed.abs().median() < 0.1
    assert worst.forecast > worst.observed > 0 and overstated > len(clear) / 2
    page.text(f"""
        **The size is rough.** The forecast lies outside the measured interval in {missed} of the
        {len(rows)} settings, and it overstates {overstated} of the {len(clear)} clear effects. It
        is worst where half the data costs a great deal: on the {worst.dataset} table it forecast
        {worst.forecast:+.0%}, and we measured {worst.observed:+.0%}.

        **Half the settings say little.** In {len(unclear)} of them the interval holds 0, and
        the signs agree in only {lucky}. Most of those effects are small. But {len(backwards)} are
        not: on the {listed(backwards.dataset.unique())} table, trees were forecast to lose, and
        gained {-backwards.observed.max():.0%} or more, with very wide intervals.

        **The settings are not independent.** They share four data sets, and
        {(clear.learner == "tree").sum()} of the clear ones are plain trees, for which the answer
        was never in doubt. All are regressions on 100 or 300 rows.
    """)
shown = rows[["dataset", "learner", "train_size", "noise", "forecast", "observed", "low", "high"]]
page.table(shown.round(2), "Every setting, with changes as shares of the squared error")

# %% [markdown]
# ## The rule
#
# It follows [the account of cost and gain](variance.ipynb), and needs one training set.
#
# 1. Split the training rows into two halves, four times over. Train a deep ensemble on each half,
#    for as many steps as on the whole.
# 2. The **cost** is how much worse those are than the deep ensemble on the whole.
# 3. How much the two halves' ensembles disagree gives $V$, the variance over training sets.
# 4. With $M$ members, the **gain** is $(1 - 1/M)(1 - \rho)V$. The forecast is the cost minus the
#    gain.
#
# $\rho$ is 0.14 for a plain tree, 0.43 for a randomised tree and 0.38 for a network: the means
# that we measured on three other tables, for samples of half the rows. Halves overlap less than
# samples of 63% do, so a network's $\rho$ is lower here than on the last page. Halves stand in for
# the bootstrap because the two kinds of sample give much the same ensemble {cite:p}`buja2006`.
#
# The rule and all its forecasts were committed in **7a1f265**, as `outlook.csv`, before any of
# these bagged ensembles was trained. Nothing was refitted. The data sets, sizes, noise levels,
# widths and training lengths are all new. Each ensemble has 20 members; the forecast is scored on
# one set of held-out rows, and the measurement on another.
#
# `bootlib report` gives this forecast [for your own table](../book/manual/table_tutorial.md).
