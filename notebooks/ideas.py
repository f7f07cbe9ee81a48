# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What should differ between members?

# %% tags=["parameters", "remove-cell"]
train = False  # train the tables that the folder lacks; otherwise draw the book's
folder = "ideas"  # where training leaves its tables
parts = None  # the most sets of tables to train; None is all
datasets = "cifar10 cifar100"  # the first also gets 50 members, and all its images
scale = "converged"
members = 10
crowd = 50
workers = None

# %% tags=["hide-input"]
import io
import os
from pathlib import Path

import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

import bootlib

train = str(train).lower() == "true"  # papermill passes `false` as text
shipped = Path(
    os.environ.get("BOOTLIB_RESULTS") or Path(bootlib.__file__).parents[1] / "book/results"
)
folder = Path(folder) if train else shipped / "ideas"
has_findings = not train and (shipped / "written_for.txt").exists()

CONTROLS = [
    "one shift for all",
    "a new shift every step",
    "mixed rates: the best for all",
    "mixed widths: the best for all",
]
ORDER = [
    "classic bootstrap",
    "50 members: classic bootstrap",
    "balanced bootstrap",
    "a tenth left out",
    "easy half resampled",
    "hard half resampled",
    "its own shift",
    *CONTROLS[:2],
    "mixed rates",
    CONTROLS[2],
    "mixed widths",
    CONTROLS[3],
]
FIRSTS = ["its own shift", "mixed rates", "mixed widths"]  # of their kinds
LABELS = {
    "50 members: classic bootstrap": "the same, 50 members",
    "its own shift": "a shift for each member",
    CONTROLS[2]: "the best rates for all",
    CONTROLS[3]: "the best widths for all",
}
TITLES = {
    "cifar10": "CIFAR-10,\na quarter",
    "cifar100": "CIFAR-100,\na quarter",
    "cifar10_all": "CIFAR-10,\nall images",
}


def gains(metric="accuracy"):
    """Each whole ensemble's score minus that of the deep ensemble of its size."""
    found = []
    for path in sorted(folder.glob("*/manifest.json")):
        results, part = bootlib.Results.load(path.parent), path.parent.name
        rows = results["differences"].query("against == 'deep' and metric == @metric")
        rows = rows[rows["size"] == results.members]
        if part.endswith("_crowd"):
            rows = rows.assign(name=ORDER[1])
        data = part.removesuffix("_views").removesuffix("_crowd")
        found.append(rows.assign(part=part, data=data, is_smoke=results.is_smoke))
    return pd.concat(found, ignore_index=True)


def draw(rows):
    names = [name for name in ORDER if name in set(rows.name)]
    figure = Figure(figsize=(5.2, 1.5 + 0.38 * len(names)), dpi=160, layout="constrained")
    ax = figure.subplots()
    looks = zip((0, 0.22, -0.22), ("#332288", "#AA4499", "#999933"), "osD", strict=True)
    for (data, own), (offset, colour, marker) in zip(rows.groupby("data"), looks, strict=False):
        heights, reach = own.name.map(names.index) + offset, 100 * (own.high - own.value)
        label = TITLES.get(data, data)
        ax.errorbar(100 * own.value, heights, xerr=reach, fmt=marker, color=colour, label=label)
    ax.axvline(0, color="black", linewidth=1)
    for place in range(1, len(names)):
        ax.axhline(
            place - 0.5, color="0.92" if names[place] not in FIRSTS else "0.5", linewidth=0.6
        )
    ax.set_yticks(range(len(names)), [LABELS.get(name, name) for name in names])
    for name, label in zip(names, ax.get_yticklabels(), strict=True):
        label.set_style("italic" if name in CONTROLS else "normal")
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="Accuracy minus the deep\nensemble's (points)")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    if rows.is_smoke.any():
        figure.supxlabel("Smoke run, not evidence", color="#B00020", weight="bold")
    figure.savefig(png := io.BytesIO(), format="png")

    alt = "Dots with intervals for each idea's accuracy, on either side of the deep ensemble's."
    display(Image(png.getvalue(), alt=alt, metadata={"anchor": "figure-11"}))
    caption = "**Figure 11.** Right of 0, an idea beats the deep ensemble. Bars are 95% intervals."
    links = [
        f'<a href="../book/results/ideas/{part}/differences.csv">{part}</a>'
        for part in rows.part.unique()
    ]
    source = f"{folder}" if train else ", ".join(links)
    display(Markdown(f"{caption} Controls are in italics. Data: differences.csv of {source}."))


