"""How much data bootlib takes. Each limit is checked before the data is read."""

import os
import resource
from pathlib import Path

from bootlib.messages import BootlibError

GIB = 2**30
MAX_BYTES = 16 * GIB  # ImageNet at 32 pixels, as float32. A study is 100 trainings.
MAX_TABLE_BYTES = 400 * 10**6
MAX_CELLS = 20 * 10**6
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_bytes(source: object, unpacked: int) -> None:
    """Arrays are held twice while they are put in order."""
    limit = min(MAX_BYTES, memory() / 2)
    if unpacked > limit:
        raise BootlibError(
            f"{source} unpacks to {unpacked / GIB:.1f} GiB; the limit is {limit / GIB:.1f} GiB "
            f"({MAX_BYTES / GIB:g} GiB, or half the memory that this process may use). "
            "Save fewer or smaller examples, with images as uint8."
        )


def check_table_file(path: Path) -> None:
    megabytes = path.stat().st_size / 1e6
    limit = min(MAX_TABLE_BYTES, memory() / 10) / 1e6
    if megabytes > limit:
        raise BootlibError(
            f"The file has {megabytes:,.0f} MB; the limit is {limit:,.0f} MB "
            f"({MAX_TABLE_BYTES / 1e6:g} MB, or a tenth of the memory that this process may use). "
            "Save fewer rows or columns."
        )


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise BootlibError(
            f"The table has {rows:,} rows and {columns:,} columns; the limit is {MAX_CELLS:,} "
            "cells. Give fewer rows or columns."
        )


def memory() -> int:
    """The least of the machine's memory, a container's limit and `ulimit -v`, in bytes."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in map(Path, CONTAINER_LIMITS):
        if path.exists() and path.read_text().strip().isdigit():
            limits.append(int(path.read_text()))
    return min(limit for limit in limits if limit > 0)
