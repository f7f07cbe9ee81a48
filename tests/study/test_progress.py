import io
from types import SimpleNamespace

import pytest

from bootlib.study import progress
from bootlib.study.worker import Finished, Note, Stepped


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def of(members):
    return progress.Progress([SimpleNamespace(key=key, steps=100) for key in range(members)])


@pytest.mark.parametrize(
    ("first", "seconds", "step", "expected"),
    [
        (0, 10, 1, "1%, 0/1 members"),
        (0, 10, 50, "50%, 0/1 members, about 10 s left"),
        (0, 120, 40, "40%, 0/1 members, about 3 min left"),
        (60, 10, 80, "80%, 0/1 members, about 10 s left"),
    ],
)
def test_the_pace_counts_neither_the_start_nor_resumed_steps(clock, first, seconds, step, expected):
    shown = of(1)
    clock.now = 30
    shown.update(Stepped(0, first))
    clock.now += seconds
    shown.update(Stepped(0, step))
    assert shown.status() == expected


def train(shown, clock):
    for key in shown.members:
        shown.update(Stepped(key, 0))
        clock.now += 10
        shown.update(Finished(key, trained=True))


def test_a_log_gets_a_line_now_and_then_and_each_note_once(clock, capsys):
    shown = of(20)
    for _ in range(2):
        shown.update(Note("a note"))
    train(shown, clock)
    assert capsys.readouterr().err.splitlines() == [
        "a note",
        "10%, 2/20 members",
        "20%, 4/20 members",
        "40%, 8/20 members, about 2 min left",
        "70%, 14/20 members, about 60 s left",
        "100%, 20/20 members",
    ]


def test_a_terminal_gets_one_bar(clock, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    shown = of(20)
    train(shown, clock)
    shown.bar.close()
    assert terminal.getvalue().count("\n") == 1
    assert "| 100%, 20/20 members" in terminal.getvalue()
