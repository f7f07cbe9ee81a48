# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # On tables: does the account of variance forecast bagging's effect?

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
import pandas as pd

from bootlib.book.chapters.outlook import RHO
from bootlib.book.drawing import LEARNERS, legend, panels
from bootlib.book.numbers import span
from bootlib.book.page import Page
from bootlib.support.messages import listed

page = Page(dataset, scale, train, members, seed, device, workers, precision)
rows = page.load("forecast")["forecast"]
is_clear = (rows.low > 0) | (rows.high < 0)
is_tree = rows.learner == "tree"
is_network = rows.learner.str.startswith("mlp")
clear = rows[is_clear]


def with_rho(rho):
    """The forecast with another ρ. `cost` is the penalty, and `gain` the variance removed."""
    return rows.cost - rows.gain * (1 - rho) / (1 - rows.rho)


def helps_where(condition):
    return pd.Series(np.where(condition, -1, 1), rows.index)


swapped = rows.rho.mask(is_tree, RHO["network"]).mask(is_network, RHO["tree"])
EFFECT_RULES = {
    "Our forecast": rows.forecast,
    "Ours, with one ρ for all": with_rho(rows.rho.mean()),
    "Ours, with ρ = 0": with_rho(0),
    "Ours, with trees' and networks' ρ swapped": with_rho(swapped),
    "No difference": 0 * rows.forecast,
}
SIGN_RULES = {
    "Bagging always helps": helps_where(True),
    "It helps plain trees alone": helps_where(is_tree),
    "It helps plain trees, or with added noise": helps_where(is_tree | (rows.noise > 0)),
}
judged = pd.DataFrame(
    index=[*EFFECT_RULES, *SIGN_RULES], columns=["error", "mean", "rank"], dtype=float
)
for rule, forecast in EFFECT_RULES.items():
    errors = (forecast - rows.observed).abs()
    judged.loc[rule, ["error", "mean"]] = errors.median(), errors.mean()
    if forecast.nunique() > 1:
        judged.loc[rule, "rank"] = forecast.rank().corr(rows.observed.rank())
for rule, forecast in (EFFECT_RULES | SIGN_RULES).items():
    is_right = (forecast < 0) == (rows.observed < 0)  # "no difference" does not bag
    regret = rows.observed.abs().where(~is_right, 0).mean()
    judged.loc[rule, ["right", "clear", "regret"]] = (
        is_right.sum(),
        is_right[is_clear].sum(),
        regret,
    )
ours, one_rho, no_rho, swap, nothing, always, _, noise = (row for _, row in judged.iterrows())

if page.has_findings:
    assert judged.error.idxmin() == judged["mean"].idxmin() == judged["rank"].idxmax() == ours.name
    assert noise.right < ours.right
    assert swap.clear == ours.clear == len(clear) and noise.regret < ours.regret < always.regret
    assert (rows.noise > 0).mean() == 0.5 and len(rows) == 4 * 2 * 2 * 4
    networks = rows[is_network]
    miss, null = 100 * (networks.forecast - networks.observed).abs(), 100 * networks.observed.abs()
    assert 0.75 * null.median() < miss.median() < null.median() and miss.mean() > null.mean()
    page.text(f"""
        **Roughly.** If [our account](variance.ipynb) is right, it should say how the classic
        bootstrap changes the squared error in new settings. In {len(rows)} of them, our forecast
        missed by a median of {100 * ours.error:.0f} points of that error, where "no difference"
        misses by {100 * nothing.error:.0f}. Its rank correlation with the outcome was
        {ours["rank"]:.2f}. A few large misses bring its mean error to {100 * ours["mean"]:.0f}
        points, not far below that rule's {100 * nothing["mean"]:.0f}.

        **For networks it ranks the effects, but does not size them.** That lead over "no
        difference" comes from the plain trees. On the {len(networks)} settings with networks, our
        median miss is {miss.median():.0f} points against its {null.median():.0f}, and our mean miss
        is the larger, {miss.mean():.0f} against {null.mean():.0f}. The rank correlation there is
        {networks.forecast.rank().corr(networks.observed.rank()):.2f}.

        **Its signs prove less.** It had the right one in {ours.right:.0f} settings, and in all
        {len(clear)} where the effect was clear. But it also gets those {len(clear)} with the trees'
        and the networks' ρ swapped, so they are no evidence that the two differ. And for deciding
        whether to bag, a rule of thumb that we made up afterwards does as well. It is right less
        often, but its mistakes add {noise.regret:.1%} to the error on average, and ours
        {ours.regret:.1%}.

        **It is a check of the account, and no shortcut.** The forecast needs ensembles on halves of
        the training rows. Pooled, those are themselves a bagged ensemble, of samples without
        repeats, and they take twice the training that simply trying the bootstrap does.
    """)

