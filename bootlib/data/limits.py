"""How much data bootlib takes. Each limit is checked before the data is read."""

import os
import resource
from pathlib import Path

from bootlib.messages import BootlibError

GIB = 2**30
MAX_BYTES = 16 * GIB  # ImageNet at 32 pixels, as float32. A study is 100 trainings.
MAX_TABLE_BYTES = 400 * 10**6
MAX_CELLS = 20 * 10**6
OVERHEAD = 400 * 10**6  # bytes, for the libraries and for work in chunks
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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


def check_table_file(path: Path) -> None:
    megabytes = path.stat().st_size / 1e6
    limit = min(MAX_TABLE_BYTES, room() / 12) / 1e6
    if megabytes > limit:
        raise BootlibError(
            f"The file has {megabytes:,.0f} MB; the limit is {limit:,.0f} MB, which is "
            f"{MAX_TABLE_BYTES / 1e6:g} MB or what this process's memory allows. "
            "Save fewer rows or columns."
        )


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise BootlibError(
            f"The table has {rows:,} rows and {columns:,} columns; the limit is {MAX_CELLS:,} "
            "cells. Give fewer rows or columns."
        )


def machine_memory() -> int:
    """In bytes, or a container's limit if that is less."""
    limits = [PAGE_BYTES * os.sysconf("SC_PHYS_PAGES")]
    for path in map(Path, CONTAINER_LIMITS):
        if path.exists() and path.read_text().strip().isdigit():
            limits.append(int(path.read_text()))
    return min(limits)


def room() -> int:
    """The bytes that this process may still take for data, under `ulimit -v` too."""
    free = machine_memory() - OVERHEAD
    cap, _ = resource.getrlimit(resource.RLIMIT_AS)
    sizes = Path("/proc/self/statm")
    if cap != resource.RLIM_INFINITY and sizes.exists():
        mapped = PAGE_BYTES * int(sizes.read_text().split()[0])
        free = min(free, cap - mapped - OVERHEAD // 2)
    return max(free, 0)
