"""The second part's chapters: which arms each needs, and its tables. They use the replication's pipeline."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootlib import claims, inputs, launch, metrics, shift, sources, temperature
from bootlib.intervals import Estimate, Terms, pool, size_curve
from bootlib.members import CLASSIC, DEEP, FRACTIONS, Arm
from bootlib.out_of_bag import OutOfBag
from bootlib.results import Results
from bootlib.study import Study
from bootlib.tables import Rows, main_terms

Estimates = dict[Arm, dict[str, Estimate]]
BOOTSTRAPS = [Arm("bootstrap", fraction, "steps") for fraction in FRACTIONS]
PAIR = [DEEP, CLASSIC]
WEIGHTED, THINNED = Arm("bayesian"), Arm("subsample", budget="steps")
SHARED = [replace(arm, shared_init=True) for arm in PAIR]
ARMS = {
    "mechanism": [DEEP, WEIGHTED, THINNED, CLASSIC],
    "diversity": [DEEP, *BOOTSTRAPS, *SHARED],
    "shift": PAIR,
    "temperature": [DEEP, *BOOTSTRAPS],
    "out_of_bag": BOOTSTRAPS,
    "regimes": [],  # on other data: see _cells
}
CHOICES = ("paper", *ARMS)
SHARES, NOISES = (1 / 16, 1 / 4, 1), (0.0, 0.2, 0.4)  # the map of regimes


def plan(study: Study, chapter: str) -> Iterator[tuple[Study, list[Arm]]]:
    """What the chapter trains. The seeds that confirm a win come last, once the map shows one."""
    study, chapter = _open(study, chapter)
    if arms := ARMS.get(chapter, study.arms()):
        yield study, arms
    if chapter == "out_of_bag":
        yield _random_labels(study), [CLASSIC]
    if chapter == "regimes":
        cells = _cells(study)
        yield from ((cell, PAIR) for cell in cells.values())
        if not any(cell.missing(*PAIR) for cell in cells.values()):
            yield from ((cell, PAIR) for cell in _fresh_cells(study, _map(cells)).values())


def results(study: Study, chapter: str, train: bool = False) -> Results:
    """The chapter's tables. With `train`, what the store lacks is trained first."""
    study, chapter = _open(study, chapter)
    inputs.count("members", study.members, least=1 if chapter == "paper" else 3)
    records = []
    for part, arms in plan(study, chapter):
        if train:
            part.train(*arms)
        if chapter == "paper":
            return part.results()
        records += [stored.record for arm in arms for stored in part.stored(arm)]
    return study.package({name: pd.DataFrame(rows) for name, rows in TABLES[chapter](study).items()}, records)


def _open(study: Study, chapter: str) -> tuple[Study, str]:
    """The chapter's one spelling, and the study with it in the commands that it prints."""
    chapter = inputs.choice("chapter", chapter, CHOICES)
    return study if chapter == "paper" else study.but(options=study.options | {"chapter": chapter}), chapter


def _estimates(
    arm: object, probs: np.ndarray, labels: np.ndarray, terms: Terms = main_terms, size: int = 0
) -> dict[str, Estimate]:
    """Each metric at one size; by default, of the whole ensemble."""
    curve = size_curve(arm, probs, labels, terms, [size or len(probs)])
    return {name: estimate for (_, name), estimate in curve.items()}


def _rows(estimates: Estimates, **setting: Any) -> Rows:
    """Each arm's values (`against` is nothing), and its differences from the deep ensemble's."""
    rows = []
    for arm, named in estimates.items():
        for name, estimate in named.items():
            row = vars(arm) | setting | {"metric": name}
            rows.append(row | {"against": "nothing"} | estimate.summary())
            if DEEP in estimates and arm != DEEP:
                rows.append(row | {"against": "deep"} | (estimate - estimates[DEEP][name]).summary())
    return rows


def _tested(study: Study, arms: Iterable[Arm], terms: Terms = main_terms) -> Estimates:
    return {arm: _estimates(arm, study.predictions(arm)[0], study.data.test.y, terms) for arm in arms}


def _mechanism(study: Study) -> dict[str, Rows]:
    estimates = _tested(study, ARMS["mechanism"])
    weighted, thinned, both = (estimates[arm]["accuracy"] for arm in (WEIGHTED, THINNED, CLASSIC))
    contrasts = {
        THINNED: {"accuracy_over_weights": thinned - weighted},
        CLASSIC: {"accuracy_over_missing": both - thinned},
    }
    return {"mechanism": _rows(estimates) + _rows(contrasts)}


