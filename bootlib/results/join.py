"""Add arms to a study's tables. Summaries give their differences from the arms already there."""

from collections.abc import Callable, Iterable
from dataclasses import astuple

import pandas as pd

from bootlib.members import Arm, paper_arms
from bootlib.results import folder as disk
from bootlib.results import manifests, tables
from bootlib.results.results import Results
from bootlib.results.tables import REPLICATION
from bootlib.support.messages import BootlibError, warn

Order = Callable[[list[Arm]], list[Arm]]
RETRAIN = "Train every arm into a new folder, with: bootlib study --out DIR"


def in_usual_order(arms: Iterable[Arm]) -> list[Arm]:
    """The paper's arms first, and then any others, whichever order they came in."""
    usual = paper_arms(without_replacement=True)
    given = set(arms)
    others = sorted(given.difference(usual), key=astuple)
    return [arm for arm in usual if arm in given] + others


def obstacle(held: Results, new: Results) -> str:
    """Why these may not share a set of tables. Empty if they may."""
    if cause := manifests.difference(held.manifest, new.manifest):
        return cause
    if not (held.arms and new.arms):
        return ""
    before, now = held.manifest, new.manifest
    if cause := manifests.other_training(before, now):
        return cause
    if before.get("blocks", now["blocks"]) != now["blocks"]:
        return "its test examples were pooled into other blocks"
    if before.get("auc") != now.get("auc"):
        return "its ROC AUC ranks the examples of different folds together"
    return ""


def join(held: Results, new: Results, order: Order = in_usual_order) -> Results:
    """The arms of both, which `obstacle` has let through. An arm that both have is the new one."""
    renewed = set(map(str, new.arms))
    kept = [arm for arm in held.arms if str(arm) not in renewed]
    arms = order([*kept, *new.arms])
    summaries = {str(arm): held.summaries[str(arm)] for arm in kept if str(arm) in held.summaries}
    summaries |= new.summaries
    _check_arms_without_summaries([arm for arm in kept if str(arm) not in summaries], held, new)

    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in REPLICATION}
    for name in REPLICATION:
        if kept and name in held.tables:
            is_kept = ~tables.arm_names(held[name]).isin(renewed)
            # A difference from an arm without a summary cannot be made again, so all are offered.
            parts[name].append(held[name] if name == "differences" else held[name][is_kept])
        if name in new.tables:
            parts[name].append(new[name])
    parts["differences"].append(pd.DataFrame(tables.between_arms(arms, summaries)))
    made = tables.in_order(parts, arms)
    manifest = _manifest(held, new, arms) if kept else new.manifest.copy()
    manifest["tables"] = {name: {} for name in made}
    return Results(manifest, made, summaries)


def only(held: Results, arm: Arm) -> Results:
    """The tables of an arm that has a summary, and is compared with no other."""
    name = str(arm)
    made = {table: held.rows(table, arm) for table in REPLICATION if table in held.tables}
    manifest = held.manifest | held.manifest["arms"][name]
    manifest["arms"] = {name: held.manifest["arms"][name]}
    manifest["tables"] = {table: {} for table in made}
    return Results(manifest, made, {name: held.summaries[name]})


def _check_arms_without_summaries(bare: list[Arm], held: Results, new: Results) -> None:
    """Their rows stay as they are, so the arms that those rows compare them with must too."""
    if not bare:
        return
    names = "; ".join(map(str, bare))
    before = set(map(str, held.arms))
    for arm in new.arms:
        if str(arm) in before and _scores(held, arm) != _scores(new, arm):
            raise BootlibError(
                f"The folder's {arm} scores otherwise than this one, and its comparisons with "
                f"these arms, which have no summaries, cannot be made again: {names}. {RETRAIN}"
            )
    if any(str(arm) not in before for arm in new.arms):
        warn(f"These have no summaries, so no new arm is compared with them: {names}. {RETRAIN}")


def _members(results: Results, arm: Arm) -> pd.DataFrame:
    return results["members"][tables.arm_names(results["members"]) == str(arm)]


def _scores(results: Results, arm: Arm) -> str:
    return disk.as_text(_members(results, arm).filter(["key", "rmse", "brier"]))


def _manifest(held: Results, new: Results, arms: list[Arm]) -> manifests.Manifest:
    before, now = held.manifest, new.manifest
    manifest = now.copy()
    known = before.get("arms", {}) | now["arms"]
    manifest["arms"] = {str(arm): known.get(str(arm)) or _as_all(held, arm) for arm in arms}
    manifest |= manifests.merged(list(manifest["arms"].values()))
    manifest["missing_arms"] = [arm for arm in now["missing_arms"] if arm not in manifest["arms"]]
    about_arms = before.get("facts", {}).get("arms", {}) | now["facts"]["arms"]
    manifest["facts"] = now["facts"] | {"arms": about_arms}
    manifest["warnings"] = list(dict.fromkeys([*before.get("warnings", []), *now["warnings"]]))
    return manifest


def _as_all(held: Results, arm: Arm) -> manifests.Provenance:
    """Tables without summaries say only how all their arms together were trained."""
    provenance = manifests.merged([held.manifest])
    provenance["compute_seconds"] = round(_members(held, arm).seconds.sum())
    return provenance
