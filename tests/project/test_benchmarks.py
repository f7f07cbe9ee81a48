import subprocess
import sys

import pytest
from helpers import ROOT


@pytest.mark.slow
def test_the_gpu_benchmark_rehearses_on_a_cpu():
    command = [
        sys.executable,
        ROOT / "benchmarks" / "gpu.py",
        "--dataset",
        "fashion_sample",
        "--rehearse",
    ]
    out = subprocess.check_output(command, text=True)
    for part in ("REHEARSAL", "agrees", "whole study", "plain loop", "replayed", "TFLOP/s"):
        assert part in out