def decompose(arm: object, probs: np.ndarray, labels: np.ndarray) -> dict[str, Estimate]:
    """The ensemble's Brier score is exactly its members' mean minus their diversity."""
    ensemble, member = _estimates(arm, probs, labels), _estimates(arm, probs, labels, size=1)
    votes = np.eye(probs.shape[2])[probs.argmax(2)]  # two votes that differ average to 0.5
    pairs = _estimates(arm, votes, labels, lambda mean, _: {"disagreement": 1.0 * (mean.max(1) < 1)}, size=2)
    parts = {"member_brier": member["brier"], "diversity": member["brier"] - ensemble["brier"]}
    return {"accuracy": ensemble["accuracy"], "brier": ensemble["brier"]} | parts | pairs


def _diversity(study: Study) -> dict[str, Rows]:
    learners: dict[str, tuple[list[Arm], Callable[[Arm], np.ndarray]]] = {
        "network": (ARMS["diversity"], lambda arm: study.predictions(arm)[0]),
        "tree": ([DEEP, *BOOTSTRAPS], partial(_trees, study, random=False)),
        "random tree": ([DEEP, *BOOTSTRAPS], partial(_trees, study, random=True)),
    }
    rows = []
    for learner, (arms, predict) in learners.items():
        rows += _rows({arm: decompose(arm, predict(arm), study.data.test.y) for arm in arms}, learner=learner)
    return {"diversity": rows}


def _trees(study: Study, arm: Arm, random: bool) -> np.ndarray:
    """Unpruned trees on the networks' own samples. A random tree tries √features at each split."""
    from joblib import Parallel, delayed
    from sklearn.tree import DecisionTreeClassifier

    def features(images: np.ndarray) -> np.ndarray:  # every other pixel, since a tree's time grows with them
        return images[:, ::2, ::2].reshape(len(images), -1)

    data, members = study.data, study.members_of(arm)
    # scikit-learn breaks ties at random, so trees without randomness of their own share one seed.
    trees = [
        DecisionTreeClassifier(max_features="sqrt" if random else None, random_state=random * m.stream("init") % 2**32)
        for m in members
    ]
    fits = (
        delayed(tree.fit)(features(data.train.x), data.train.y, m.sample().counts(m.n))
        for tree, m in zip(trees, members, strict=True)
    )
    return np.array([tree.predict_proba(features(data.test.x)) for tree in Parallel(-1, prefer="threads")(fits)])


def _shift(study: Study) -> dict[str, Rows]:
    from bootlib.train import Trainer, load_weights

    trainer, test = Trainer(study.data, study.recipe, study.hardware.device), study.data.test
    networks = {arm: [load_weights(trainer.model(0), stored.arrays) for stored in study.stored(arm)] for arm in PAIR}

    def predict(arm: Arm, images: np.ndarray) -> np.ndarray:
        return metrics.softmax([trainer.predict(network, images) for network in networks[arm]])

    clean = _tested(study, PAIR)
    made = {"shift": _rows(clean, corruption="none", severity=0)}
    for severity in shift.SEVERITIES:
        launch.say(f"Predicting under corruptions of severity {severity} of {shift.SEVERITIES[-1]}.")
        found = []
        for name in shift.CORRUPTIONS:
            images = shift.corrupt(test.x, name, severity)
            found.append({arm: _estimates(arm, predict(arm, images), test.y) for arm in PAIR})
            made["shift"] += _rows(found[-1], corruption=name, severity=severity)
        means = {arm: {name: Estimate.mean([each[arm][name] for each in found]) for name in clean[arm]} for arm in PAIR}
        made["shift"] += _rows(means, corruption="mean", severity=severity)
    if other := shift.STRANGERS.get(study.data.name):
        strangers = sources.load(other, study.options.get("size")).test.head(len(test)).x
        strange = np.arange(len(test) + len(strangers)) >= len(test)
        both = {arm: np.concatenate([study.predictions(arm)[0], predict(arm, strangers)], 1) for arm in PAIR}
        detection = {
            arm: _estimates(arm, shift.with_entropy(p), strange, shift.detection_terms) for arm, p in both.items()
        }
        made["ood"] = _rows(detection, strangers=other)
    return made


