"""Every candidate that was tried for a scale's recipes: recipes.py SCALE [DATASET...]

Each line is one deep-ensemble member, scored on 5,000 held-out training images. No resampled arm
is trained, and no test label is read. The `full` and `converged` candidates train in bf16.
"""

import sys
from dataclasses import replace

from bootlib import Arm, Study, metrics

SMALL = "cnn-32-64-128"
WIDE = "cnn-32-64-256"
DEEP = "cnn-32-64-128-128"
LARGE = "cnn-48-96-192-192"
SLIM = "cnn-16-32-64-64"
FIELDS = ("model", "train_size", "epochs", "optimizer", "lr", "batch_size", "shift", "flip")
LAPTOP = {
    "cifar10": [
        (SMALL, 10_000, 12, "sgd", 0.2, 128, 0, True),
        (SMALL, 10_000, 12, "sgd", 0.2, 128, 2, True),
        (SMALL, 10_000, 12, "muon", 0.1, 128, 0, True),
        (SMALL, 10_000, 12, "muon", 0.1, 128, 2, True),
        (SMALL, 5000, 20, "muon", 0.2, 128, 0, True),
        (SMALL, 5000, 20, "muon", 0.1, 256, 0, True),
        ("cnn-32-64-96-96", 5000, 16, "muon", 0.1, 256, 0, True),
        (DEEP, 5000, 14, "sgd", 0.2, 128, 0, True),
        (DEEP, 5000, 14, "muon", 0.2, 128, 0, True),
        (DEEP, 5000, 14, "muon", 0.2, 128, 1, True),
        (DEEP, 5000, 14, "muon", 0.1, 128, 0, True),
    ],
    "cifar100": [
        (WIDE, 10_000, 12, "muon", 0.2, 128, 0, True),
        (WIDE, 10_000, 12, "sgd", 0.4, 128, 0, True),
        (DEEP, 7500, 16, "sgd", 0.3, 128, 0, False),
        (DEEP, 7500, 16, "muon", 0.1, 128, 0, False),
        (DEEP, 6000, 24, "muon", 0.1, 128, 0, True),
    ],
    "mnist": [
        (SLIM, 5000, 6, "sgd", 0.2, 128, 0, False),
        (SLIM, 5000, 6, "muon", 0.1, 128, 0, False),
        (SLIM, 8000, 6, "muon", 0.1, 128, 0, False),
    ],
    "fashion_mnist": [
        (SLIM, 8000, 10, "sgd", 0.2, 128, 0, False),
        (SLIM, 8000, 10, "muon", 0.1, 128, 0, False),
    ],
}
# These cost about the same, which is what a study of four hours allows.
FULL = [
    (DEEP, None, 14, "muon", 0.1, 128, 0, True),
    (DEEP, None, 14, "muon", 0.1, 256, 1, True),
    (DEEP, None, 14, "muon", 0.2, 256, 1, True),
    (LARGE, None, 8, "muon", 0.1, 256, 1, True),
]
CONVERGED = {
    "cifar10": [
        (LARGE, None, 10, "muon", 0.1, 256, 0, False),
        (LARGE, None, 12, "muon", 0.1, 256, 0, False),
        (LARGE, None, 12, "muon", 0.2, 256, 0, False),
        (LARGE, None, 55.2, "muon", 0.1, 256, 0, False),  # the chosen one, 4.6 times as long
    ],
    "cifar100": [
        (LARGE, None, 24, "muon", 0.1, 256, 0, False),
        (LARGE, None, 24, "muon", 0.2, 256, 0, False),
        (LARGE, None, 20, "muon", 0.3, 256, 0, False),
        (LARGE, None, 110.4, "muon", 0.1, 256, 0, False),  # likewise
    ],
}
CANDIDATES = {
    "laptop": LAPTOP,
    "full": {"cifar10": FULL, "cifar100": FULL},
    "converged": CONVERGED,
}


def plan_of(study, candidate):
    recipe = replace(study.recipe, **dict(zip(FIELDS, candidate, strict=True)))
    data = study.whole.subset(recipe.train_size, 10, validation=5000)
    return replace(study.plan(Arm()), data=data, recipe=recipe)


if __name__ == "__main__":
    scale, *datasets = sys.argv[1:]
    for dataset in datasets or CANDIDATES[scale]:
        study = Study(dataset, scale, members=1, precision="bf16" if scale == "full" else None)
        plans = {each: plan_of(study, each) for each in CANDIDATES[scale][dataset]}
        study.train_plans(list(plans.values()))
        for candidate, plan in plans.items():
            (probs,) = plan.predictions(Arm(), "validation")
            (record,) = plan.records()
            held_out = metrics.accuracy(probs, plan.data.validation.y)
            chosen = plan.recipe == study.recipe
            print(
                dataset,
                *candidate,
                f"own {record['own_accuracy']:.2%}, held out {held_out:.1%},",
                f"{record['seconds']:.0f} s",
                "<- chosen" if chosen else "",
            )
