import subprocess
import sys

import psutil
import pytest

from bootlib.data import limits


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/slurm/job/step", {"slurm/job/memory.max": 7, "slurm/job/step/memory.max": "max"}, 7),
        ("0::/slurm/job", {"slurm/job/memory.max": 7, "slurm/other/memory.max": 3}, 7),
        ("0::/", {"memory.max": 5}, 5),
        ("3:cpu:/a\n4:memory:/slurm/job", {"memory/slurm/job/memory.limit_in_bytes": 9}, 9),
        ("4:memory:/docker/unseen\n0::/", {"memory/memory.limit_in_bytes": 6}, 6),
        (None, {}, psutil.virtual_memory().total),
    ],
    ids=["an ancestor", "not a sibling", "a container", "version 1", "a hidden tree", "not Linux"],
)
def test_the_memory_limit_is_that_of_our_own_cgroup(own, files, expected, tmp_path, monkeypatch):
    for name, limit in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    if own:
        (tmp_path / "own").write_text(own)
    monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    assert limits.machine_memory() == expected


@pytest.mark.slow
def test_data_is_read_without_what_only_unix_has():
    program = """
import os, sys, psutil
sys.modules.update(resource=None, fcntl=None)
del os.sysconf, psutil.RLIMIT_AS
import bootlib.cli
from bootlib import Study
from bootlib.study import given
given.data("fashion_sample")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
