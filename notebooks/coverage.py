# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What is the bootstrap for?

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
from bootlib.members import CLASSIC, DEEP
from bootlib.report import canvas

notebook.check_parameters()
options = {"members": members, "seed": seed, "device": device, "workers": workers}
options["precision"] = precision
found = notebook.collect("coverage", dataset, scale, train, **options)
rows = found["coverage"].set_index(["target", "metric", "scheme"]).sort_index()


def values(target, metric, scheme):
    return rows.loc[target, metric, scheme].set_index(["dataset", "noise", "epochs"]).value


def percent(shares):
    return f"{shares.min():.0%} to {shares.max():.0%}"


def table(target, headings):
    """Each arm's coverage with its interval, and its width."""
    columns = {}
    for scheme, heading in headings.items():
        held = rows.loc[target, "coverage", scheme].set_index(["dataset", "noise", "epochs"])
        cells = zip(held.itertuples(), values(target, "width", scheme), strict=True)
        columns[heading] = [
            f"{100 * row.value:.0f} ± {row.high - row.value:.0%}, width {width:.2f}"
            for row, width in cells
        ]
    return pd.DataFrame(columns, held.index).reset_index()


if found.is_the_books:
    deep, bagged = (values("function", "coverage", scheme) for scheme in ("full", "bootstrap"))
    assert deep.max() < bagged.min() and bagged.max() < 0.9
    notebook.text(f"""
        **Error bars on what the model has learnt.** A deep ensemble's members differ only in their
        seeds, so their spread says little about the luck of the training data.

        On functions whose truth we know, the deep ensemble's 90% intervals held the truth only
        {percent(deep)} of the time. The bootstrap's held it {percent(bagged)} of the time: much
        nearer, though still short of 90%.
    """)

# %% tags=["hide-input"]
if not (band := found["band"]).empty:
    points = band[band.scheme == "training point"]
    figure, axes = canvas.panels(2, 1, height=5, sharex=True, sharey=True)
    for ax, arm, name in zip(
        axes[:, 0], (DEEP, CLASSIC), ("Deep ensemble", "Bootstrap"), strict=True
    ):
        own = band[band.scheme == arm.scheme]
        held = ((own.low <= own.y) & (own.y <= own.high)).mean()
        ax.plot(points.x, points.y, ".", color="0.75", markersize=3)
        ax.fill_between(
            own.x, own.low, own.high, color=canvas.colour(arm), alpha=0.4, lw=0, zorder=3
        )
        ax.plot(own.x, own.y, "--", color="#0072B2", zorder=4)
        canvas.name(ax, f"{name}: the band holds {held:.0%} of the curve", "", "Target")
    ax.set_xlabel("Input")
    notebook.show(
        figure,
        "The deep ensemble's narrow band misses the true curve; the bootstrap's holds more of it",
    )

# %% [markdown]
# *One training set of 256 noisy points (grey) from a known curve (dashed), and each ensemble's 90%
# band. It is the first of our training sets, not a chosen one.*
#
# ## Intervals for the true function
#
# The band is the members' mean, plus or minus their standard deviation times Student's $t$. The
# table gives how often it held the truth, over 12 disjoint training sets of 256 rows, with a 95%
# interval. Noise and width are in standard deviations of the function.

# %% tags=["hide-input"]
if "function" in rows.index:
    notebook.table(table("function", {"full": "Deep ensemble", "bootstrap": "Bootstrap"}))

# %% [markdown]
# ## Intervals for a new label
#
# A new label also has noise of its own, so its interval is built from errors on rows that the
# members never saw. A deep ensemble must hold a fifth of its rows out for that: *split conformal
# prediction*. A bagged one can use each member's undrawn rows: *jackknife+-after-bootstrap*.

# %% tags=["hide-input"]
if found.is_the_books:
    deep, bagged = (values("label", "coverage", scheme) for scheme in ("full", "bootstrap"))
    ratio = values("label", "width", "bootstrap") / values("label", "width", "full")
    assert min(deep.min(), bagged.min()) > 0.87 and ratio.min() < 1 < ratio.max()
    notebook.text(f"""
        **Here both work.** The deep ensemble's intervals held {percent(deep)} of new labels, and
        the bagged one's {percent(bagged)}. The bagged intervals were narrower on
        {(ratio < 1).sum()} of the {len(ratio)} tables, and were {percent(ratio)} as wide.
    """)
if "label" in rows.index:
    headings = {"full": "Deep, split conformal", "bootstrap": "Bagged, jackknife+"}
    notebook.table(table("label", headings).drop(columns=["noise", "epochs"]))

# %% [markdown]
# Both have 20 members, the same steps and the same rows, at most 1,000. The means are over 10
# standard splits (5 on protein); those overlap, so the intervals are too narrow. Our code for both
# methods is tested against the library MAPIE. A first run held out nearly the same rows on every
# split; we saw that from its results, and now draw them anew for each.
