"""A study's folder of tables, which grows an arm at a time and outlasts any store."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from bootlib.members import DEEP, Arm
from bootlib.results import folder as disk
from bootlib.results import join, manifests
from bootlib.results.results import Results
from bootlib.results.tables import REPLICATION
from bootlib.study.study import Study
from bootlib.support.messages import BootlibError, say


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
    if cause := cause or study.model.differs_from(found, study.plans(DEEP)):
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
        cause = join.obstacle(before, new) or study.model.differs_from(before, study.plans(DEEP))
        if cause:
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


def _another_study(folder: Path, cause: str) -> BootlibError:
    return BootlibError(
        f"{folder} holds another study: {cause}. Give that study's options, or another --out."
    )
