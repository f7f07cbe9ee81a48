"""The experiments beyond the replication: one module each, found by its name.

A chapter's module has:

DATASETS                  those that the book shows it for
KINDS                     optional: the keys of `KINDS` that it takes; by default, images
plans(study)              what to train: a list of `Plan`
tables(study, plans)      the rows of its tables, by name, once those plans are trained
follow_up(study, rows)    optional: plans that depend on those rows; `tables` then adds theirs
"""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import pandas as pd

from bootlib.results import manifests
from bootlib.results.results import Results
from bootlib.results.tables import Rows
from bootlib.study import doubts
from bootlib.study.plan import Plan
from bootlib.study.study import Study
from bootlib.support import inputs
from bootlib.support.messages import BootlibError, warn

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))
KINDS = {"images": "classify images", "tables": "predict a number from a table"}
CHOICES = ("paper", *NAMES)  # `paper` is the replication, which a study runs by itself


def module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


def _for(study: Study, name: str) -> ModuleType:
    chapter = module(name)
    data = study.data
    fits = {
        "images": data.classes and not data.is_table,
        "tables": data.is_table and not data.classes,
    }
    kinds = getattr(chapter, "KINDS", ("images",))
    if study.model.searches and "tables" in kinds:
        raise BootlibError(f"The chapter {name} varies a fixed recipe. Give the model mlp-64-64.")
    if not any(fits[kind] for kind in kinds) or not study.recipe.has_steps:
        wanted = " or ".join(KINDS[each] for each in kinds)
        raise BootlibError(f"The chapter {name} is for networks that {wanted}.")
    return chapter


def varied(plan: Plan, setting: Mapping[str, Any], **recipe: Any) -> Plan:
    """The plan with these fields of its recipe changed, and these columns added to its setting."""
    return replace(plan, recipe=replace(plan.recipe, **recipe), setting={**plan.setting, **setting})


def _stages(study: Study, chapter: ModuleType) -> Iterator[list[Plan]]:
    """Its plans and then any follow-up, which can be asked for only once those are trained."""
    first = chapter.plans(study)
    yield first
    later = hasattr(chapter, "follow_up") and chapter.follow_up(study, chapter.tables(study, first))
    if later:
        yield later


def plans(study: Study, name: str) -> list[Plan]:
    """All that can be planned now. A follow-up is known only once the rest is trained."""
    name = inputs.choice("chapter", name, CHOICES)
    if name == "paper":
        return study.plans()
    chapter = _for(study, name)
    first = chapter.plans(study)
    if not hasattr(chapter, "follow_up") or any(plan.missing() for plan in first):
        return first
    return first + chapter.follow_up(study, chapter.tables(study, first))


def is_in(held: Results, name: str) -> bool:
    """Whether these results have the chapter's tables. Each chapter has one of its own name."""
    return inputs.choice("chapter", name, CHOICES) in held.tables


def train(study: Study, name: str) -> int:
    """Train the chapter, follow-up included, and return the number of members trained."""
    name = inputs.choice("chapter", name, CHOICES)
    if name == "paper":
        return study.train()
    return sum(map(study.train_plans, _stages(study, _for(study, name))))


def results(study: Study, name: str, train: bool = False) -> Results:
    """The chapter's tables. With `train`, what the store lacks is trained first."""
    name = inputs.choice("chapter", name, CHOICES)
    if name == "paper":
        return study.run() if train else study.results()
    inputs.count("members", study.members, least=3)
    chapter = _for(study, name)

    rows: Rows = {}
    records = []
    with study.naming_the_command(name):
        for stage in _stages(study, chapter):
            if train:
                study.train_plans(stage)
            for table, more in chapter.tables(study, stage).items():
                rows.setdefault(table, []).extend(more)
            records += [record for plan in stage for record in plan.records()]

    for warning in doubts.about_precision(records):
        warn(warning)
    manifest = study.manifest()
    provenance = manifests.provenance(records)
    provenance["command"] = study.command("export", name)
    manifest["tables"] = dict.fromkeys(rows, provenance)
    return Results(manifest, {table: pd.DataFrame(each) for table, each in rows.items()})