def say(*paragraphs):
    for text in paragraphs:
        display(Markdown(" ".join(text.split())))


if has_findings:
    found = gains().set_index(["name", "data"]).sort_index()
    QUARTERS, WHOLE = ["cifar10", "cifar100"], "cifar10_all"
    OWN, ONE, EVERY, BEST = "its own shift", *CONTROLS[:3]

    def points(name, data):
        row = found.loc[name, data]
        text = f"{100 * row.value:+.1f} ± {100 * (row.high - row.value):.1f}"
        text = text.replace("+0.0", "0.0")
        return text.replace("-", "−").replace(" ", "\N{NO-BREAK SPACE}")

    def on_quarters(name):
        return " and ".join(points(name, data) for data in QUARTERS)

    assert (found.drop(CONTROLS).low < 0).all()
    assert (found.value[OWN] > 0).all() and (found.value[EVERY] > found.value[OWN]).all()
    assert (found.low[EVERY] > 0).all() and (found.low[BEST] > 0).all()
    least, most = (f"{100 * end:.0f}" for end in found.value[EVERY].agg(["min", "max"]))
    say(f"""**The random seed: no other way of making the members differ was clearly more
        accurate.** Shifting each member's images differently came nearest, and may help a little.
        Giving every member all the shifts, which is ordinary augmentation, added {least} to {most}
        points.""")

# %% tags=["hide-input"]
if not train:
    draw(gains())

# %% [markdown]
# The paper ends by suggesting that other kinds of randomness matter more than resampling. Each
# ensemble here has ten members with the [`converged`](../book/glossary.md#scale) recipe and the
# same steps, on 12,500 images. It is scored on 10,000 other training images, so that choosing among
# the ideas leaves the test set alone. The two best then use all of CIFAR-10, and its test set.
#
# - **Which images.** The *balanced* bootstrap draws every image equally often over the whole
#   ensemble. Or each member leaves out a different tenth. Or only the easier half of the images is
#   resampled, or only the harder half.
# - **The view.** Each member sees every image moved by a *shift* of its own, of up to two pixels. A
#   new shift at every step is ordinary augmentation.
# - **The recipe.** Members have five pairs of learning rate and weight decay, or five sets of
#   layer widths. The controls give all members the one that did best.
#
# ## What we expected
#
# This was committed before any of these arms was trained, and after a pilot on 5,000 images. The
# hypothesis: **whatever you could share out among the members, give all of it to each.** An arm
# wins or loses if its 95% interval against the deep ensemble, in accuracy, excludes 0.
#
# 1. No way of sharing out the rows wins. The classic and the balanced bootstrap lose, by amounts
#    within a point of each other, and leaving out a tenth costs less than either.
# 2. Resampling the hard half costs more than resampling the easy half.
# 3. A shift of its own for each member wins, and one shift for all does not. A new shift at every
#    step beats both.
# 4. Neither mixed rates nor mixed widths win.
# 5. With 50 members the classic bootstrap still loses.

# %% tags=["hide-input"]
if has_findings:
    classic, crowded, even, tenth, easy, hard = ORDER[:6]
    value, low, high = (found[end].unstack()[QUARTERS].T for end in ("value", "low", "high"))
    assert (high[[classic, even, hard]] < 0).all(axis=None) and high[crowded]["cifar10"] < 0
    assert ((value[classic] - value[even]).abs() < 0.01).all() and (low[tenth] > high[even]).all()
    assert (value[hard] < value[easy]).all() and list(high[hard] < low[easy]) == [True, False]
    assert (value[ONE] < 0).all() and (low[EVERY] > high[OWN]).all()
    assert found.low[EVERY, WHOLE] < found.value[OWN, WHOLE]
    nll = gains("nll").query("name == @OWN").set_index("data")
    assert set(nll.query("high < 0").index) == {"cifar10", WHOLE}
    say(
        f"""**The third failed in part, the second held clearly only on CIFAR-10, and the rest
        held.** Bagging does not catch up: the classic bootstrap is at {points(classic, "cifar10")}
        points with ten members, and {points(crowded, "cifar10")} with 50.""",
        f"""A shift for each member was no clear win. It gave {on_quarters(OWN)} with 12,500 images
        of CIFAR-10 and CIFAR-100, where a new shift at every step gave {on_quarters(EVERY)}. That
        is as the hypothesis says.""",
        f"""With all of CIFAR-10 those two are too close to rank, at {points(OWN, WHOLE)} and
        {points(EVERY, WHOLE)}. In both tests on CIFAR-10, a shift for each member did clearly
        improve the [NLL](../book/glossary.md#nll-and-brier-score). The second-best idea, mixed
        widths, gave {points("mixed widths", WHOLE)} with all the images.""",
        f"""**Limits.** The intervals take the members for random draws, so they are wider than
        need be where members differ by design, and may hide a small gain. The best rates gave
        {on_quarters(BEST)}, but were chosen on the images that score them. On CIFAR-100 the best
        widths were the deep ensemble's own. This recipe has no augmentation, which leaves the
        shifts much to gain. Everything trained on two CPU cores, in bf16.""",
    )

