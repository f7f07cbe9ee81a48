"""A bar in a terminal; elsewhere a plain line as members finish, and at least one a minute."""

import sys
import time

from tqdm import tqdm

from bootlib.jobs.events import Finished, Stepped
from bootlib.members import Member
from bootlib.messages import duration, say

FEW_MEMBERS = 30


class Progress:
    def __init__(self, members: list[Member]) -> None:
        self.members = {member.key: member for member in members}
        self.total = sum(map(_work, self.members.values()))
        self.steps: dict[str, int] = {}
        self.taken = 0
        self.done: set[str] = set()
        self.trained = 0
        self.started = time.monotonic()
        self.printed = self.started
        in_terminal = sys.stderr.isatty()
        self.bar = tqdm(total=self.total, unit="step", smoothing=0, disable=not in_terminal)

    def update(self, event: Stepped | Finished) -> None:
        member = self.members[event.key]
        news = ""
        if isinstance(event, Stepped):
            step = event.step
        else:
            step = _work(member)
            self.done.add(event.key)
            if event.trained:
                self.trained += 1
                news = f" (trained {member})"
        self.taken += step - self.steps.get(event.key, 0)
        self.steps[event.key] = step

        status = f"{len(self.done)}/{len(self.members)} members"
        self.bar.set_description(status, refresh=False)
        self.bar.update(self.taken - self.bar.n)
        quiet_for = time.monotonic() - self.printed
        # Members of a table come by the hundred, and so would their lines.
        is_due = len(self.members) <= FEW_MEMBERS or quiet_for > 5 or self.taken == self.total
        if self.bar.disable and ((news and is_due) or quiet_for > 60):
            say(f"{status}, {self._remaining()}{news}")
            self.printed = time.monotonic()

    def _remaining(self) -> str:
        text = f"{self.taken / self.total:.0%} of the steps"
        elapsed = time.monotonic() - self.started
        # Early on, the time is mostly the workers' start, and says little about the pace.
        has_a_pace = self.taken >= self.total / 4 or elapsed >= 60
        if has_a_pace and self.taken < self.total:
            seconds_a_step = elapsed / self.taken
            text += f", about {duration(seconds_a_step * (self.total - self.taken))} left"
        return text


def _work(member: Member) -> int:
    return member.steps or 1  # an estimator has no steps
