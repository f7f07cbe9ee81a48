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
from bootlib.analysis.intervals import simultaneous
from bootlib.members import DEEP
from bootlib.notebook import (
    Page,
    arm_name,
    folder,
    only,
    panels,
    plots,
    points,
    study_name,
    title,
    with_budget,
)
from bootlib.report import comparisons

page = Page(dataset, scale, train, members, seed, device, workers, precision)
every_study = page.load("paper", ["cifar10", "cifar100"])
networks = every_study["members"]
ensembles = every_study["ensembles"]

if page.has_findings:
    TEN = "metric == 'accuracy' and against == 'deep' and size == 10"
    gains = every_study["differences"].query(f"{TEN} and folder.str.startswith('laptop')")
    classic = gains.query("scheme == 'bootstrap' and fraction == 0.632").set_index("dataset")
    full = every_study["differences"].query(f"{TEN} and folder == 'full/cifar10'")
    on_all = only(full, "fraction == 0.632")
    assert (classic.high < 0).all() and on_all.value < 0 < on_all.high
    assert not any(comparisons.winner(study, "steps") is not None for study in every_study.studies)
    page.text(f"""
        **No, not for the same training time.** On about a tenth of each training set, the [classic
        bootstrap](../book/glossary.md#classic-bootstrap) was {points(classic.loc["cifar10"])} less
        accurate than the [deep ensemble](../book/glossary.md#deep-ensemble) on CIFAR-10, and
        {points(classic.loc["cifar100"])} less on CIFAR-100. Samples that keep more of the images
        close that gap, as the paper found.

        **The size of the loss depends on the study.** [On all of CIFAR-10](../book/more_data.md),
        with a wider network, it was only {points(on_all)}, which is no clear loss.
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
    "full/cifar10": """On all of CIFAR-10, the ensembles differ little in accuracy, unless they
        train longer (0.99, on the left).""",
    "laptop/cifar10": """On a tenth of CIFAR-10, accuracy climbs with the unique fraction. It
        passes the deep ensemble's only on the left, where training is longer.""",
    "laptop/cifar100": """On a subset of CIFAR-100, accuracy climbs to about the deep ensemble's, at
        either budget.""",
}
CAPTION = """A box holds the single networks, and a star is their ensemble. The dashed line is the
    deep ensemble. [ECE](../book/glossary.md#ece) is the calibration error; lower is better."""
UNFINISHED = " A fraction left out has not been trained yet."

for study in every_study.studies:
    figure, axes = panels(2, 2, height=5.4, sharex="col", sharey="row")
    for (top, bottom), budget in zip(axes.T, ("epochs", "steps"), strict=True):
        arms = [*study.family("bootstrap", budget), DEEP]
        plots.boxes(top, study, "accuracy", arms)
        plots.boxes(bottom, study, "ece", arms)
        title(top, f"Equal {budget}")
    for ax in axes.flat:
        ax.label_outer()
    figure.suptitle(study_name(study), fontsize=11)

    place = [each for each in every_study.studies if each.name == study.name].index(study)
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
    _, cifar10, cifar100 = every_study.studies
    win = comparisons.winner(cifar10, "epochs")
    at_equal_steps = simultaneous(with_budget(gains.query("dataset == 'cifar10'"), "steps"))
    same_time = only(at_equal_steps, "fraction == 0.99")
    assert win.fraction == 0.99 and same_time.low < 0 < same_time.high
    assert comparisons.winner(cifar100, "epochs") is None
    longer = only(full, "fraction == 0.99 and budget == 'epochs'")
    as_long = only(full, "fraction == 0.99 and budget == 'steps'")
    assert longer.low > 0 and as_long.low < 0 < as_long.high
    small = ensembles[ensembles.folder.isin(gains.folder)]
    for _, own in small.query("metric == 'accuracy' and size == 10").groupby("dataset"):
        for budget in ("epochs", "steps"):
            accuracy = with_budget(own, budget).set_index("fraction").value
            assert accuracy[0.632] < accuracy[0.8] < accuracy[0.99] > accuracy[1] - 0.01
    page.text(f"""
        **One of these results contradicts the paper as written.** At equal epochs, as in its text,
        the 0.99 bootstrap beat the deep ensemble on a tenth of CIFAR-10 by {points(win)}. But it
        trained 4.6 times as long. At equal steps, as in [its first author's
        code](../book/differences.md), the same comparison gives {points(same_time, signed=True)},
        which is no clear difference. Both intervals allow for our having tried five fractions.
        [All of CIFAR-10](../book/more_data.md) shows the same: {points(longer, signed=True)} at
        equal epochs, and {points(as_long, signed=True)} at equal steps, each interval by itself.

        We put the wins down to longer training, and not to resampling: in the small study, [given
        the extra steps too, the deep ensemble catches up](controls.ipynb). Our networks train
        briefly, so they may gain more from extra steps than the paper's did.
    """)
else:
    page.verdicts(figure=1)

for study in every_study.studies:
    training = comparisons.training(study).drop(columns="Arm")
    names = [
        arm_name(arm) + ("" if arm.serves_both_budgets else f", equal {arm.budget}")
        for arm in study.arms
    ]
    training.insert(0, "Ensemble", names)
    page.table(training, f"{study.title}: each ensemble's steps and accuracy")
