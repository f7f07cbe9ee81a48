import itertools

import numpy as np
import pytest
import torch
from helpers import accuracy, digits, toy_run


@pytest.mark.parametrize(("optimizer", "lr"), [("sgd", 0.1), ("adam", 0.01), ("muon", 0.1)])
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16, torch.float16])
def test_every_optimiser_and_precision_learns_and_resumes_exactly(optimizer, lr, precision):
    whole, first, second = (
        toy_run(None, "cpu", precision, digits(), optimizer=optimizer, lr=lr, epochs=12)
        for _ in range(3)
    )
    assert accuracy(whole) > 0.5  # chance is 0.1
    list(itertools.islice(first.steps(), 7))
    second.restore(first.states())
    list(second.steps())
    np.testing.assert_array_equal(second.fits()[0].outputs["test"], whole.fits()[0].outputs["test"])
    assert whole.optimizer.scaler.is_enabled() == (precision == torch.float16)


def test_an_overflow_in_the_first_fp16_step_leaves_no_trace():
    run = toy_run(precision=torch.float16)
    run.optimizer.scaler = torch.amp.GradScaler("cpu", init_scale=2.0**40)
    next(run.steps())
    assert not any(
        value.any() for name, value in run.states()[0].items() if name.endswith("momentum_buffer")
    )
