# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do our ensembles match published ones?
#
# {cite:t}`lakshminarayanan2017` introduced deep ensembles, and their Table 1 scores them on
# regression tables. We repeat it on seven of those, and add the bootstrap.

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is every data set that has tables or, when training, the book's
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
import pandas as pd

from bootlib import notebook
from bootlib.messages import listed
from bootlib.report import canvas

notebook.check_parameters()
options = {"members": members, "seed": seed, "device": device, "workers": workers}
options["precision"] = precision
found = notebook.collect("uci", dataset, scale, train, **options)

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


differences = found["uci_differences"]
if found.is_the_books:
    far = misses(found["uci"])
    missed = sorted({name for name, _ in far})
    rmse = differences[differences.metric == "rmse"]
    assert all(excess < 0 for excess in far.values()) and not (differences.high < 0).any()
    notebook.text(f"""
        **Yes, or they do better.** On {len(PRINTED) - len(missed)} of the {len(PRINTED)} tables,
        both of our scores are within twice the printed ±. On {listed(missed)} ours are better by
        more than that. The likely reason is that our learning rate decays:
        at their constant one, our scores there are worse than print.

        **The bootstrap wins on none.** Its RMSE is clearly worse on
        {listed(rmse[rmse.low > 0].dataset)}.
    """)
    at_constant_rate = misses(found["uci_printed_rate"])
    assert all(at_constant_rate[score] > 0 for score in far)

# %% tags=["hide-input"]
ours = found["uci"].set_index(["dataset", "metric", "scheme"])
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
    notebook.table(pd.DataFrame(lines))

# %% [markdown]
# *Lower is better. Ours are means over the standard splits, ± their standard error. NLL is the
# negative log-likelihood of a Gaussian with the ensemble's mean and variance.*

# %% tags=["hide-input"]
figure, (axes,) = canvas.panels(1, 2, height=3.2, sharey=True)
for ax, metric in zip(axes, ("rmse", "nll"), strict=True):
    own = differences[differences.metric == metric].set_index("dataset")
    factor = 100 / ours.xs(("rmse", "full"), level=(1, 2)).value if metric == "rmse" else 1
    reach = factor * (own.high - own.value)
    ax.errorbar(
        factor * own.value, own.index, xerr=reach, fmt="o", color=canvas.colour(own.iloc[0])
    )
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel("Change in RMSE (%)" if metric == "rmse" else "Change in NLL")
ax.invert_yaxis()
notebook.show(figure, "The bootstrap minus the deep ensemble on each table, in RMSE and NLL")

# %% [markdown]
# *The bootstrap minus the deep ensemble; right of 0, the bootstrap is worse. Bars are 95% intervals
# over the splits. The splits overlap, so these are narrower than new data would justify.*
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
constant = found["uci_printed_rate"][["dataset", "scheme", "metric", "value", "se"]]
notebook.table(constant.round(3), "The results at the constant rate of 0.1")