def _calibrated_terms(probs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    return main_terms(temperature.cross_fit(probs, labels), labels)


def _temperature(study: Study) -> dict[str, Rows]:
    arms, labels = ARMS["temperature"], study.data.test.y
    after = _tested(study, arms, _calibrated_terms)
    rows = _rows(_tested(study, arms), stage="before") + _rows(after, stage="after")
    deep = size_curve(DEEP, study.predictions(DEEP)[0], labels, _calibrated_terms)
    for arm in BOOTSTRAPS:
        row = vars(arm) | {"stage": "after", "metric": "worth", "against": "nothing"}
        rows.append(row | worth([after[arm]["nll"] - deep[size, "nll"] for size in range(1, study.members + 1)]))
    return {"temperature": rows}


def worth(excess: list[Estimate]) -> dict[str, float]:
    """The size at which an arm's NLL above the deep ensemble's, given from size 1 up, crosses zero."""
    gaps, sizes = pd.DataFrame([estimate.summary() for estimate in excess]).cummax(), np.arange(len(excess)) + 1
    ends = {"value": gaps.value, "low": gaps.high, "high": gaps.low}  # the most excess is the least worth
    return {end: float(np.interp(0, gap, sizes)) for end, gap in ends.items()}


def _random_labels(study: Study) -> Study:
    chance = 1 / len(study.data.classes)
    return study.but(data=study.data.subset(len(study.data.train) // 4).with_label_noise(1 - chance, study.seed))


def _out_of_bag(study: Study) -> dict[str, Rows]:
    rows = _rows({arm: _bag_estimates(study, arm) for arm in BOOTSTRAPS}, labels="real")
    control = _bag_estimates(_random_labels(study), CLASSIC)
    rows += _rows({CLASSIC: {name: control[name] for name in ("coverage", "accuracy_raw")}}, labels="random")
    return {"out_of_bag": rows}


def _bag_estimates(study: Study, arm: Arm) -> dict[str, Estimate]:
    """These intervals are over points alone: the question is about the very members that were trained."""
    counts = np.array([stored.arrays["sample.counts"] for stored in study.stored(arm)])
    bag = OutOfBag.of(study.predictions(arm, "train")[0], counts, study.data.train.y)
    probs, labels = study.predictions(arm)[0], study.data.test.y
    ensemble, covered = probs.mean(0), Estimate(*pool(1.0 * (counts == 0).any(0)))
    if not covered.value:
        return {"coverage": covered}
    # The same votes on the test points show the estimator's own bias, free of any gap between the two sets.
    mimic = OutOfBag(probs, bag.unseen[:, np.arange(len(labels)) % len(bag.labels)], labels)
    tested = {name: Estimate(*pool(terms)) for name, terms in main_terms(ensemble, labels).items()}
    best = Estimate(*pool(_calibrated_terms(ensemble, labels)["nll"]))
    found = {"coverage": covered, "voters": Estimate(*pool(1.0 * bag.voters)), "accuracy_test": tested["accuracy"]}
    found |= {"nll_excess_unscaled": tested["nll"] - best}
    for name, adjusted in (("raw", False), ("adjusted", True)):
        # With about one voter a point there is nothing to extrapolate from.
        if not adjusted or bag.voters.mean() >= 1.5:
            found[f"accuracy_{name}"] = Estimate(*pool(bag.accuracy_terms(adjusted)))
            found[f"error_{name}"] = found[f"accuracy_{name}"].minus_independent(tested["accuracy"])
            found[f"bias_{name}"] = Estimate(*pool(mimic.accuracy_terms(adjusted))) - tested["accuracy"]
            scaled = temperature.scale(ensemble, bag.temperature(adjusted))
            found[f"nll_excess_{name}"] = Estimate(*pool(metrics.nll_terms(scaled, labels))) - best
    return found


def _cells(study: Study) -> dict[tuple[int, float], Study]:
    """Smaller and noisier training sets, each with the steps of the full one."""
    cells, n = {}, len(study.data.train)
    for size in (max(round(share * n), len(study.data.classes)) for share in SHARES):
        recipe = replace(study.recipe, epochs=study.recipe.epochs * n / size)
        for noise in NOISES:
            data = study.data.subset(size).with_label_noise(noise, study.seed)
            cells[size, noise] = study.but(data=data, recipe=recipe)
    return cells


def _map(cells: dict[tuple[int, float], Study], run: str = "first") -> Rows:
    return [
        row
        for (size, noise), cell in cells.items()
        for row in _rows(_tested(cell, PAIR), train_size=size, noise=noise, run=run)
    ]


def _fresh_cells(study: Study, rows: Rows) -> dict[tuple[int, float], Study]:
    """The cells that the bootstrap won on accuracy, with new members and new label noise."""
    cells, table = _cells(study.but(seed=study.seed + 1)), pd.DataFrame(rows)
    gains = claims.simultaneous(table[(table.metric == "accuracy") & (table.against == "deep")])
    return {(row.train_size, row.noise): cells[row.train_size, row.noise] for row in gains[gains.low > 0].itertuples()}


def _regimes(study: Study) -> dict[str, Rows]:
    first = _map(_cells(study))
    return {"regimes": first + _map(_fresh_cells(study, first), "fresh")}


TABLES = {
    "mechanism": _mechanism,
    "diversity": _diversity,
    "shift": _shift,
    "temperature": _temperature,
    "out_of_bag": _out_of_bag,
    "regimes": _regimes,
}
