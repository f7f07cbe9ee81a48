"""The candidates for the laptop recipes, judged on 5,000 held-out training images: recipes.py [DATASET...]

Each line is one deep-ensemble member. No resampled arm is trained, and no test label is read.
"""

import sys
from dataclasses import replace

from bootlib import Arm, Study

SMALL, WIDE, DEEP, SLIM = "cnn-32-64-128", "cnn-32-64-256", "cnn-32-64-128-128", "cnn-16-32-64-64"
FIELDS = ("model", "train_size", "epochs", "optimizer", "lr", "batch_size", "shift", "flip")
CANDIDATES = {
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
    "fashion_mnist": [(SLIM, 8000, 10, "sgd", 0.2, 128, 0, False), (SLIM, 8000, 10, "muon", 0.1, 128, 0, False)],
}

if __name__ == "__main__":
    for dataset in sys.argv[1:] or CANDIDATES:
        base = Study(dataset, "laptop", members=1)
        for candidate in CANDIDATES[dataset]:
            recipe = replace(base.recipe, **dict(zip(FIELDS, candidate, strict=True)))
            study = base.but(data=base.whole.subset(recipe.train_size, 10, validation=5000), recipe=recipe)
            study.train(Arm())
            (probs,), (record,) = study.predictions(Arm(), "validation")
            held_out = (probs.argmax(1) == study.data.validation.y).mean()
            print(
                dataset,
                *candidate,
                f"own {record['own_accuracy']:.1%} held out {held_out:.1%}",
                "<- chosen" * (recipe == base.recipe),
            )
