"""The map: does the bootstrap's loss follow the amount of data, or the passes over it?

Each cell is a number of training images and of epochs. Its forecasts need only its deep ensemble.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bootlib.book import memorising
from bootlib.book.chapters import varied
from bootlib.book.chapters.longer import LONG
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.results import compare, scoring, summaries
from bootlib.results.intervals import Curve, Estimate
from bootlib.results.results import Results
from bootlib.results.tables import Row, Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar10",)
LONGER = 37 / 8  # this many times the epochs gives the deep ensemble the steps of `LONG`
# As shares of the study's training images, and multiples of its epochs.
CELLS = (
    *((1, multiple) for multiple in (1 / 8, 2 / 8, 1, LONGER)),
    *((1 / 4, multiple) for multiple in (1, 4)),
    *((1 / 10, multiple) for multiple in (1, 10)),
)
SMOKE_CELLS = ((1, 1 / 8), (1, 1), (1 / 2, 2))


@dataclass(frozen=True)
class Cell:
    train_size: int
    epochs: float
    test_size: int
    members: int
    own_accuracy: Mapping[Arm, float]
    curves: Mapping[Arm, Curve]

    @staticmethod
    def in_store(plan: Plan) -> "Cell":
        test, sizes = plan.data.test, [1, plan.members]
        own, curves = {}, {}
        for arm in plan.arms:
            records = plan.records(arm)
            own[arm] = float(np.mean([record["own_accuracy"] for record in records]))
            name = arm, plan.recipe.epochs
            curves[arm] = scoring.curve(
                name, plan.predictions(arm), test.y, sizes=sizes, units=test.units
            )
        return Cell(len(plan.data.train), plan.recipe.epochs, len(test), plan.members, own, curves)

    @staticmethod
    def exported(results: Results) -> "Cell":
        """The same from an export, which outlasts the store."""
        about = results.manifest
        epochs = about["recipe"]["epochs"]
        arms = [arm for arm in (DEEP, CLASSIC, LONG) if str(arm) in results.summaries]
        own = {arm: results.rows("members", arm).own_accuracy.mean() for arm in arms}
        curves = {arm: summaries.decode(results.summaries[str(arm)], (arm, epochs)) for arm in arms}
        return Cell(
            about["train_images"], epochs, about["test_images"], results.members, own, curves
        )

    @property
    def setting(self) -> Row:
        return {"train_size": self.train_size, "epochs": self.epochs}

    @property
    def unbagged(self) -> memorising.Unbagged:
        accuracies = self.own_accuracy[DEEP], self.curves[DEEP][1, "accuracy"].value
        return memorising.Unbagged(self.train_size, self.test_size, *accuracies)

    def estimates(self, arm: Arm) -> dict[str, Estimate]:
        curve = self.curves[arm]
        found = {"member_accuracy": curve[1, "accuracy"]}
        return found | {name: curve[self.members, name] for name in ("accuracy", "nll", "brier")}


def settings(train_size: int, epochs: float, is_smoke: bool = False) -> list[tuple[int, float]]:
    """Each cell's training images and epochs, from the study's own."""
    cells = SMOKE_CELLS if is_smoke else CELLS
    return [(round(share * train_size), multiple * epochs) for share, multiple in cells]


def plans(study: Study) -> list[Plan]:
    found = []
    for train_size, epochs in settings(len(study.data.train), study.recipe.epochs, study.is_smoke):
        is_usual = (train_size, epochs) == (len(study.data.train), study.recipe.epochs)
        data = replace(study.data, train=study.data.train.head(train_size))
        plan = replace(study.plan(DEEP, CLASSIC, *[LONG] * is_usual), data=data)
        found.append(varied(plan, {"train_size": train_size, "epochs": epochs}, epochs=epochs))
    return found


def tables(study: Study, plans: list[Plan]) -> Rows:
    return rows([Cell.in_store(plan) for plan in plans])


def rows(cells: Sequence[Cell]) -> Rows:
    """A cell may still lack its bagged arm."""
    measured = [row for cell in cells for row in _measured(cell)]
    return {
        "passes": measured + list(_control(cells)),
        "passes_forecast": [row for cell in cells for row in _forecasts(cell)],
    }


def _measured(cell: Cell) -> Iterator[Row]:
    arms = [arm for arm in (DEEP, CLASSIC) if arm in cell.curves]
    yield from compare.rows({arm: cell.estimates(arm) for arm in arms}, **cell.setting)
    facts = [(arm, "own_accuracy", cell.own_accuracy[arm]) for arm in arms]
    for arm, metric, value in [*facts, (DEEP, "memorised", cell.unbagged.memorised)]:
        fact = {"metric": metric, "against": "nothing", "value": value}
        yield arm.to_dict() | cell.setting | fact


def _control(cells: Sequence[Cell]) -> Iterator[Row]:
    """The 0.99 bootstrap at equal epochs, minus a deep ensemble that trains as long."""
    by_setting = {(cell.train_size, cell.epochs): cell for cell in cells}
    for usual in cells:
        longer = by_setting.get((usual.train_size, LONGER * usual.epochs))
        if longer and LONG in usual.curves:
            rivals = longer.estimates(DEEP)
            for metric, own in usual.estimates(LONG).items():
                lead = own - rivals[metric]
                yield compare.row(LONG, metric, "longer_deep", lead, **usual.setting)


def _forecasts(cell: Cell) -> Iterator[Row]:
    for metric in memorising.QUANTITIES:
        for name, forecaster in memorising.FORECASTERS.items():
            about = cell.setting | {"metric": metric, "forecaster": name}
            yield about | forecaster(cell.unbagged, metric)