# %% [markdown]
# ## The experiment
#
# It uses only [the public API](../book/manual/own_scheme.md), so copy it to try an idea of yours.
#
# ```text
# papermill notebooks/ideas.ipynb \
#     out.ipynb -p train true
# ```
#
# **Which images.** A scheme is a function that gives one member its rows of the data.

# %% tags=["hide-input"]
from functools import partial
from itertools import islice

import numpy as np
import torch
from joblib import Parallel, delayed
from sklearn.model_selection import train_test_split

from bootlib import Arm, Results, Study
from bootlib.members import Member
from bootlib.recipes import Recipe
from bootlib.sampling import Sample
from bootlib.train import train as train_member


def drawn(rows):
    return Sample(rows, np.ones(len(rows)))


def balanced_draws(n):
    """A bootstrap sample for each member, such that every row is drawn equally often in all."""
    return np.random.default_rng(0).permutation(n * members).reshape(members, n) % n


def balanced(n, fraction, rng, member):
    return drawn(balanced_draws(n)[member])


def tenths(n, fraction, rng, member, members, shared_rng):
    return drawn(np.flatnonzero(shared_rng.permutation(n) % members != member))


BALANCED = Arm(balanced, budget="steps", name="balanced bootstrap")
ROWS = [
    Arm("bootstrap", name="classic bootstrap"),
    BALANCED,
    Arm(tenths, budget="steps", name="a tenth left out"),
]


# %% [markdown]
# **Easy and hard.** An image is hard if the members that never drew it give its label a low
# probability. These arms keep one half whole, and resample the other.


# %% tags=["hide-input"]
def halves(study, labels):
    study.train(BALANCED)
    probs, _ = study.predictions(BALANCED, "train")
    rows = np.arange(len(labels))
    confidence = probs[:, np.argsort(study.data.train.ids)][:, rows, labels]
    unseen = np.array([~np.isin(rows, draws) for draws in balanced_draws(len(rows))])
    out_of_bag = (confidence * unseen).sum(0) / unseen.sum(0).clip(1)
    hard, easy = np.array_split(np.argsort(out_of_bag, kind="stable"), 2)

    def easy_half(n, fraction, rng):
        return drawn(np.concatenate([hard, rng.choice(easy, len(easy))]))

    def hard_half(n, fraction, rng):
        return drawn(np.concatenate([easy, rng.choice(hard, len(hard))]))

    return [
        Arm(easy_half, budget="steps", name="easy half resampled"),
        Arm(hard_half, budget="steps", name="hard half resampled"),
    ]


# %% [markdown]
# **The recipe.** An option may have a value for each member. The five widths cost the same, to
# within 2% of the multiplications.

# %% tags=["hide-input"]
RECIPES = {
    "mixed rates": {
        "lr": [0.05, 0.07, 0.1, 0.14, 0.2],
        "weight_decay": [1e-3, 1.25e-4, 5e-4, 2e-3, 2.5e-4],
    },
    "mixed widths": {
        "model": [
            "cnn-24-48-248-248",
            "cnn-32-64-232-232",
            "cnn-48-96-192-192",
            "cnn-64-112-160-160",
            "cnn-72-128-128-128",
        ]
    },
}


def mixed(name):
    options = {key: np.resize(values, members).tolist() for key, values in RECIPES[name].items()}
    return Arm(name=name, **options)


def best_for_all(name, found):
    """The control: every member gets the setting whose members did best alone."""
    alone = found["members"].query("name == @name")
    best = alone.groupby(alone.member % 5).accuracy.mean().idxmax()
    options = {key: values[best] for key, values in RECIPES[name].items()}
    return Arm(name=f"{name}: the best for all", **options)


# %% [markdown]
# **The view.** A study cannot shift each member's images, so we train those members ourselves, and
# compare their predictions. One control gives all members the same shift. The other gives each all
# the shifts, as augmentation.

