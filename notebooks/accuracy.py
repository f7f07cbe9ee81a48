# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Is a bagged ensemble more accurate?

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

from bootlib.book.drawing import arm_name, panels, title
from bootlib.book.numbers import points, span
from bootlib.book.page import Page
from bootlib.book.tables import folder, only, study_name, with_budget
from bootlib.members import DEEP
from bootlib.results import comparisons, plots
from bootlib.results.intervals import simultaneous

page = Page(dataset, scale, train, members, seed, device, workers, precision)
every_study = page.load("paper", ["cifar10", "cifar100"])
studies = every_study.largest().studies
networks = every_study["members"]

if page.has_findings:
    gains = every_study["differences"].query(
        "scheme == 'bootstrap' and metric == 'accuracy' and against == 'deep' and size == 10"
    )
    classic = gains.query("fraction == 0.632").set_index("folder")
    assert list(classic.index[classic.high > 0]) == ["full/cifar10", "full/cifar100"]
    assert (classic.value < 0).all()
    assert not any(comparisons.winner(study, "steps") is not None for study in every_study.studies)
    trained_long = only(
        every_study["passes"], "epochs == 37 and metric == 'accuracy' and against == 'deep'"
    )
    assert trained_long.high < 0
    reached = {
        name: every_study.in_folder(f"{name}/cifar100").value(DEEP, "accuracy")
        for name in ("full", "gpu")
    }
    page.text(f"""
        **No, not for the same training time.** With all the images and our smaller network, the
        [classic bootstrap](../book/glossary.md#classic-bootstrap) was
        {points(classic.loc["full/cifar10"])} less accurate than the [deep
        ensemble](../book/glossary.md#deep-ensemble) on CIFAR-10, and
        {points(classic.loc["full/cifar100"])} less on CIFAR-100. Neither is a clear loss.

        **The paper's loss shows in three other settings.** On CIFAR-100, [a larger
        network](../book/glossary.md#scale) with its own recipe reaches {reached["gpu"]:.0%} in
        place of {reached["full"]:.0%}, and bagging it loses {points(classic.loc["gpu/cifar100"])}.
        On CIFAR-10, the loss is {points(trained_long)} when [both ensembles train
        longer](passes.ipynb). On [about a tenth of each training set](../book/more_data.md), with a
        still smaller network, it is {points(classic.loc["laptop/cifar10"])} and
        {points(classic.loc["laptop/cifar100"])}.
    """)

# %% [markdown]
# A classic bootstrap sample holds only 63.2% of the training images; the rest of it is repeats. The
# paper asks whether that is the whole problem. So it keeps drawing until 70%, 80%, 90% or 99% of
# the images are in the sample. That share is the *unique fraction*.
#
# Such a sample is also longer, and there are two ways to train on it:
#
# - **Equal epochs**, as in the paper: every network passes over its sample equally often. At 0.99
#   that takes 4.6 times as long as for the deep ensemble.
# - **Equal steps**, our control: every network gets the same number of updates, and so the same
#   training time.

# %% tags=["hide-input"]
FINDINGS = {
    "full/cifar10": """On all of CIFAR-10, accuracy climbs past the deep ensemble's when larger
        fractions train longer (left), and stays level with it otherwise (right).""",
    "gpu/cifar100": """With our larger network on CIFAR-100, 0.9 and 0.99 beat the deep ensemble by
        over a point when they train longer (left). At equal steps all trail it (right).""",
    "full/cifar100": """With our smaller network, every larger fraction beats the deep ensemble when
        it trains longer (left), and none clearly does otherwise (right).""",
}
CAPTION = """A box holds the single networks, and a star is their ensemble. The dashed line is the
    deep ensemble. [ECE](../book/glossary.md#ece) is the calibration error; lower is better."""
UNFINISHED = " A fraction left out has not been trained yet."

for study in studies:
    figure, axes = panels(2, 2, height=5.4, sharex="col", sharey="row")
    for (top, bottom), budget in zip(axes.T, ("epochs", "steps"), strict=True):
        arms = [*study.family("bootstrap", budget), DEEP]
        plots.boxes(top, study, "accuracy", arms)
        plots.boxes(bottom, study, "ece", arms)
        title(top, f"Equal {budget}")
    for ax in axes.flat:
        ax.label_outer()
    figure.suptitle(study_name(study), fontsize=11)

    place = [each for each in studies if each.name == study.name].index(study)
    page.figure(
        figure,
        ("2" if study.name == "cifar100" else "1") + ["", *"bcde"][place],
        finding=FINDINGS.get(folder(study), ""),
        alt="""Box plots of single networks' accuracy and calibration error at each unique fraction,
            with a star for their ensemble.""",
        caption=CAPTION + (UNFINISHED if study.manifest.get("missing_arms") else ""),
        rows=networks[networks.folder == folder(study)],
        tables=["members", "ensembles"],
    )

# %% tags=["hide-input"]
if page.has_findings:

    def leads(name, budget):
        rows = with_budget(gains.query(f"folder == '{name}'"), budget)
        return simultaneous(rows).set_index("fraction").sort_index()

    ten = leads("full/cifar10", "epochs")
    larger, smaller = leads("gpu/cifar100", "epochs"), leads("full/cifar100", "epochs")
    assert list(ten.index[ten.low > 0]) == [0.8, 0.9, 0.99]
    assert list(smaller.index[smaller.low > 0]) == [0.7, 0.8, 0.9, 0.99]
    assert list(larger.index[larger.low > 0]) == [0.9, 0.99] and larger.value[0.9] > 0.01
    as_long = pd.concat([leads("full/cifar10", "steps"), leads("full/cifar100", "steps")])
    assert (as_long.low < 0).all() and (as_long.high > 0).all()
    behind = -100 * leads("gpu/cifar100", "steps").value
    assert (behind > 0).all()
    page.text(f"""
        **The wins at equal epochs contradict the paper as written.** They begin at 0.8 on CIFAR-10.
        On CIFAR-100 they begin at 0.7 with the smaller network, and at 0.9 with the larger. At 0.99
        they reach {points(ten.loc[0.99])}, {points(smaller.loc[0.99])} and
        {points(larger.loc[0.99])}. These intervals allow for our having tried five fractions.

        At equal steps, as in [its first author's code](../book/differences.md), all five are
        {span(behind, ".1f")} points behind with the larger network. With the smaller, they are
        within {100 * as_long.value.abs().max():.1f} of the deep ensemble on both data sets.

        We put the wins down to longer training, and not to resampling: on CIFAR-10, given the extra
        steps too, [the deep ensemble catches
        up](../book/more_data.md#does-the-win-survive-an-equally-long-deep-ensemble). Our networks
        train briefly, so they may gain more from extra steps than the paper's did.
    """)
else:
    page.verdicts(figure=1)

for study in studies:
    training = comparisons.training(study).drop(columns="Arm")
    names = [
        arm_name(arm) + ("" if arm.serves_both_budgets else f", equal {arm.budget}")
        for arm in study.arms
    ]
    training.insert(0, "Ensemble", names)
    page.table(training, f"{study.title}: each ensemble's steps and accuracy")
