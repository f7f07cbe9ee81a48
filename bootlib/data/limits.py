"""How much data bootlib takes. Each limit is checked before the data is read."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from bootlib.support.messages import BootlibError

GIB = 2**30
MAX_BYTES = 16 * GIB  # ImageNet at 32 pixels, as float32. A study is 100 trainings.
MAX_TABLE_BYTES = 400 * 10**6
MAX_CELLS = 20 * 10**6
HEADER_ROWS = 50  # a header is looked for this far down
OVERHEAD = 400 * 10**6  # bytes, for the libraries and for work in chunks
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def check_bytes(source: object, unpacked: int, copies: int = 2) -> None:
    """Inputs are held twice while they are put in order, and predictions once."""
    limit = min(MAX_BYTES, room() / copies)
    if unpacked > limit:
        raise BootlibError(
            f"{source} unpacks to {unpacked / GIB:.2f} GiB; the limit is {limit / GIB:.2f} GiB, "
            f"which is {MAX_BYTES / GIB:g} GiB or what this process's memory allows. "
            "Save fewer or smaller examples, with images as uint8."
        )


def check_workers(data_bytes: int, copies_each: int, workers: int) -> None:
    """The parent holds the data and its packed copy."""
    needed = data_bytes * (2 + copies_each * workers)
    if needed > machine_memory():
        raise BootlibError(
            f"{workers} workers need {needed / GIB:.1f} GiB for their copies of the data, and "
            f"there are {machine_memory() / GIB:.1f} GiB. Lower workers, train_size or size."
        )


def table_bytes() -> int:
    return min(MAX_TABLE_BYTES, room() // 12)


def check_table_bytes(unpacked: int) -> None:
    if unpacked > table_bytes():
        raise BootlibError(
            f"The file holds {unpacked / 1e6:,.0f} MB or more; the limit is "
            f"{table_bytes() / 1e6:,.0f} MB, which is {MAX_TABLE_BYTES / 1e6:g} MB or what this "
            "process's memory allows. Save fewer rows or columns."
        )


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise BootlibError(
            f"The table has {rows:,} rows and {columns:,} columns; the limit is {MAX_CELLS:,} "
            "cells. Give fewer rows or columns."
        )


def machine_memory() -> int:
    """In bytes, or the limit of a container or a Slurm job if that is less."""
    return min([psutil.virtual_memory().total, *_cgroup_limits()])


def _cgroup_limits() -> Iterator[int]:
    """Those of this process's control group and of each one above it, in version 1 or 2."""
    for line in _content(OWN_CGROUPS).splitlines():
        _, controllers, own = line.split(":", 2)
        if not controllers:
            root, name = CGROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = CGROUPS / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(own).relative_to("/")
        for folder in (group, *group.parents):
            if (limit := _content(root / folder / name)).isdigit():  # or it is "max"
                yield int(limit)


def _content(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:  # not Linux, or a container that shows only its own part of the tree
        return ""


def room() -> int:
    """The bytes that this process may still take for data, under `ulimit -v` too."""
    free = machine_memory() - OVERHEAD
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms - OVERHEAD // 2)
    return max(free, 0)
