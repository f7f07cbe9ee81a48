"""Does the bootstrap win where data is scarce or labels are wrong?"""

from dataclasses import replace

import pandas as pd

from bootlib.book.chapters import varied
from bootlib.members import CLASSIC, DEEP
from bootlib.results import compare
from bootlib.results.intervals import simultaneous
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("fashion_mnist",)
SHARES = (1 / 16, 1 / 4, 1)  # of the training set
NOISES = (0.0, 0.2, 0.4)  # shares of wrong labels


def plans(study: Study) -> list[Plan]:
    n, least = len(study.data.train), len(study.data.classes)
    train_sizes = dict.fromkeys(max(round(share * n), least) for share in SHARES)
    return [
        _cell(study, train_size, noise, "first") for train_size in train_sizes for noise in NOISES
    ]


def follow_up(study: Study, rows: Rows) -> list[Plan]:
    """The cells that the bootstrap won on accuracy, with new members and new label noise."""
    gains = simultaneous(
        pd.DataFrame(rows["regimes"]).query("metric == 'accuracy' and against == 'deep'")
    )
    wins = gains[gains.low > 0]
    return [_cell(study, win.train_size, win.noise, "fresh") for win in wins.itertuples()]


def _cell(study: Study, train_size: int, noise: float, run: str) -> Plan:
    """A smaller, noisier training set, with the steps of the full one."""
    seed = study.seed + 1 if run == "fresh" else study.seed
    epochs = study.recipe.epochs * len(study.data.train) / train_size
    data = study.data.subset(train_size).with_label_noise(noise, seed)
    plan = replace(study.plan(DEEP, CLASSIC), data=data, seed=seed)
    return varied(plan, {"train_size": train_size, "noise": noise, "run": run}, epochs=epochs)


def tables(study: Study, plans: list[Plan]) -> Rows:
    rows = []
    for plan in plans:
        rows += compare.rows(compare.each_arm(plan.tested(), plan.data.test), **plan.setting)
    return {"regimes": rows}
