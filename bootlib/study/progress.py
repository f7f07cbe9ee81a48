"""One bar in a terminal. Elsewhere, as in a log, a plain line now and then."""

import sys
import time

from tqdm import tqdm

from bootlib.members import Member
from bootlib.study.worker import Event, Finished, Note, Stepped
from bootlib.support.messages import duration, say

FIRST_LINE_SECONDS = 15  # then the pauses double
LONGEST_PAUSE_SECONDS = 60


class Progress:
    def __init__(self, members: list[Member]) -> None:
        self.members = {member.key: member for member in members}
        self.total = sum(map(_work, self.members.values()))
        self.steps: dict[str, int] = {}
        self.taken = 0
        self.inherited = 0  # of those: from checkpoints, or taken by other processes
        self.done: set[str] = set()
        self.trained = 0
        self.notes: set[str] = set()
        self.started = time.monotonic()
        self.first_step: float | None = None  # its time: the workers' start says nothing of pace
        self.next_line = self.started + FIRST_LINE_SECONDS
        self.bar = tqdm(
            desc=self.status(),
            total=self.total,
            bar_format="|{bar:30}| {desc}",
            miniters=0,
            disable=not sys.stderr.isatty(),
        )

    def update(self, event: Event) -> None:
        match event:
            case Note(message) if message not in self.notes:  # each worker may send it
                self.notes.add(message)
                self.bar.clear()
                say(message)
            case Stepped(key, step):
                self._reach(key, step)
            case Finished(key, trained):
                self._reach(key, _work(self.members[key]))
                self.done.add(key)
                self.trained += trained
        self.show()

    def _reach(self, key: str, step: int) -> None:
        if self.first_step is None:
            self.first_step = time.monotonic()
        if key not in self.steps:
            self.inherited += step
        self.taken += step - self.steps.get(key, 0)
        self.steps[key] = step

    def show(self) -> None:
        self.bar.set_description_str(self.status(), refresh=False)
        self.bar.update(self.taken - self.bar.n)
        now = time.monotonic()
        if self.bar.disable and now >= self.next_line:
            say(self.status())
            self.next_line = now + min(now - self.started, LONGEST_PAUSE_SECONDS)

    def status(self) -> str:
        text = f"{self.taken / self.total:.0%}, {len(self.done)}/{len(self.members)} members"
        new, left = self.taken - self.inherited, self.total - self.taken
        if self.first_step is None or not (new and left):
            return text
        elapsed = time.monotonic() - self.first_step
        if new >= (new + left) / 4 or elapsed >= 60:
            text += f", about {duration(elapsed / new * left)} left"
        return text


def _work(member: Member) -> int:
    return member.steps or 1  # an estimator has no steps
