"""Find a user's function, and report its errors in its own terms."""

import importlib
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from bootlib.messages import BootlibError

MODULE = "bootlib_user_model"  # what a model file is run as


def find(source: Any) -> Any:
    """What `package.module:name` or `file.py:name` stands for. An object stands for itself."""
    if not isinstance(source, str):
        return source
    place, _, name = source.rpartition(":")
    is_file = place.lower().endswith(".py")
    folder = str(Path(place).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    if not is_file:
        return getattr(importlib.import_module(place), name)
    # From the text each time: a cached module or .pyc could be older than the file.
    module = sys.modules[MODULE] = type(sys)(MODULE)
    module.__file__ = str(Path(place).resolve())
    exec(compile(Path(place).read_bytes(), module.__file__, "exec"), vars(module))
    return getattr(module, name)


@cache
def is_own(file: str | None) -> bool:
    """Whether a file is the user's own: not Python's, bootlib's or an installed package's."""
    if not file or file.startswith("<frozen"):
        return False
    libraries = [
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
    ]
    path = Path(file).resolve()
    if {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not any(path.is_relative_to(Path(folder).resolve()) for folder in libraries)


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn any error within into ours, with the lines of the user's code that led to it."""
    try:
        yield
    except BootlibError:
        raise
    except Exception as error:  # the user's code can raise anything
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if is_own(frame.filename)]
        lines = "".join(traceback.format_list(theirs))
        raise BootlibError(f"{what}: {type(error).__name__}: {error}\n{lines}".rstrip()) from None
