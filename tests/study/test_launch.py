"""Nothing is lost: real processes are killed, raced and starved."""

import json
import os
import resource
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import SMOKE, assert_same_members, run, start, stored, train_here, wait_for

from bootlib import Arm, BootlibError, Study

pytestmark = pytest.mark.slow
ARM = Arm("bootstrap", 0.7)


TRAIN = ["train", *SMOKE, "--fraction", "0.7", "--json"]


ENDLESS = [*TRAIN, "--epochs", "100000", "--workers", "2"]


KILL_POINTS = int(os.environ.get("KILL_POINTS", 2))


@pytest.fixture(autouse=True)
def frequent_checkpoints(monkeypatch):
    monkeypatch.setenv("BOOTLIB_CHECKPOINT_SECONDS", "0.02")


def smoke_study(**options):
    return Study("fashion_sample", "smoke", device="cpu", **options)


def checkpoints():
    return list(Path(os.environ["BOOTLIB_STORE"]).glob("checkpoints/*.safetensors"))


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture
def busy():
    """A command whose two workers are both in the middle of a member."""
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    parent = start(*ENDLESS, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: len(checkpoints()) == 2)
    workers = psutil.Process(parent.pid).children()
    assert len(workers) == 2
    yield parent, workers
    for process in [parent, *alive(workers)]:
        process.kill()


def test_kill_9_resumes_bit_for_bit(tmp_path, monkeypatch):
    epochs = 20 * KILL_POINTS
    study, reference = (
        smoke_study(members=1, epochs=epochs, store=store) for store in (None, tmp_path / "whole")
    )
    command, (member,) = [*TRAIN, "--members", 1, "--epochs", epochs], study.plan().members_of(ARM)

    def step():
        saved = study.store.read_checkpoint(member.key)
        return saved.state["step"].item() if saved else 0

    rng = np.random.default_rng(0)
    for point in np.sort(rng.integers(1, member.steps * 3 // 4, KILL_POINTS)):
        point, parent = max(point, step() + 1), start(*command)
        wait_for(lambda point=point: step() >= point)
        time.sleep(rng.uniform(0, 0.02))  # so that some kills land inside a write
        for process in [*psutil.Process(parent.pid).children(), parent]:
            process.kill()
        parent.communicate()
        assert study.store.state(member.key) == "started"
    reached = step()
    assert f"at step {reached} of {member.steps}" in run(*command).stderr
    assert not checkpoints()
    monkeypatch.delenv("BOOTLIB_CHECKPOINT_SECONDS")
    train_here(reference, ARM)
    assert_same_members(stored(study, ARM), stored(reference, ARM))


def test_ctrl_c_stops_the_workers_and_says_how_to_go_on(busy):
    parent, workers = busy
    parent.send_signal(signal.SIGINT)
    _, err = parent.communicate(timeout=20)
    assert parent.returncode == 130
    assert "Run the same command again" in err
    assert "Traceback" not in err
    assert not alive(workers)


def test_killing_the_parent_leaves_no_worker(busy):
    parent, workers = busy
    parent.kill()
    assert wait_for(lambda: not alive(workers), 20)


def test_a_dead_worker_is_a_clear_error(busy):
    parent, workers = busy
    workers[0].kill()
    _, err = parent.communicate(timeout=20)
    assert parent.returncode == 1
    assert "A worker was killed by signal 9" in err
    assert not alive(workers)


def test_two_commands_train_each_member_once_whatever_the_workers(tmp_path):
    both = [
        start(*TRAIN, "--members", 6, "--epochs", 15, "--workers", workers) for workers in (1, 2)
    ]
    summaries = [json.loads(process.communicate()[0]) for process in both]
    assert sum(summary["trained"] for summary in summaries) == 6
    assert summaries[0]["nll"] == summaries[1]["nll"]
    alone = smoke_study(members=6, epochs=15, store=tmp_path / "alone")
    train_here(alone, ARM)
    assert_same_members(stored(smoke_study(members=6, epochs=15), ARM), stored(alone, ARM))


def test_damaged_members_are_named_and_retrained(capsys):
    study = smoke_study(members=5)
    train_here(study, ARM)
    before = list(stored(study, ARM))
    cut, flipped, edited, swapped, whole = (
        study.store.path(member.key) for member in study.plan().members_of(ARM)
    )
    cut.write_bytes(cut.read_bytes()[:5000])
    flipped.write_bytes(flipped.read_bytes()[:-9] + b"x" + flipped.read_bytes()[-8:])
    edited.write_bytes(edited.read_bytes().replace(b'unique\\": 210', b'unique\\": 211'))
    swapped.write_bytes(whole.read_bytes())
    with pytest.raises(BootlibError, match=f"{cut.name} is damaged"):
        study.predictions(ARM)
    assert study.train(ARM) == 4
    err = capsys.readouterr().err
    assert [path.name in err for path in (cut, flipped, edited, swapped, whole)] == [True] * 4 + [
        False
    ]
    assert_same_members(stored(study, ARM), before)


def test_a_write_that_runs_out_of_room_leaves_finished_members_whole():
    study = smoke_study(members=1)
    train_here(study, ARM)
    limit = study.store.path(study.plan().members_of(ARM)[0].key).stat().st_size // 2
    result = run(
        *TRAIN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert result.returncode == 1
    assert "Cannot write to the store" in result.stderr
    assert "Traceback" not in result.stderr
    assert not study.plan(ARM).missing()
    assert not list(study.store.root.rglob("*partial"))


def test_a_read_only_store_is_refused_but_can_be_read():
    study = smoke_study(members=1)
    train_here(study, ARM)
    for folder in [study.store.root, *study.store.root.glob("*/")]:
        folder.chmod(0o555)
    # root ignores permissions unless it gives that power up
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    result = run(*TRAIN, prefix=prefix)
    assert result.returncode == 1
    assert "Cannot write to the store" in result.stderr
    assert json.loads(run(*TRAIN, "--members", 1, prefix=prefix).stdout)["reused"] == 1