# %% [markdown]
# ## The settings
#
# The 64 settings are every combination of:
#
# - four regression tables: concrete, energy, wine, and Friedman's made-up function;
# - 100 or 300 training rows;
# - the targets as they are or, **in half the settings, with added noise** of 0.7 standard
#   deviations, which favours bagging;
# - four learners: a plain tree, a random-threshold tree, a small network (one layer of 32, for 25
#   epochs) and a deeper one (two layers of 96, for 300 epochs).

# %% tags=["hide-input"]
LOOKS = {
    "tree": LEARNERS["tree"],
    "extra-tree": LEARNERS["extra-tree"],
    "mlp-32": LEARNERS["brief network"] | {"label": "small network"},
    "mlp-96-96": LEARNERS["long network"] | {"label": "deeper network"},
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
    "18",
    finding="The measured effect follows the forecast, which overstates the large losses.",
    alt="""A scatter plot of bagging's measured effect against its forecast, with a point for each
        setting.""",
    caption="""Each point is one setting, with the 95% interval of its measurement. Below 0, bagging
        helped. A forecast has the right sign in the lower left and the upper right. Beyond 60% both
        axes are compressed.""",
    rows=rows,
    tables=["forecast"],
)

if page.has_findings:
    assert (rows.forecast > rows.observed)[rows.forecast > 0.3].all()
    networks = rows[is_clear & is_network]
    helped = networks[networks.observed < 0]
    assert set(helped.learner) == {"mlp-96-96"}
    page.text(f"""
        **Here bagging often did help networks:** in {len(helped)} of their {len(networks)} clear
        results, by {span(-helped.observed)}. All of those were the deeper network, and
        {(helped.noise > 0).sum()} had added noise. We [challenge those wins](tuned.ipynb) by tuning
        both ensembles.
    """)

# %% [markdown]
# ## Beside other rules
#
# ρ says how alike two samples' ensembles are, and is the forecast's one constant for each kind of
# learner. An error is in percentage points of the deep ensemble's squared error. *Regret* is the
# mean extra squared error from bagging, or not, as the rule says. We chose the rule about noise,
# and the other values of ρ, after seeing the results.


# %% tags=["hide-input"]
def cells(values, form):
    return values.map(lambda value: "" if pd.isna(value) else format(value, form))


effects = judged.loc[list(EFFECT_RULES)]
columns = {
    "Median error": cells(100 * effects.error, ".0f"),
    "Mean error": cells(100 * effects["mean"], ".0f"),
    "Rank correlation": cells(effects["rank"], ".2f"),
}
page.table(pd.DataFrame(columns).reset_index(names="Size of the effect"))
signs = judged.drop("No difference")
columns = {
    f"Right, of {len(rows)}": cells(signs.right, ".0f"),
    f"Of the {len(clear)} clear": cells(signs.clear, ".0f"),
    "Regret": cells(signs.regret, ".1%"),
}
page.table(pd.DataFrame(columns).reset_index(names="Sign of the effect"))

if page.has_findings:
    assert ours.error < one_rho.error < swap.error
    page.text(f"""
        **The measured ρ shows in the sizes.** The median error is {100 * ours.error:.0f} points
        with it, {100 * one_rho.error:.0f} with one ρ for every learner, and {100 * swap.error:.0f}
        with the swap. These scores have no intervals, since the settings are not independent.
    """)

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
shown = {
    "Table": rows.dataset,
    "Learner": rows.learner.map(lambda name: LOOKS[name]["label"]),
    "Rows": rows.train_size,
    "Noise": rows.noise,
    "Forecast": cells(rows.forecast, "+z.0%"),
    "Measured": cells(rows.observed, "+z.0%") + " ± " + cells(rows.high - rows.observed, ".0%"),
}
page.table(pd.DataFrame(shown), "Every setting's change in squared error")

# %% [markdown]
# ## The rule
#
# It follows [the account of variance](variance.ipynb), and needs one training set.
#
# 1. Split the training rows into two halves, four times over. Train a deep ensemble of 5 on each
#    half, for as many steps as on the whole.
# 2. The **penalty** for less data is how much worse those are than the deep ensemble on the whole.
# 3. How much the two halves' ensembles disagree gives $V$, the variance over training sets.
# 4. With $M$ members, the **variance removed** is $(1 - 1/M)(1 - \rho)V$. The forecast is the
#    penalty minus that.
#
# $\rho$ is 0.14 for a plain tree, 0.43 for a random-threshold tree and 0.38 for a network: the
# means that we measured on three other tables, for samples of half the rows. Halves overlap less
# than samples of 63% do, so a network's $\rho$ is lower here than [at 63%](variance.ipynb). Halves
# stand in for the bootstrap because the two kinds of sample give much the same ensemble
# {cite:p}`buja2006`.
#
# The rule and all its forecasts were committed before any of these bagged ensembles
# was trained. Nothing was refitted. The data sets, sizes, noise levels, widths and training lengths
# are all new. Each ensemble has 20 members; the forecast is scored on one set of held-out rows, and
# the measurement on another.

# %% tags=["hide-input"]
if page.has_findings:
    page.text(f"**The forecasts, as committed.** {page.sources(rows, ['outlook'])}")
