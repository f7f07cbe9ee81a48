import subprocess
import sys

import pytest
import torch

from bootlib import BootlibError, Study
from bootlib.study import hardware


def test_each_worker_gets_one_of_the_visible_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2")
    monkeypatch.setattr(hardware, "gpus", lambda: 2)
    monkeypatch.setattr(hardware, "gpu_fault", lambda: "")
    machine = hardware.choose()
    environments = [machine.environment(number) for number in range(machine.workers)]
    assert [each["CUDA_VISIBLE_DEVICES"] for each in environments] == ["5", "2"]
    assert Study("fashion_sample").scale == "gpu"


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU")
def test_a_gpu_that_torch_counts_but_cannot_use_is_passed_over(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert Study("fashion_sample").scale == "laptop"
    assert "Training on the CPU, since PyTorch cannot use the GPU (" in capsys.readouterr().err
    with pytest.raises(BootlibError, match="cannot use the GPU"):
        hardware.choose("cuda")


@pytest.mark.slow
def test_the_parent_trains_nothing_itself():
    code = """
import sys
from bootlib import Arm, Study
Study("fashion_sample", "smoke", 1, device="cpu").train(Arm())
print("torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "False"
    assert "Training 1 of 1 members" in done.stderr
