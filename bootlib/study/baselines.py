"""A deep ensemble that was trained elsewhere, from its tables."""

from pathlib import Path

from bootlib.members import DEEP, TRAINER_VERSION
from bootlib.results import intervals, join
from bootlib.results.manifests import Manifest
from bootlib.results.results import Results
from bootlib.study import folds
from bootlib.study.plan import Plan
from bootlib.support.messages import BootlibError


def load(folder: str | Path, study: Manifest, plans: list[Plan], device: str) -> Results:
    """The folder's deep ensemble alone, if this study's arms can be compared with it."""
    held = Results.load(folder)
    if str(DEEP) not in held.summaries:
        raise BootlibError(
            f"{folder} has no summary of a deep ensemble, so nothing can be compared with it. "
            "Leave out baseline, to train one here."
        )
    deep = join.only(held, DEEP)
    planned = study.copy()
    planned["precision"] = [plans[0].learner(device).precision]
    planned["versions"] = [{"trainer": TRAINER_VERSION}]
    planned["blocks"] = intervals.blocks_checksum(folds.data([p.data for p in plans]).test.units)
    cause = join.obstacle(deep, Results(planned, deep.tables))
    if cause := cause or plans[0].model.differs_from(deep, plans):
        raise BootlibError(
            f"{folder} holds another study: {cause}. Give that study's options, or leave out "
            "baseline."
        )
    return deep
