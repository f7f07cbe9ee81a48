"""What is kept with a trained member: its sample, its fit, and where it was trained."""

import platform
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from bootlib.members import TRAINER_VERSION, VERSION, Member
from bootlib.results.manifests import Record
from bootlib.study.learners import Fit, Learner
from bootlib.study.plan import Plan
from bootlib.study.store import Stored

CPU_INFO = Path("/proc/cpuinfo")
# These decide how a CPU rounds. A virtual machine's name, such as "AMD EPYC", does not tell them.
INSTRUCTIONS = ("avx2", "avx512f", "avx512_bf16", "amx_bf16")


def stored(
    member: Member, plan: Plan, learner: Learner, fit: Fit, seconds: float, threads: int
) -> Stored:
    data, sample = plan.data, member.sample()
    drawn = sample.counts(member.n) > 0
    record = Record(
        key=member.key,
        recipe=member.recipe.to_dict(),
        data=member.data,
        dataset=data.name,
        n=member.n,
        arm=member.arm.to_dict(),
        seed=member.seed,
        index=member.index,
        unique=int(drawn.sum()),
        draws=len(sample.indices),
        steps=member.steps,
        seconds=seconds,
        precision=learner.precision,
        device=learner.device_name or _processor(),
        threads=threads,
        commit=_commit(),
        versions=_versions(plan.model.library),
    )
    outputs, y = fit.outputs["train"][drawn], data.train.y[drawn]
    if data.classes:
        record["own_accuracy"] = float((outputs.argmax(1) == y).mean())
    else:
        record["own_rmse"] = float(np.sqrt(np.square(outputs[:, 0] - y).mean()))
    return Stored.of(record, learner.output_kind, fit, sample)


def _versions(library: str) -> dict[str, object]:
    return {
        "bootlib": VERSION,
        "trainer": TRAINER_VERSION,
        "python": platform.python_version(),
        library: str(sys.modules[library].__version__),
        "numpy": np.__version__,
    }


@cache
def _commit() -> str:
    # Naming the folder keeps an installed copy from reporting some other repository around it.
    git = ["git", "--git-dir=.git", "describe", "--always", "--dirty", "--abbrev=12"]
    checkout = Path(__file__).parents[2]
    with suppress(OSError):
        return subprocess.run(git, cwd=checkout, capture_output=True, text=True).stdout.strip()
    return ""


@cache
def _processor() -> str:
    about = {}
    with suppress(OSError):
        for line in CPU_INFO.read_text().splitlines():
            field, _, value = line.partition(":")
            about[field.strip()] = value.strip()
    name = about.get("model name", platform.machine())
    instructions = [each for each in INSTRUCTIONS if each in about.get("flags", "").split()]
    return ", ".join([f"CPU: {name}", *instructions])
