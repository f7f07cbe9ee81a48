"""Reasons to doubt a study's results, each with its remedy."""

from collections.abc import Iterator

import numpy as np

from bootlib.data.dataset import Dataset
from bootlib.results import scoring
from bootlib.results.manifests import Record
from bootlib.results.wording import digits_for, number

FEW_STEPS = 50  # below this, even BatchNorm's running statistics have not settled


def about_steps(steps: int) -> Iterator[str]:
    if 0 < steps < FEW_STEPS:
        yield f"{steps} steps leave a member undertrained. Raise epochs, or lower batch_size."


def about_precision(records: list[Record], asked: str = "auto") -> Iterator[str]:
    """The default precision depends on the device, and a key names neither."""
    precisions = sorted({record["precision"] for record in records if record["steps"]})
    if asked == "fp32" and precisions in (["bfloat16"], ["float16"]):
        yield f"These members trained in {precisions[0]}, on a GPU. For fp32, use another store."
    if len(precisions) > 1:
        yield (
            f"These members mix precisions: {' and '.join(precisions)}. For one precision, train "
            "them on one kind of device, or all with precision bf16."
        )


def about_the_deep_ensemble(predictions: np.ndarray, data: Dataset) -> Iterator[str]:
    y = data.test.y
    scores = scoring.scores(predictions, y)
    if not data.classes:
        guess = np.sqrt(np.square(y - data.train.y.mean()).mean())
        if scores["rmse"] > 0.98 * guess:
            digits = digits_for(guess) + 1
            yield (
                f"Without bagging the RMSE is {number(scores['rmse'], digits)}, and always "
                f"guessing the mean gives {number(guess, digits)}: that ensemble has learnt little."
            )
        return
    guess = (y == np.bincount(data.train.y).argmax()).mean()
    if scores["accuracy"] < min(guess + 0.02, 1):
        yield (
            f"Without bagging the ensemble scores {scores['accuracy']:.1%}, "
            f"and always guessing one class scores {guess:.1%}."
        )
    if impossible := (predictions.mean(0)[np.arange(len(y)), y] == 0).sum():
        yield (
            f"Without bagging, the true class has probability 0 in {impossible:,} test "
            f"{data.noun}s. Each counts as 708 nats, so go by the Brier score and not by NLL."
        )
