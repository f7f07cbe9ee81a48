"""What is written beside a study's tables: how they were made."""

from collections.abc import Iterable, Sequence
from typing import Any, NotRequired, TypedDict

FORMAT = 1


class Record(TypedDict):
    """What the store keeps about a trained member, beside its arrays."""

    key: str
    recipe: dict[str, Any]
    data: str
    dataset: str
    n: int
    arm: dict[str, Any]
    seed: int
    index: int
    unique: int
    draws: int
    steps: int
    own_accuracy: NotRequired[float]  # on the points that it drew, each counted once
    own_rmse: NotRequired[float]
    seconds: float
    precision: str
    device: str
    threads: int
    commit: str
    versions: dict[str, Any]
    run: NotRequired[str]  # the same for members that were trained together


class Provenance(TypedDict, total=False):
    """How some tables' members were trained. Each list holds every value that occurs."""

    commit: list[str]
    versions: list[dict[str, Any]]
    device: list[str]
    threads: list[int]
    precision: list[str]
    compute_seconds: int
    options: list[dict[str, Any]]  # of one arm: what each member changes in the recipe
    command: str  # the one that exports the tables


class Manifest(Provenance, total=False):
    """The replication's provenance stands at the top; a chapter's stands with its tables."""

    format: int
    dataset: str
    scale: str
    recipe: dict[str, Any]
    fingerprint: str
    train_images: int
    available_train_images: int
    test_images: int
    classes: int
    task: str
    target: str
    examples: str  # what one is called: image or row. The counts above say images for either
    note: str
    baseline: str  # only for predictions that were made elsewhere: the first ensemble's name
    members: int
    seed: int
    folds: int  # absent for one split
    auc: str  # how two classes are ranked, with folds. Tables without it ranked across them
    can_fold: bool
    facts: dict[str, Any]  # what a report says of the classes, the learner and guessing
    warnings: list[str]
    arms: dict[str, Provenance]  # how each was trained, by its name
    blocks: str  # a checksum of how the test examples were pooled
    missing_arms: list[str]  # those of the study that were not finished at the export
    tables: dict[str, Provenance]
    checksums: dict[str, str]  # of each table's text
    summaries: dict[str, str]  # the checksum of each arm's, by its name


def provenance(records: list[Record]) -> Provenance:
    return Provenance(
        commit=_distinct(record["commit"] for record in records),
        versions=_distinct(record["versions"] for record in records),
        device=_distinct(record["device"] for record in records),
        threads=_distinct(record["threads"] for record in records),
        precision=_distinct(record["precision"] for record in records),
        compute_seconds=round(sum(record["seconds"] for record in records)),
    )


def merged(parts: Sequence[Provenance]) -> Provenance:
    return Provenance(
        commit=_distinct(value for part in parts for value in part["commit"]),
        versions=_distinct(value for part in parts for value in part["versions"]),
        device=_distinct(value for part in parts for value in part["device"]),
        threads=_distinct(value for part in parts for value in part["threads"]),
        precision=_distinct(value for part in parts for value in part["precision"]),
        compute_seconds=sum(part["compute_seconds"] for part in parts),
    )


def difference(held: Manifest, new: Manifest) -> str:
    """In words, what makes the first another study than the second. Empty if it is the same."""
    if held["fingerprint"] != new["fingerprint"]:
        return f"it has other data ({held['dataset']}, fingerprint {held['fingerprint']})"
    before, now = _settings(held), _settings(new)
    for name in now | before:
        theirs, ours = (each.get(name, "the default") for each in (before, now))
        if theirs != ours:
            return f"its {name} is {theirs}, not {ours}"
    return ""


def other_training(held: Provenance, new: Provenance) -> str:
    """In words, how the first's members were trained otherwise, though by the same recipe."""
    if "precision" not in held or "precision" not in new:
        return ""
    if set(held["precision"]) != set(new["precision"]):
        return f"its precision is {' and '.join(held['precision'])}"
    if _trainers(held) != _trainers(new):
        return "it comes from another version of the training loop"
    return ""


def _trainers(provenance: Provenance) -> set[int]:
    return {versions["trainer"] for versions in provenance["versions"]}


def _settings(manifest: Manifest) -> dict[str, Any]:
    """With the data, tables that share a folder must agree on these."""
    return manifest["recipe"] | {
        "number of members": manifest["members"],
        "seed": manifest["seed"],
        "number of folds": manifest.get("folds", 1),
    }


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({str(value): value for value in values}.values())
