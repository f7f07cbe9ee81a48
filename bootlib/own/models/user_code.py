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
from types import CodeType, ModuleType
from typing import Any

from bootlib.study.learners import USER_MODULE
from bootlib.support import messages
from bootlib.support.messages import BootlibError


class Fault(BootlibError):
    """An error in the user's code."""

    cause = ""  # its type and text, and the user's lines that led to it


def file_of(source: Any) -> Path | None:
    """The file of `file.py:name`."""
    place = source.rpartition(":")[0] if isinstance(source, str) else ""
    return Path(place).expanduser().resolve() if place.lower().endswith(".py") else None


def find(source: Any, module: ModuleType | None = None) -> Any:
    """What `package.module:name` or `file.py:name` stands for. An object stands for itself.

    A file is run anew each time. In a `module` where it has run before, the first run's classes
    stay, since torch compiles again for every new class.
    """
    if not isinstance(source, str):
        return source
    place, _, name = source.rpartition(":")
    file = file_of(source)
    folder = str(file.parent if file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    if file is None:
        return getattr(importlib.import_module(place), name)
    # From the text each time: a cached module or .pyc could be older than the file.
    compiled = _compiled_once if module else compile
    code = compiled(file.read_bytes(), str(file), "exec")
    module = sys.modules[USER_MODULE] = module or ModuleType(USER_MODULE)
    module.__file__ = str(file)
    names = vars(module)
    classes = {key: value for key, value in names.items() if isinstance(value, type)}
    exec(code, names)
    if not _has_instances(names):
        names.update(classes)
    return getattr(module, name)


@cache
def _compiled_once(text: bytes, file: str, mode: str) -> CodeType:
    """torch knows a function that it has compiled by its code object."""
    return compile(text, file, mode)


def _has_instances(names: dict[str, Any]) -> bool:
    """Objects that the file made of its own classes need those very classes."""
    return any(type(value).__module__ == USER_MODULE for value in names.values())


@cache
def is_own(file: str | None) -> bool:
    """Whether a file is the user's own: not Python's, bootlib's or an installed package's."""
    if not file or file.startswith("<frozen"):
        return False
    libraries = [
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[2]),
    ]
    path = Path(file).resolve()
    if {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not any(path.is_relative_to(Path(folder).resolve()) for folder in libraries)


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn any error within into ours, with the lines of the user's code that led to it."""
    try:
        with messages.memory_explained():
            yield
    except BootlibError:
        raise
    except Exception as error:  # the user's code can raise anything
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if is_own(frame.filename)]
        lines = "".join(traceback.format_list(theirs))
        cause = f"{type(error).__name__}: {error}\n{lines}".rstrip()
        fault = Fault(f"{what}: {cause}")
        fault.cause = cause
        raise fault from None
