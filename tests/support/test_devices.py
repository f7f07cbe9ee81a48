import pytest
import torch
from helpers import toy_arrays, toy_run, train_here

from bootlib import Arm, BootlibError, Study
from bootlib.own.models import user_code
from bootlib.support import devices, messages


def switches():
    cudnn = torch.backends.cudnn
    return {
        "conv": cudnn.conv.fp32_precision,
        "rnn": cudnn.rnn.fp32_precision,
        "matmul": torch.backends.cuda.matmul.fp32_precision,
        "older cudnn": cudnn.allow_tf32,
        "older matmul": torch.get_float32_matmul_precision(),
        "benchmark": cudnn.benchmark,
    }


@pytest.mark.parametrize("callers", ["highest", "high"])
def test_fp32_has_no_tf32_and_the_callers_switches_come_back(callers):
    with devices.full_precision():  # which undoes the next lines afterwards
        torch.backends.cudnn.allow_tf32 = True
        torch.set_float32_matmul_precision(callers)
        before, seen = switches(), []
        run = toy_run()
        run.model.register_forward_hook(lambda *_: seen.append(switches()))
        next(run.model.parameters()).register_hook(lambda _: seen.append(switches()))
        next(run.steps())
        assert len(seen) == 2 and switches() == before
        run.fits()
        assert len(seen) > 2 and switches() == before
    assert before["conv"] == "tf32"
    for found in seen:
        assert found["conv"] == found["rnn"] == found["matmul"] == "ieee"
        assert (found["older cudnn"], found["older matmul"]) == (False, "highest")


def test_a_caller_may_have_used_the_newer_switches():
    with devices.full_precision():
        torch.backends.cudnn.conv.fp32_precision = "tf32"
        torch.backends.cuda.matmul.fp32_precision = "tf32"
        with devices.full_precision():
            assert torch.backends.cudnn.conv.fp32_precision == "ieee"
            assert torch.backends.cuda.matmul.fp32_precision == "ieee"
        assert torch.backends.cuda.matmul.fp32_precision == "tf32"


def test_a_full_gpu_is_a_plain_error(monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    run = toy_run()
    monkeypatch.setattr(torch.nn.Conv2d, "forward", full)
    with pytest.raises(BootlibError, match=r"^The GPU ran out of memory. Lower batch_size"):
        train_here(Study(toy_arrays(), "smoke", 1), Arm())
    with pytest.raises(BootlibError, match=r"^The GPU ran out"):
        run.trainer.outputs(run.model, run.trainer.data.test.x)
    with pytest.raises(BootlibError, match=r"^The GPU ran out"), user_code.blamed("theirs"):
        full()


def test_so_is_a_request_for_more_memory_than_a_cpu_can_address():
    with pytest.raises(BootlibError, match=r"^Memory ran out"), messages.memory_explained():
        torch.empty(2**60, dtype=torch.uint8)
