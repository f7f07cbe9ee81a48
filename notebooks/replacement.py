# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do samples without repeats beat the deep ensemble?

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is both CIFARs
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
import pandas as pd

from bootlib import Arm
from bootlib.members import CLASSIC
from bootlib.notebook import (
    Page,
    estimate,
    folder,
    legend,
    only,
    panels,
    plots,
    points,
    study_name,
    title,
)
from bootlib.report import comparisons

page = Page(dataset, scale, train, members, seed, device, workers, precision)
tables = page.load("paper", ["cifar10", "cifar100"])

if page.has_findings:
    gains = tables["differences"].query(
        "scheme == 'subsample' and metric == 'accuracy' and size == 10"
    )
    against_deep = gains.query("against == 'deep'")
    smallest = against_deep.query("fraction == 0.632").set_index("dataset")
    assert (smallest.high < 0).all() and (against_deep.low < 0).all()
    page.text(f"""
        **No, as the paper found.** Give each member 63.2% of the images with no repeats, and the
        ensemble still loses to the deep ensemble: by {points(smallest.loc["cifar10"])} of accuracy
        on CIFAR-10, and {points(smallest.loc["cifar100"])} on CIFAR-100. No larger share wins
        either. As in the paper, a smaller sample also trains for less time here. These are small
        networks on about a tenth of each training set.
    """)

# %% [markdown]
# A bootstrap sample is drawn *with replacement*, so some images come up several times. Here each
# member takes its share of the images *without replacement*, once each.

# %% tags=["hide-input"]
# An unfinished study may have no such ensemble yet.
studies = [study for study in tables.studies if study.family("subsample")] or tables.studies
figure, axes = panels(2 * len(studies), 2, height=1 + 3.5 * len(studies), sharex=True)
for study, four in zip(studies, axes.reshape(-1, 4), strict=True):
    for ax, metric in zip(four, ("accuracy", "ece", "nll", "brier"), strict=True):
        plots.by_size(ax, study, metric, study.family("subsample"))
    title(four[0], study_name(study), loc="left")
legend(figure, title="Share of the images, without repeats")
ensembles = tables["ensembles"]
page.figure(
    figure,
    "6",
    finding="Without repeats too, no share clearly passes the deep ensemble in accuracy.",
    alt="""Line charts of accuracy, NLL, the Brier score and calibration error against the number of
        members, for samples without replacement.""",
    caption="""Lower is better for [NLL and the Brier
        score](../book/glossary.md#nll-and-brier-score), and for [ECE](../book/glossary.md#ece).
        Every network passes over its sample equally often, so a smaller share also trains for less
        time.""",
    rows=ensembles[ensembles.folder.isin(map(folder, studies))],
    tables=["ensembles"],
)

# %% tags=["hide-input"]
if page.has_findings:
    against_repeats = gains.query("against == 'bootstrap' and dataset == 'cifar10'")
    exception = only(against_repeats, "fraction == 0.99")
    assert exception.high < -0.01
    page.text(f"""
        **The two kinds of sample do differ at large fractions.** At 0.99 on CIFAR-10, the ensemble
        with repeats is more accurate by {points(exception)}. Its sample is 4.7 times as long, and
        so is its training. [With the same training time](controls.ipynb) that lead is gone, and
        samples without repeats are, if anything, slightly ahead.
    """)
else:
    page.verdicts(figure=6)

# %% tags=["hide-input"]
if page.has_findings:
    with_newer = page.load_all("paper")
    hundred = with_newer.in_folder("full/cifar100")
    large = with_newer["differences"].query(
        "folder == 'full/cifar100' and metric == 'accuracy' and against == 'deep' and size == 10"
    )
    shares = large.query("scheme == 'subsample'").set_index("fraction").sort_index()
    classic = only(large, "scheme == 'bootstrap' and fraction == 0.632")
    assert len(shares) == 5 and (shares.low < 0).all()
    assert shares.high[0.632] < classic.low < 0 < classic.high
    smallest_steps = comparisons.step_ratio(hundred, Arm("subsample", 0.632))
    longer = comparisons.step_ratio(hundred, CLASSIC) / smallest_steps
    page.text(f"""
        **On all of CIFAR-100, the smallest sample loses without repeats, but not with them.** In
        that [unfinished study](../book/more_data.md#all-of-cifar-100-and-mnist-so-far), 63.2% of
        the images with no repeats loses {points(shares.loc[0.632])}. The classic bootstrap holds as
        many different images and shows no clear loss. Its repeats give it {longer:.1f} times the
        training. That is the likely reason, but this study has no such sample at equal steps to
        show it. None of the five shares wins. They are in the table, not in the figure above.
    """)
    lines = [
        {
            "Share of the images": f"{row.Index:g}",
            "Accuracy minus the deep ensemble's (points)": estimate(row, 100, signed=True),
        }
        for row in shares.itertuples()
    ]
    page.table(pd.DataFrame(lines))
    page.text(page.sources(shares, ["differences"]))
