"""Against a real Slurm. `.ci/slurm` starts one on loopback."""

import os
import shutil
import subprocess

import pytest
from helpers import SMOKE, assert_same_members, run, stored, train_here, wait_for

from bootlib import Arm, Study
from bootlib.study import slurm

ARM = Arm("bootstrap", 0.632)


# Only a cluster that is named for the tests: nobody's shared one should get their jobs.
pytestmark = pytest.mark.skipif(
    not (os.environ.get("SLURM_TEST_PARTITION") and shutil.which("sbatch")),
    reason="needs a running Slurm, and its partition in SLURM_TEST_PARTITION",
)


MODEL = """
from torch import nn
def make(): return nn.Sequential(nn.Flatten(), nn.Dropout(0.1), nn.Linear(784, 10))
"""


@pytest.mark.slow
def test_submit_requeue_and_resume(tmp_path, monkeypatch):
    monkeypatch.setenv("BOOTLIB_CHECKPOINT_SECONDS", "0.1")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.py").write_text(MODEL)
    settings = {"members": 1, "model": "net.py:make", "epochs": 300, "lr": 0.001}
    options = [
        *SMOKE,
        "--chapter",
        "mechanism",
        *(f"--{name}={value}" for name, value in settings.items()),
    ]
    submit = [
        "study",
        *options,
        "--slurm",
        "--time",
        5,
        "--partition",
        os.environ["SLURM_TEST_PARTITION"],
    ]
    study = Study("fashion_sample", "smoke", **settings)
    train_here(study, Arm())

    assert "sbatch refused" in run(*submit[:-1], "nowhere").stderr
    assert "Submitted 3 members" in run(*submit).stdout
    jobs = slurm.queued(study.store)
    try:
        key = wait_for(
            lambda: next((key for key in jobs if study.store.state(key) == "started"), None)
        )
        subprocess.run(
            ["scancel", "--signal=USR2", jobs[key]], check=True
        )  # what a time limit or pre-emption sends
        log = slurm.folder(study.store) / f"{jobs[key]}_0_log.out"
        wait_for(
            lambda: (
                "Requeued job" in log.read_text()
                or "Caught signal" in log.with_suffix(".err").read_text()
            )
        )
        assert "Submitted 0 members" in run(*submit).stdout
        assert "queued" in run("status", *options).stdout

        def finished():  # a requeued job would otherwise sit out Slurm's two minutes
            subprocess.run(
                ["scontrol", "update", f"jobid={jobs[key]}", "starttime=now"], capture_output=True
            )
            return not slurm.queued(study.store)

        wait_for(finished, 240, pause=1)
    finally:
        subprocess.run(["scancel", *jobs.values()], capture_output=True)
    assert "4 done, 0 left." in run("status", *options).stdout
    assert "Resuming" in log.read_text()
    reference = Study("fashion_sample", "smoke", store=tmp_path / "reference", **settings)
    (arm,) = (
        arm
        for arm in (Arm("bayesian"), Arm("subsample", 0.632, "steps"), ARM)
        if reference.plan().members_of(arm)[0].key == key
    )
    train_here(reference, arm)
    assert_same_members(stored(study, arm), stored(reference, arm))