# %% tags=["hide-input"]
OFFSETS = [(down, right) for down in range(-2, 3) for right in range(-2, 3)]
SHIFTS = np.random.default_rng(0).permutation(OFFSETS)[:members]
AUGMENTED = Arm(name="a new shift every step", shift=2)


def shifted(images, down, right):
    _, height, width, _ = images.shape
    padded = np.pad(images, ((0, 0), (2, 2), (2, 2), (0, 0)))
    return padded[:, 2 - down :, 2 - right :][:, :height, :width]


def viewed(arrays, recipe, shifts):
    """Each member sees every image at its own shift, in training and in testing."""
    device = "cuda" if torch.cuda.is_available() else "cpu"

    def predictions(index, shift):
        labels = arrays["y_train"]
        member = Member(recipe, "shifted", len(labels), Arm(), seed=0, index=index)
        network = train_member(member, shifted(arrays["x_train"], *shift), labels, device)
        return network.predict(shifted(arrays["x_test"], *shift))

    side_by_side = Parallel(workers or (-1 if device == "cpu" else 1))
    probs = side_by_side(delayed(predictions)(*each) for each in enumerate(shifts))
    return {"probs": np.array(probs), "labels": arrays["y_test"]}


def compare_views(arrays, epochs):
    study = Study(arrays, scale, members, workers=workers, epochs=epochs)

    def stored(arm):
        probs, _ = study.predictions(arm)
        return {"probs": probs[:, np.argsort(study.data.test.ids)], "labels": arrays["y_test"]}

    recipe = Recipe(**study.run(AUGMENTED).manifest["recipe"])
    seen = {
        "deep ensemble": stored(Arm()),
        "its own shift": viewed(arrays, recipe, SHIFTS),
        "one shift for all": viewed(arrays, recipe, [SHIFTS[0]] * members),
        AUGMENTED.name: stored(AUGMENTED),
    }
    return Results.from_predictions(seen)


# %% [markdown]
# **Running it.** First come 50 members, then every idea on each data set, and then the two best
# ideas on all of CIFAR-10, scored on its test set. No best setting is chosen there.

# %% tags=["hide-input"]
HALVES = ["easy half resampled", "hard half resampled"]
IDEAS = [*(arm.name for arm in ROWS), *HALVES, *RECIPES, "its own shift"]
EPOCHS = {"cifar100": 24}  # arrays get CIFAR-10's recipe, which has 12


def compare(arrays, epochs, ideas=IDEAS, size=members, has_controls=True):
    study = Study(arrays, scale, size, workers=workers, epochs=epochs)
    arms = [*ROWS, *map(mixed, RECIPES)]
    if set(HALVES) & set(ideas):
        arms += halves(study, arrays["y_train"])
    arms = [arm for arm in arms if arm.name in ideas]
    found = study.run(*arms)
    controls = [best_for_all(idea, found) for idea in ideas if idea in RECIPES and has_controls]
    return study.run(*arms, *controls) if controls else found


def split(dataset):
    """A quarter of the training images, scored on a fifth of them; and all, on the test set."""
    data = Study(dataset, scale).data
    x, y = data.train.x, data.train.y
    quarter = train_test_split(x, y, train_size=0.25, test_size=0.2, stratify=y, random_state=0)
    parts = "x_train", "x_test", "y_train", "y_test"
    everything = x, data.test.x, y, data.test.y
    return dict(zip(parts, quarter, strict=True)), dict(zip(parts, everything, strict=True))


def plan(names):
    """Each folder of tables, and the function that makes it."""
    first, epochs = names[0], EPOCHS.get(names[0])
    quarter, everything = split(first)
    yield f"{first}_crowd", partial(compare, quarter, epochs, ["classic bootstrap"], crowd)
    for name in names:
        quarter, _ = split(name)
        yield name, partial(compare, quarter, EPOCHS.get(name))
        yield f"{name}_views", partial(compare_views, quarter, EPOCHS.get(name))
    tried = gains().query("data in @names and name in @IDEAS")
    rivals = list(tried.groupby("name").value.mean().nlargest(2).index)
    if "its own shift" in rivals:
        yield f"{first}_all_views", partial(compare_views, everything, epochs)
    yield f"{first}_all", partial(compare, everything, epochs, rivals, has_controls=False)


if train:
    lacking = (
        (name, make) for name, make in plan(datasets.split()) if not (folder / name).exists()
    )
    for name, make in islice(lacking, parts):
        found = make()
        about = found.manifest | {
            "command": "papermill notebooks/ideas.ipynb out.ipynb -p train true"
        }
        Results(about, found.tables).save(folder / name)  # without summaries, which are large
    draw(gains())
