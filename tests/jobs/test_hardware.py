from bootlib import (
    Study,
)
from bootlib.jobs import hardware


def test_each_worker_gets_one_of_the_visible_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2")
    monkeypatch.setattr(hardware, "gpus", lambda: 2)
    machine = hardware.choose()
    environments = [machine.environment(number) for number in range(machine.workers)]
    assert [each["CUDA_VISIBLE_DEVICES"] for each in environments] == ["5", "2"]
    assert Study("fashion_sample").scale == "gpu"
