"""What a worker tells the process that started it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Stepped:
    key: str
    step: int


@dataclass(frozen=True)
class Finished:
    key: str
    trained: bool  # otherwise another process had trained it


@dataclass(frozen=True)
class Note:
    message: str


@dataclass(frozen=True)
class Failed:
    message: str


@dataclass(frozen=True)
class Exited:
    code: int  # negative for a signal


Event = Stepped | Finished | Note | Failed | Exited
Report = Callable[[Event], None]
