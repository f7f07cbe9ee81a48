"""What bootlib tells its user: errors and progress."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class BootlibError(ValueError):
    """A problem that the user can fix. The message names the cause and the remedy.

    Examples
    --------
    >>> from bootlib import Arm, BootlibError
    >>> try:
    ...     Arm("bootstrap", 70)
    ... except BootlibError as error:
    ...     print(error)
    fraction must be above 0 and at most 1, not 70. Did you mean 0.7?
    """

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: notebooks and papermill then show the message without our call stack.
        return [f"{type(self).__name__}: {self}"]


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start any error's message with where it arose."""
    try:
        yield
    except BootlibError as error:
        raise BootlibError(f"{source}: {error}") from None


def say(message: str) -> None:
    """Progress goes to stderr, which keeps stdout for results."""
    in_notebook = "ipykernel" in sys.modules  # it would paint stderr as a warning
    print(message, file=sys.stdout if in_notebook else sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"Warning: {message}")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def listed(items: Iterable[str]) -> str:
    """a, b and c."""
    *most, last = items
    if not most:
        return last
    return f"{', '.join(most)} and {last}"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    if len(names) > limit:
        return f"{', '.join(names[:limit])} and {len(names) - limit:,} more"
    return ", ".join(names)


@contextmanager
def memory_explained() -> Iterator[None]:
    """Running out of memory, as an error with a remedy."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        torch = sys.modules.get("torch")  # an estimator's worker never imports it
        # On a CPU, torch raises a plain RuntimeError.
        if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
            raise BootlibError(
                "Memory ran out. Use fewer workers, or lower train_size or batch_size."
            ) from None
        if torch and isinstance(error, torch.OutOfMemoryError):
            raise BootlibError(
                "The GPU ran out of memory. Lower batch_size, train_size or size, use fewer "
                "workers, or use device cpu."
            ) from None
        raise
