"""A study's folder of tables, which grows an arm at a time and outlasts any store."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from bootlib.analysis import folder as disk
from bootlib.analysis import join, manifests, scoring
from bootlib.analysis.results import Results
from bootlib.analysis.tables import REPLICATION
from bootlib.jobs import reuse
from bootlib.members import Arm
from bootlib.messages import BootlibError, say, warn
from bootlib.study import Study

TOLERANCE = 1e-4  # of a score: tables keep six digits, and processors round differently


def folder_of(study: Study, out: str | Path) -> Path:
    return Path(out).expanduser() / study.scale / study.data.name


def held(study: Study, folder: Path) -> Results:
    """The study's tables in the folder, which may be none. Another study's are an error."""
    disk.finish_saving(folder)
    disk.refuse_foreign(folder, REPLICATION)
    if not disk.exists(folder):
        return Results(study.manifest(), {})
    found = Results.load(folder)
    cause = manifests.difference(found.manifest, study.manifest())
    if cause := cause or _other_estimator(study, found):
        raise _another_study(folder, cause)
    return found


def lacking(study: Study, folder: Path, arms: Sequence[Arm]) -> list[Arm]:
    done = set(map(str, held(study, folder).arms))
    return [arm for arm in arms if str(arm) not in done]


def fill(study: Study, folder: Path, arms: Sequence[Arm]) -> int:
    """Train the arms that the folder lacks, and add each in turn. Returns the members trained."""
    trained = 0
    # Asked anew each time, since another process may be filling the same folder.
    while left := lacking(study, folder, arms):
        trained += study.train(left[0])
        add(study, study.tabulate(left[:1]), folder)
        say(f"Exported {left[0]} to {folder}.")
    return trained


def has_summary(study: Study, folder: Path, arm: Arm) -> bool:
    try:
        return str(arm) in held(study, folder).summaries
    except BootlibError:  # `add` decides what becomes of such a folder
        return False


def add(study: Study, new: Results, folder: Path) -> Results:
    """Save a chapter's tables or some arms, and keep every arm that the folder has."""
    disk.refuse_foreign(folder, new.tables)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / disk.LOCK):
        before = _readable(study, new, folder)
        if cause := join.obstacle(before, new) or _other_estimator(study, before):
            # With the same arms or more, it is the same command run again, so it may replace them.
            if not set(map(str, before.arms)) <= set(map(str, new.arms)):
                raise _another_study(folder, cause)
        elif new.arms:
            new = join.join(before, new)
            new.manifest["command"] = study.command("export", arms=new.arms)
        new.save_over(folder, cause)
    return new


def _readable(study: Study, new: Results, folder: Path) -> Results:
    """Damaged tables cannot be joined, so only what lacks none of their arms may replace them."""
    if not disk.exists(folder):
        return Results(study.manifest(), {})
    try:
        return Results.load(folder)
    except BootlibError:
        if not disk.read_manifest(folder).get("arms", {}).keys() <= set(map(str, new.arms)):
            raise
        return Results(study.manifest(), {})


def _other_estimator(study: Study, held: Results) -> str:
    """A user's estimator can change while its recipe does not, so one member is fitted again."""
    arms = [arm for arm in held.arms if not arm.is_own]  # tables do not keep a scheme's function
    if not (arms and study.recipe.is_estimator and study.model.source is not None):
        return ""
    metric = "brier" if study.data.classes else "rmse"
    # Repeated rows can be fitted differently where the others are not.
    arm = next((each for each in arms if each.scheme == "bootstrap"), arms[0])
    expected = held.row("members", arm, member=0)[metric]
    threads = held.manifest["threads"][0]

    def refitted() -> float:
        outputs = [
            reuse.refit(plan.all_members()[0], plan.model, plan.data, plan.store, threads)
            for plan in study.plans(arm)
        ]
        return scoring.scores(np.concatenate(outputs)[None], study.data.test.y)[metric]

    found = refitted()
    if math.isclose(found, expected, rel_tol=TOLERANCE, abs_tol=1e-9):
        return ""
    if refitted() != found:
        warn(f"model {study.model.name} fits differently each time, so it is taken on trust.")
        return ""
    return (
        f"its estimator's first member scored {expected:.4g} ({metric}), and this one's {found:.4g}"
    )


def _another_study(folder: Path, cause: str) -> BootlibError:
    return BootlibError(
        f"{folder} holds another study: {cause}. Give that study's options, or another --out."
    )
