"""What is written beside a study's tables: how they were made."""

from collections.abc import Iterable
from typing import Any, TypedDict

from bootlib.members import Record

FORMAT = 1


class Provenance(TypedDict, total=False):
    """How some tables' members were trained. Each list holds every value that occurs."""

    commit: list[str]
    versions: list[dict[str, Any]]
    device: list[str]
    threads: list[int]
    precision: list[str]
    compute_seconds: int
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
    members: int
    seed: int
    warnings: list[str]
    missing_arms: list[str]  # those of the study that were not finished at the export
    tables: dict[str, Provenance]
    checksums: dict[str, str]  # of each table's text


def provenance(records: list[Record], command: str) -> Provenance:
    return Provenance(
        commit=_distinct(record["commit"] for record in records),
        versions=_distinct(record["versions"] for record in records),
        device=_distinct(record["device"] for record in records),
        threads=_distinct(record["threads"] for record in records),
        precision=_distinct(record["precision"] for record in records),
        compute_seconds=round(sum(record["seconds"] for record in records)),
        command=command,
    )


def identity(manifest: Manifest) -> tuple[object, ...]:
    """Tables that share a folder must agree on this."""
    return manifest["recipe"], manifest["fingerprint"], manifest["members"], manifest["seed"]


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({str(value): value for value in values}.values())
