"""Cross-validation. The members with one index, one in each fold, count as a single member.

Its predictions are theirs, each on its own test rows. Such members are as independent of each other
as ordinary ones, so the tables of one split apply, with `intervals.across_folds`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from bootlib.data.dataset import Dataset, Split
from bootlib.members import Arm
from bootlib.results.manifests import Record
from bootlib.study.plan import Plan

COUNTS = ("n", "unique", "draws", "steps")
FITS = ("own_accuracy", "own_rmse")


def data(folds: Sequence[Dataset]) -> Dataset:
    """The first fold's training rows, which stand for any fold's, and the test rows of all."""
    if len(folds) == 1:
        return folds[0]
    numbers = np.arange(len(folds)).repeat([len(fold.test) for fold in folds])
    tested = replace(Split.joined(fold.test for fold in folds), folds=numbers)
    return replace(folds[0], test=tested)


def doubts(folds: Sequence[Dataset]) -> Iterator[str]:
    """Of all the test rows together, and then each other kind for the first fold that has it."""
    if len(folds) == 1:
        yield from folds[0].doubts()
        return
    yield from data(folds).doubts_about_testing()
    said = set()
    for number, fold in enumerate(folds, start=1):
        for doubt in fold.doubts_about_training():
            kind = re.sub(r"\d[\d,]*", "", doubt).partition(":")[0]
            if kind not in said:
                yield f"In fold {number}: {doubt}"
            said.add(kind)


def predictions(plans: Sequence[Plan], arm: Arm, split: str) -> np.ndarray:
    return np.concatenate([plan.predictions(arm, split) for plan in plans], axis=1)


def records(plans: Sequence[Plan], arm: Arm) -> list[Record]:
    """Counts and fits are means over the folds. The seconds add up, and the keys are listed."""
    if len(plans) == 1:
        return plans[0].records(arm)
    return [_pooled(each) for each in zip(*(plan.records(arm) for plan in plans), strict=True)]


def _pooled(in_each_fold: Sequence[Any]) -> Record:
    pooled = in_each_fold[0].copy()
    pooled["key"] = " ".join(record["key"] for record in in_each_fold)
    pooled["seconds"] = sum(record["seconds"] for record in in_each_fold)
    for name in COUNTS:
        pooled[name] = round(fmean(record[name] for record in in_each_fold))
    for name in pooled.keys() & FITS:
        pooled[name] = fmean(record[name] for record in in_each_fold)
    return pooled
