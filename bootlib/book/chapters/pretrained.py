"""Should a pretrained model be bagged?

The design was fixed before any test image was scored. Pilots chose its sizes and the range of each
search, from unbagged models on held-out training images.

A linear and an MLP head train on each frozen backbone, at each size and share of wrong labels, on
disjoint training sets. The first backbone is also fine-tuned, on the first set at its smallest.
A fifth of each set is held out, wrong labels included, and no model trains on it. Both arms train
with every option of one search, and give these ensembles:

default               the first option
tuned                 the option whose ensemble has the least NLL on the held-out rows
tuned_for_accuracy    as a check, the one with the most accuracy there
mixed                 unbagged only: its members take the options in turn, so nothing is chosen

The main result is the tuned bootstrap's test accuracy minus the tuned deep ensemble's. For each
head and share of wrong labels, it is averaged over the backbones and sizes.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bootlib.book import over_sets
from bootlib.book.chapters import varied
from bootlib.data.dataset import Dataset
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.own.tables.backbones import Backbone
from bootlib.results import compare, metric_terms
from bootlib.results.intervals import Estimate
from bootlib.results.tables import Row, Rows
from bootlib.study import settings
from bootlib.study.plan import Plan
from bootlib.study.study import Study
from bootlib.support.messages import BootlibError

DATASETS = ("cifar10", "cifar100")
NOT_FINE_TUNED = ("cifar100",)  # it would have four images a class
NOISES = (0.0, 0.2)  # shares of wrong labels
HELD_OUT_SHARE = 0.2
FINE_TUNED = "fine-tuned"
CELL = ("learner", "noise", "backbone", "train_size")
# The stages at which the bootstrap meets each unbagged ensemble.
RIVALS = {
    "default": ("default", "tuned", "mixed"),
    "tuned": ("tuned", "mixed"),
    "tuned_for_accuracy": ("tuned_for_accuracy",),
}


class Design(NamedTuple):
    """The first option of each search is the default."""

    backbones: dict[str, int]  # timm's name, and the side of an image in pixels
    set_sizes: tuple[int, ...]  # with the held-out rows
    sets: int
    test_size: int
    linear: tuple[float, ...]  # scikit-learn's C
    mlp: tuple[tuple[int, float], ...]  # epochs and weight decay
    fine_tuning: tuple[float, ...]  # epochs
    fine_tuning_side: int
    fine_tuning_members: int  # at most
    fine_tuning_test_size: int


FULL = Design(
    backbones={"resnet18.a1_in1k": 128, "vit_small_patch14_dinov2.lvd142m": 98},
    set_sizes=(500, 2000),
    sets=4,
    test_size=2000,
    linear=(1.0, 0.1, 0.03, 0.01, 0.003),
    mlp=((20, 0.0), (5, 0.0), (20, 0.01), (20, 0.03), (20, 0.1)),
    fine_tuning=(5, 2.5),
    fine_tuning_side=96,
    fine_tuning_members=5,
    fine_tuning_test_size=1000,
)
SMOKE = Design(
    backbones={"test_resnet": 32},
    set_sizes=(125,),
    sets=2,
    test_size=100,
    linear=(1.0, 0.01),
    mlp=((4, 0.0), (2, 0.03)),
    fine_tuning=(1, 0.5),
    fine_tuning_side=32,
    fine_tuning_members=3,
    fine_tuning_test_size=100,
)

Ensemble = tuple[Arm, str]  # an arm at a stage
Predictions = dict[Ensemble, np.ndarray]  # [members, test examples, classes]
# By metric: terms [sets, test examples] or, from a single set, an estimate over its members.
Scores = dict[str, Any]


def plans(study: Study) -> list[Plan]:
    design = SMOKE if study.is_smoke else FULL
    if study.data.name in NOT_FINE_TUNED:
        return list(_heads(study, design))
    return [*_heads(study, design), *_fine_tuning(study, design)]


def _heads(study: Study, design: Design) -> Iterator[Plan]:
    folder, device = study.store.root / "embeddings", study.hardware.device
    for name, side in design.backbones.items():
        backbone = Backbone(name, folder, device, side, pretrained=not study.is_smoke)
        sets = [backbone.table(images) for images in _sets(study, design, design.test_size)]
        start = replace(study.plan(DEEP, CLASSIC), data=sets[0], recipe=settings.TABLE)
        options = [*_linear(start, design), *_mlp(start, design)]
        for number, size, noise in itertools.product(range(len(sets)), design.set_sizes, NOISES):
            yield from _searched(options, name, sets[number], number, size, noise)


def _linear(start: Plan, design: Design) -> Iterator[Plan]:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    for c in design.linear:
        steps = StandardScaler(), LogisticRegression(C=c, max_iter=1000)
        plan = start.with_model(make_pipeline(FunctionTransformer(np.float32), *steps))
        plan = replace(plan, setting={"learner": "linear", "option": f"C {c:g}"})
        yield replace(plan, arms=(DEEP,), members=1)  # unbagged, every member would be the same
        yield replace(plan, arms=(CLASSIC,))


def _mlp(start: Plan, design: Design) -> Iterator[Plan]:
    for epochs, weight_decay in design.mlp:
        plan = start.with_model(
            "mlp-128", lr=0.003, batch_size=64, epochs=epochs, weight_decay=weight_decay
        )
        option = f"{epochs} epochs, weight decay {weight_decay:g}"
        yield replace(plan, setting={"learner": "mlp", "option": option})


def _fine_tuning(study: Study, design: Design) -> Iterator[Plan]:
    name = next(iter(design.backbones))
    images = _sets(study, design, design.fine_tuning_test_size)[0]
    members = min(study.members, design.fine_tuning_members)
    network = partial(_network, name, design.fine_tuning_side, not study.is_smoke)
    start = replace(study.plan(DEEP, CLASSIC), data=images, members=members)
    start = start.with_model(network, optimizer="adamw", lr=0.004, batch_size=32, weight_decay=0.01)
    options = [
        varied(start, {"learner": FINE_TUNED, "option": f"{epochs:g} epochs"}, epochs=epochs)
        for epochs in design.fine_tuning
    ]
    for noise in NOISES:
        yield from _searched(options, name, images, 0, min(design.set_sizes), noise)


def _network(name: str, side: int, pretrained: bool, num_classes: int) -> Any:
    import timm
    import torch

    network = timm.create_model(name, pretrained, num_classes=num_classes)
    enlarged = torch.nn.Sequential(torch.nn.Upsample(side, mode="bilinear"), network)
    return enlarged.to(memory_format=torch.channels_last)


def _sets(study: Study, design: Design, test_size: int) -> list[Dataset]:
    size = max(design.set_sizes)
    sets = replace(study.whole, test=study.data.test.head(test_size)).disjoint(size, design.sets)
    if len(sets) < design.sets:
        raise BootlibError(f"This chapter needs {design.sets * size:,} training images.")
    return sets


def _searched(
    options: list[Plan], backbone: str, data: Dataset, number: int, size: int, noise: float
) -> Iterator[Plan]:
    """Each option on `size` images of the set with this number, some of them held out."""
    seed = 1000 * options[0].seed + number
    noisy = data.subset(size).with_label_noise(noise, seed)
    data = noisy.subset(None, validation=round(HELD_OUT_SHARE * size))
    cell = {"backbone": backbone, "train_size": len(data.train), "noise": noise, "set": number}
    for plan in options:
        yield replace(plan, data=data, seed=seed, setting={**plan.setting, **cell})


def tables(study: Study, plans: list[Plan]) -> Rows:
    """`pretrained` has each cell's ensembles, alone and against their rivals.

    `pretrained_means` has the same for each learner and noise, averaged over backbones and sizes.
    `pretrained_search` has every option's scores on the held-out rows.
    """
    cells: dict[tuple[Any, ...], dict[int, list[Plan]]] = defaultdict(lambda: defaultdict(list))
    for plan in plans:
        cells[tuple(plan.setting[name] for name in CELL)][plan.setting["set"]].append(plan)

    rows: Rows = {"pretrained": [], "pretrained_means": [], "pretrained_search": []}
    alike = defaultdict(list)
    for cell, sets in cells.items():
        about = dict(zip(CELL, cell, strict=True))
        ensembles, searches = zip(*map(_search, sets.values()), strict=True)
        scores = _scores(ensembles, sets[0][0].data.test.y)
        rows["pretrained"] += _rows(scores, about)
        rows["pretrained_search"] += [row for search in searches for row in search]
        alike[about["learner"], about["noise"]].append(scores)
    for (learner, noise), each in alike.items():
        rows["pretrained_means"] += _rows(_mean(each), {"learner": learner, "noise": noise})
    return rows


def _search(plans: list[Plan]) -> tuple[Predictions, list[Row]]:
    """One training set's test predictions, and its search's rows. No test image makes a choice."""
    ensembles, rows = {}, []
    for arm in (DEEP, CLASSIC):
        options = [plan for plan in plans if arm in plan.arms]
        held_out = [_held_out(plan, arm) for plan in options]
        chosen = {
            "default": 0,
            "tuned": int(np.argmin([each["nll"] for each in held_out])),
            "tuned_for_accuracy": int(np.argmax([each["accuracy"] for each in held_out])),
        }
        for stage, position in chosen.items():
            ensembles[arm, stage] = options[position].predictions(arm)
        for position, (plan, scores) in enumerate(zip(options, held_out, strict=True)):
            is_chosen = position == chosen["tuned"]
            rows.append(arm.to_dict() | {**plan.setting} | scores | {"chosen": is_chosen})
    ensembles[DEEP, "mixed"] = _mixed([plan for plan in plans if DEEP in plan.arms])
    return ensembles, rows


def _held_out(plan: Plan, arm: Arm) -> dict[str, float]:
    terms = _terms(plan.predictions(arm, "validation").mean(0), plan.data.validation.y)
    return {metric: float(each.mean()) for metric, each in terms.items()}


def _mixed(options: list[Plan]) -> np.ndarray:
    """As many members as any other ensemble, but at least one for each option."""
    each = [plan.predictions(DEEP) for plan in options]
    members = options[0].members
    turns = range(max(members, len(options)))
    return np.array([each[turn % len(options)][turn % members] for turn in turns])


def _terms(probs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    terms = metric_terms.main_terms(probs, labels)
    return {metric: terms[metric] for metric in ("accuracy", "nll", "brier")}


def _scores(sets: Sequence[Predictions], labels: np.ndarray) -> dict[Ensemble, Scores]:
    if len(sets) == 1:
        return {key: compare.estimates(key, own, labels, _terms) for key, own in sets[0].items()}
    scores = {}
    for key in sets[0]:
        terms = [_terms(ensembles[key].mean(0), labels) for ensembles in sets]
        scores[key] = {metric: np.array([each[metric] for each in terms]) for metric in terms[0]}
    return scores


def _mean(cells: list[dict[Ensemble, Scores]]) -> dict[Ensemble, Scores]:
    """Within each set and test image, since the cells share those."""
    if len(cells) == 1:
        return cells[0]
    return {
        key: {metric: np.mean([cell[key][metric] for cell in cells], 0) for metric in scores}
        for key, scores in cells[0].items()
    }


def _rows(scores: dict[Ensemble, Scores], about: Row) -> Iterator[Row]:
    for (arm, stage), own in scores.items():
        for metric, score in own.items():
            values = {"nothing": score}
            for rival in RIVALS[stage] if arm == CLASSIC else ():
                values[f"{rival}_deep"] = score - scores[DEEP, rival][metric]
            for against, value in values.items():
                named = {"stage": stage, "metric": metric, "against": against}
                yield arm.to_dict() | about | named | _summary(value)


def _summary(value: Estimate | np.ndarray) -> dict[str, float]:
    return value.summary() if isinstance(value, Estimate) else over_sets.mean_of_terms(value)
