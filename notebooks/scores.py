# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Are its probabilities better?
#
# The *negative log-likelihood* (NLL) punishes a low probability for the right class. The *Brier
# score* is the squared error of the probabilities. For both, lower is better.

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is all four
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
from functools import partial

from bootlib.notebook import Page, estimate, legend, only, panels, plots, study_name, title
from bootlib.report import claims

page = Page(dataset, scale, train, members, seed, device, workers, precision)
tables = page.load("paper").largest()
studies = tables.studies

if page.has_findings:
    gaps = tables["differences"].query(
        "against == 'deep' and size == 10 and metric in ('nll', 'brier')"
    )
    classic = gaps.query("scheme == 'bootstrap' and fraction == 0.632")
    assert (classic.value > 0).all() and classic.folder.nunique() == 5
    assert list(classic.query("low <= 0").folder) == ["full/cifar10"] * 2
    nll = classic.query("metric == 'nll'").set_index("folder")
    better = gaps.query("scheme == 'bootstrap' and high < 0")
    assert set(better.budget) == {"epochs"} and better.fraction.min() > 0.632
    longest = better.query("fraction == 0.99").set_index(["metric", "folder"]).sort_index()
    winners = {"full/cifar10", "full/cifar100", "laptop/mnist"}
    assert set(longest.loc["nll"].index) == set(longest.loc["brier"].index) == winners
    assert better.folder.str.startswith("full").sum() == 2 * 4 * 2  # studies, fractions, scores
    assert list(better.query("folder == 'laptop/mnist'").fraction >= 0.8) == [True] * 3 * 2
    trained_long = tables["passes"].query(
        "epochs == 37 and against == 'deep' and metric in ('nll', 'brier')"
    )
    assert len(trained_long) == 2 and (trained_long.low > 0).all()
    page.text(f"""
        **Not for the same training time.** The [classic
        bootstrap](../book/glossary.md#classic-bootstrap) is clearly worse than the deep ensemble,
        by both scores, in four of the five studies below. Its NLL is higher by
        {estimate(nll.loc["full/cifar100"])} on CIFAR-100. On CIFAR-10 there is no clear difference
        [in this run](../book/more_data.md#all-of-cifar-10), but it is clearly worse by both once
        [both ensembles train longer](passes.ipynb). At equal steps, no fraction is clearly better
        by either score with ten members.

        **With longer training, a larger fraction can be clearly better.** On both CIFARs, every
        fraction from 0.7 is, by both scores, and on MNIST from 0.8. At 0.99, which trains 4.6
        times as long, NLL is below the deep ensemble's by
        {estimate(longest.loc["nll", "full/cifar10"])} on CIFAR-10, by
        {estimate(longest.loc["nll", "full/cifar100"])} on CIFAR-100, and by
        {estimate(longest.loc["nll", "laptop/mnist"])} on MNIST.
    """)


# %% tags=["hide-input"]
def draw(plot, table, budget, number, finding):
    figure, axes = panels(len(studies), 2, height=1 + 1.7 * len(studies), sharex=True)
    for study, (left, right) in zip(studies, axes, strict=True):
        arms = study.family("bootstrap", budget)
        plot(left, study, "nll", arms)
        plot(right, study, "brier", arms)
        title(left, study_name(study), loc="left")
    legend(figure, title=f"Unique fraction, at equal {budget}")
    page.figure(
        figure,
        number,
        finding=finding,
        alt="""Line charts of NLL and the Brier score against the number of members, with a row for
            each study and a line for each unique fraction.""",
        caption=f"""The [unique fraction](../book/glossary.md#unique-fraction) is the share of the
            images in each member's sample. Training is at [equal
            {budget}](../book/glossary.md#equal-epochs-and-equal-steps).""",
        rows=tables[table],
        tables=[table],
    )


draw(
    plots.by_size,
    "ensembles",
    "epochs",
    "4",
    """Both scores improve with more members and, mostly, with a larger fraction. On both CIFARs
    and on MNIST, 0.99 (dark blue) passes the deep ensemble in both.""",
)

# %% tags=["hide-input"]
if page.has_findings:
    doubtful = []
    for study in tables.studies:
        verdicts = claims.verdicts(study).query(
            "clause.str.startswith('C6') and verdict != 'supported'"
        )
        doubtful += [(study.name, row.clause, row.budget) for row in verdicts.itertuples()]
    assert doubtful == [
        ("cifar10", "C6a", "steps"),
        ("cifar10", "C6b", "steps"),
        ("cifar100", "C6a", "steps"),
        ("cifar100", "C6b", "steps"),
        ("mnist", "C6a", "steps"),
        ("fashion_mnist", "C6a", "epochs"),
    ]
    steps = tables["differences"].query("against == 'previous_fraction' and size == 10")
    steps = steps[steps.metric == "nll"]
    rise = only(
        steps,
        "folder == 'laptop/fashion_mnist' and fraction == 0.99 and budget == 'epochs'",
    )
    assert rise.low > 0
    large = tables["differences"].query("folder == 'paper/fashion_mnist' and metric == 'nll'")
    alone = large.query("against == 'deep' and size == 1").set_index("fraction").sort_index()
    together = large.query("against == 'deep' and size == 10").set_index("fraction")
    assert together.low[0.632] > 0 and together.high.drop(0.99).max() < together.low[0.99]
    assert alone.value.is_monotonic_increasing and alone.low[0.632] > 0
    brier = gaps.query("folder == 'paper/fashion_mnist' and metric == 'brier'")
    brier = brier.set_index("fraction")
    assert brier.value.idxmin() == 0.99 and brier.value[0.99] < 0 < brier.high[0.99]
    members = tables["members"].query("folder == 'paper/fashion_mnist'")
    overconfidence = members.groupby("fraction").gap.mean()
    assert overconfidence[0.99] > overconfidence[0.632] > overconfidence[1] > 0
    page.text(f"""
        **The trends are those that the paper found, except on Fashion-MNIST.** On 8,000 of its
        images, NLL gets worse from 0.9 to 0.99, by {estimate(rise)}. The 0.99 networks train twice
        as long as the 0.9 ones. With the same training time, below, that exception is gone. But
        there is then no clear trend in NLL on MNIST, or in either score on the CIFARs.

        On all of Fashion-MNIST, a larger fraction does not help NLL at all. With ten members it is
        above the deep ensemble's by {estimate(together.loc[0.632])} at 0.632, and by
        {estimate(together.loc[0.99])} at 0.99. Single networks suffer more: by
        {estimate(alone.loc[0.632])} and {estimate(alone.loc[0.99])}. The 0.99 networks train 4.6
        times as long as the deep ensemble's, and are more overconfident. The Brier score punishes
        that less: with ten members it is lowest at 0.99, though not clearly below the deep
        ensemble's.

        That more members help is no discovery: averaging cannot make either score worse on average,
        whatever the members are.
    """)
else:
    page.verdicts(figure=4)

# %% tags=["hide-input"]
draw(
    partial(plots.minus_deep, bands=(0.632, 0.99)),
    "differences",
    "steps",
    "4b",
    """With the same training time, larger fractions mostly approach the deep ensemble, which is
    at 0. On CIFAR-10, all end near it, in no clear order. Bands are 95% intervals for 0.632 and
    0.99. A missing line has not been trained yet.""",
)
