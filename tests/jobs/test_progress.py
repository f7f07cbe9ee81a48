from types import SimpleNamespace

import pytest

from bootlib.jobs import progress
from bootlib.jobs.events import Stepped
from bootlib.messages import duration


@pytest.mark.parametrize(
    ("seconds", "step", "expected"),
    [
        (10, 1, "1% of the steps"),
        (10, 50, f"50% of the steps, about {duration(10)} left"),
        (120, 1, f"1% of the steps, about {duration(99 * 120)} left"),
    ],
)
def test_time_left_is_not_guessed_from_the_workers_start(monkeypatch, seconds, step, expected):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(progress, "time", clock)
    shown = progress.Progress([SimpleNamespace(key="member", steps=100)])
    clock.monotonic = lambda: seconds
    shown.update(Stepped("member", step))
    assert shown._remaining() == expected
