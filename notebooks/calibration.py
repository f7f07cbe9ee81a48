# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Why can more members make calibration worse?

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is CIFAR-100
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
from bootlib.members import CLASSIC, DEEP
from bootlib.notebook import Page, folder, legend, only, panels, plots, points, title, with_budget
from bootlib.report import claims

page = Page(dataset, scale, train, members, seed, device, workers, precision)
tables = page.load("paper", ["cifar100"])
study = tables.studies[0]
largest = f"folder == '{folder(study)}'"
ensembles = with_budget(tables["ensembles"].query(largest), "epochs")

if page.has_findings:
    ece = ensembles.query("metric == 'ece'").pivot(index="size", columns="fraction", values="value")
    best = ece.idxmin()
    gaps = ensembles.query("metric == 'gap' and fraction == 0.632")
    alone, together = only(gaps, "size == 1"), only(gaps, "size == 10")
    assert alone.low > 0 > together.high and 2 < best[0.632] < 10 and 2 < best[1] < 10
    assert abs(only(gaps, f"size == {best[0.632]}").value) == gaps.value.abs().min()
    page.text(f"""
        **Because averaging keeps lowering confidence, even once it is low enough.** On CIFAR-100,
        one bagged network is overconfident: its confidence is {points(alone)} above its accuracy.
        Ten together are underconfident, by {points(together)}. The calibration error is lowest in
        between, at {best[0.632]} members.

        The paper saw this turn at 2 members, and only for bagged ensembles. **Ours comes later, and
        the deep ensemble turns too,** at {best[1]}. Our networks saw only
        {study.manifest["train_images"]:,} images, and start out far more overconfident than the
        paper's kind. [With their confidence lowered to match](controls.ipynb), the turn comes
        earlier, but still in both ensembles.
    """)

# %% [markdown]
# A model is *calibrated* if, of its predictions with 80% confidence, 80% are right. The *expected
# calibration error* (ECE) is the average distance from that, in either direction. The paper was
# puzzled that ECE could rise as members were added, and wondered if that was a quirk of the
# measure. So it tried variants that score each class apart. We draw
# [three](../book/method.md#calibration): by the top probability alone, by all probabilities (the
# static calibration error, SCE), and by those above 0.01 (the thresholded adaptive one, TACE).

# %% tags=["hide-input"]
TITLES = {
    "ece": "All predictions together",
    "gap": "Too sure, above 0",
    "class_ece": "By class, top probability",
    "sce": "By class, all probabilities",
    "tace": "By class, probabilities\nabove 0.01",
}
arms = study.family("bootstrap", "epochs")
figure, axes = panels(3, 2, height=7.2)
for ax, (metric, text) in zip(axes.flat, TITLES.items(), strict=False):
    plots.by_size(ax, study, metric, arms, floors=[CLASSIC])
    title(ax, text)
axes[-1, -1].remove()
legend(figure, title="Unique fraction, at equal epochs")
page.figure(
    figure,
    "5",
    finding="""ECE (top left, on a log scale) turns upwards near where confidence falls below
        accuracy (beside it).""",
    alt="""Five line charts against the number of members: ECE, confidence minus accuracy, and three
        calibration errors by class.""",
    caption="""The [unique fraction](../book/glossary.md#unique-fraction) is the share of the images
        in each member's sample. The last three panels compute a calibration error for each class,
        and average those. The dotted line is what each measure would report for the classic
        bootstrap if it were perfectly calibrated; a curve near it shows the measure's own bias.""",
    rows=ensembles,
    tables=["ensembles", "floors"],
)

# %% tags=["hide-input"]
if page.has_findings:
    verdicts = claims.verdicts(study).set_index(["budget", "clause"]).verdict
    assert (verdicts["epochs"][["C7a", "C7b", "C7c", "C7d", "C7e"]] == "supported").all()
    assert verdicts["steps", "C7e"] == "not resolved"
    measured = only(ensembles, "metric == 'class_ece' and fraction == 0.632 and size == 10").value
    floors = tables["floors"].query(largest).query("fraction == 0.632")
    if_calibrated = only(floors, "metric == 'class_ece' and size == 10").value
    assert if_calibrated > 0.75 * measured
    page.text(f"""
        **The variants hardly show the rise, as the paper says, but that does not make it a quirk.**
        With 100 classes, each has few test images, and the variants mostly measure their own noise.
        By class and top probability, the error is {measured:.2f} for ten bagged members; a
        perfectly calibrated model would get {if_calibrated:.2f}.

        As in the paper, TACE favours the smaller fractions. With the same training time for all,
        that is no longer clear.
    """)

    large = page.load_all("paper").in_folder("full/cifar100")
    later = claims.verdicts(large).set_index(["budget", "clause"]).verdict["epochs"]
    assert (later[["C5c", "C7a", "C7b"]] == "contradicted").all() and later["C5b"] == "supported"
    bagged, deep = (
        large.rows("ensembles", arm, metric="ece").set_index("size") for arm in (CLASSIC, DEEP)
    )
    assert bagged.value.idxmin() == deep.value.idxmin() == 1
    page.text(f"""
        **On all of CIFAR-100, the rise comes earlier, and the variants show it.** In that
        [unfinished study](../book/more_data.md#all-of-cifar-100-and-mnist-so-far), single networks
        are nearly calibrated. From one member to ten, ECE rises from {bagged.value[1]:.2f} to
        {bagged.value[10]:.2f} with bagging, and from {deep.value[1]:.2f} to {deep.value[10]:.2f}
        without. The bagged ensemble's SCE and its error by top probability rise too, which
        contradicts the paper. The figures on this page are the small study's.
    """)

# %% [markdown]
# ## Too sure, or not sure enough?
#
# The paper calls bagged ensembles overconfident in one place, and underconfident in another. The
# next figure splits the predictions by their confidence, to show which it is.

# %% tags=["hide-input"]
figure, ((left, right),) = panels(1, 2, height=3.3, sharey=True)
plots.reliability(left, study, CLASSIC)
plots.reliability(right, study, DEEP)
title(left, "Classic bootstrap")
title(right, "Deep ensemble")
right.label_outer()
legend(figure, columns=2)
page.figure(
    figure,
    "5b",
    finding="One network is too sure of itself, and ten are not sure enough.",
    alt="Reliability curves of the classic bootstrap and the deep ensemble, at up to four sizes.",
    caption="""Above 0 the predictions are overconfident, and below it underconfident; the paper
        draws the opposite sign. Bins with under 0.5% of the test images are left out.""",
    rows=ensembles,
    tables=["reliability"],
)

# %% [markdown]
# ## How many draws does a fraction take?
#
# The paper's Figure 5 also counts the draws that a sample needs, and calls their growth
# exponential. The formula is $-N\ln(1-f)$, for a unique fraction $f$ of $N$ images. It has no bound
# as $f$ nears 1.

# %% tags=["hide-input"]
figure, ((ax,),) = panels(1, 1, height=2.6)
plots.draws(ax, study, arms)
page.figure(
    figure,
    "5c",
    finding="The last few images are costly: keeping 99% takes 4.6 draws for each.",
    alt="""The measured number of draws at five unique fractions, on a curve that rises ever more
        steeply.""",
    caption="The markers are our samples, and the line is the formula.",
    rows=ensembles,
    tables=["members"],
)

if page.has_findings:
    draws = study.rows("members", fraction=0.99).query("scheme == 'bootstrap'").draws.mean()
    assert round(draws / study.manifest["train_images"], 1) == 4.6
else:
    page.verdicts(figure=5)
