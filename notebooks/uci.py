# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does it win on standard regression tables?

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

from bootlib.book.drawing import panels, style
from bootlib.book.page import Page
from bootlib.support.messages import listed

page = Page(dataset, scale, train, members, seed, device, workers, precision)
tables = page.load("uci")

# Their Table 1: each value, and the ± printed beside it.
PRINTED = {
    "concrete": {"rmse": (6.03, 0.58), "nll": (3.06, 0.18)},
    "energy": {"rmse": (2.09, 0.29), "nll": (1.38, 0.22)},
    "kin8nm": {"rmse": (0.09, 0.00), "nll": (-1.20, 0.02)},
    "power": {"rmse": (4.11, 0.17), "nll": (2.79, 0.04)},
    "protein": {"rmse": (4.71, 0.06), "nll": (2.83, 0.02)},
    "wine": {"rmse": (0.64, 0.04), "nll": (0.94, 0.12)},
    "yacht": {"rmse": (1.58, 0.48), "nll": (1.18, 0.21)},
}


def misses(table):
    """How far the deep ensemble is above print, wherever that is more than twice their ±."""
    far = {}
    for row in table[table.scheme == "full"].itertuples():
        value, error = PRINTED[row.dataset][row.metric]
        if abs(row.value - value) > 2 * max(error, 0.005):  # they print two decimals
            far[row.dataset, row.metric] = row.value - value
    return far


differences = tables["uci_differences"]
if page.has_findings:
    far = misses(tables["uci"])
    missed = sorted({name for name, _ in far})
    rmse = differences[differences.metric == "rmse"]
    assert all(excess < 0 for excess in far.values()) and not (differences.high < 0).any()
    unstable = tables["uci_printed_rate"].query("metric == 'rmse'")
    unstable = unstable.pivot(index="dataset", columns="scheme", values=["value", "se"])
    lead = unstable.value.full - unstable.value.bootstrap
    assert list(lead.index[lead > 2 * unstable.se.sum(axis=1)]) == ["energy"]
    energy, stable = unstable.value.loc["energy"], tables["uci"].query("dataset == 'energy'")
    stable = stable.query("metric == 'rmse'").value
    assert stable.max() < energy.bootstrap
    deep = tables["uci"].query("scheme == 'full' and metric == 'rmse'").set_index("dataset").value
    share = rmse.set_index("dataset").value / deep
    assert list(share.index[share > 0.05]) == ["yacht"]
    page.text(f"""
        **No.** On {len(PRINTED)} standard tables, the classic bootstrap never clearly beat the deep
        ensemble. Its error was clearly larger on {listed(rmse[rmse.low > 0].dataset)}, but by much
        only on yacht.

        The learning rate was chosen for the deep ensemble, which may favour it. [We changed
        it](#where-we-depart-from-them) after a first run, which was unstable. In that run bagging
        was far ahead on the energy table, with an error (RMSE) of {energy.bootstrap:.1f} against
        {energy.full:.1f}. With stable training, both have {stable.max():.1f} or less.
    """)
    at_constant_rate = misses(tables["uci_printed_rate"])
    assert all(at_constant_rate[score] > 0 for score in far)

# %% tags=["hide-input"]
ours = tables["uci"].set_index(["dataset", "metric", "scheme"])
figure, (axes,) = panels(1, 2, height=3.2, sharey=True)
for ax, metric in zip(axes, ("rmse", "nll"), strict=True):
    own = differences[differences.metric == metric].set_index("dataset")
    factor = 100 / ours.xs(("rmse", "full"), level=(1, 2)).value if metric == "rmse" else 1
    reach = factor * (own.high - own.value)
    ax.errorbar(factor * own.value, own.index, xerr=reach, fmt="o", color=style(0.632)["color"])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel("Change in RMSE (%)" if metric == "rmse" else "Change in NLL")
ax.invert_yaxis()
page.figure(
    figure,
    "23",
    finding="On no table is the bootstrap clearly left of 0.",
    alt="""Dots with intervals for the bootstrap minus the deep ensemble on each table, in RMSE and
        in NLL.""",
    caption="""The classic bootstrap minus the deep ensemble; right of 0, the bootstrap is worse.
        RMSE is the root of the mean squared error, and NLL also scores the predicted variance. Bars
        are 95% intervals over the standard splits. Those overlap, so the bars are narrower than new
        data would justify.""",
    rows=differences,
    tables=["uci_differences"],
)

# %% [markdown]
# ## Do our ensembles match published ones?
#
# {cite:t}`lakshminarayanan2017` introduced deep ensembles, and their Table 1 scores them on these
# tables. We follow their protocol, but for the learning rate, so our scores can be set beside
# theirs.

# %% tags=["hide-input"]
if page.has_findings:
    page.text(f"""
        **Yes, or they do better.** On {len(PRINTED) - len(missed)} of the {len(PRINTED)} tables,
        both of our scores are within twice the printed ±. On {listed(missed)} ours are better by
        more than that. The likely reason is that our learning rate decays: at their constant one,
        our scores there are worse than print.
    """)

for metric in ("rmse", "nll"):
    lines = []
    for name in ours.index.unique("dataset"):
        printed = "{:.2f} ± {:.2f}".format(*PRINTED[name][metric]) if name in PRINTED else ""
        line = {metric.upper(): name, "Printed": printed}
        for scheme, heading in (("full", "Our deep ensemble"), ("bootstrap", "Our bootstrap")):
            row = ours.loc[name, metric, scheme]
            digits = 2 if row.se >= 0.005 else 3
            line[heading] = f"{row.value:.{digits}f} ± {row.se:.{digits}f}"
        lines.append(line)
    page.table(pd.DataFrame(lines), f"{metric.upper()} on each table, beside the printed value")

# %% [markdown]
# Lower is better. In these two tables, ± is a standard error over the splits, and not a 95%
# interval. NLL is that of a Gaussian with the ensemble's mean and variance.
#
# ## Where we depart from them
#
# As they did, we train 5 members of one hidden layer of 50 units (100 on protein), each predicting
# a mean and a variance, with Adam, in batches of 100, for 40 epochs, on 20 splits (5 on protein).
#
# They give a constant learning rate of 0.1. We ran that first, on standardised inputs and targets,
# and it was unstable. **We changed the rate after seeing those test results.** It now rises and
# falls, and its peak is 0.1, 0.03 or 0.01: whichever gave the deep ensemble the best NLL on a fifth
# of that split's own training rows. No test row takes part in that choice.

# %% tags=["hide-input"]
constant = tables["uci_printed_rate"]
columns = {
    "Table": constant.dataset,
    "Ensemble": constant.scheme.map({"full": "deep ensemble", "bootstrap": "classic bootstrap"}),
    "Score": constant.metric.str.upper(),
    "Mean": constant.value.round(3),
    "Standard error": constant.se.round(3),
}
page.table(pd.DataFrame(columns), "The results at the constant rate of 0.1")
