"""A hash of what a user's model depends on, so that an edit never reuses old members.

It errs towards retraining. It takes in the whole of each of the user's own source files that the
model's code imports, the values at the top level of those files, and the data files that the model
opens. Code with no file, as in a notebook, counts by its instructions and the values that it names.
"""

import ast
import dis
import hashlib
import importlib.util
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from bootlib.own.models.user_code import is_own

PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, np.generic)
LIBRARIES = {"bootlib", "numpy", "scipy", "sklearn", "torch", *sys.stdlib_module_names}
SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/")
# What Python or a library adds to a class.
BOOKKEEPING = ("_abc_impl", "_sklearn_auto_wrap_output_keys", "__annotate_func__")


class Fingerprint:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}  # each one's checksum, by path
        self._digest = hashlib.sha256()
        self._modules: set[str] = set()
        self._seen: dict[int, int] = {}  # each object's number, by its id
        self._held: list[object] = []  # so that no id comes twice
        self._repeats: list[int] = []  # for each object that came again: when, and its number

    def hex(self, exact: bool = False) -> str:
        """Where the files lie does not count. Unless `exact`, a repeat counts by its type alone."""
        digest = self._digest.copy()
        digest.update("".join(sorted(self.files.values())).encode())
        if exact:
            digest.update(str(self._repeats).encode())
        return digest.hexdigest()[:16]

    def add(self, value: Any, surely_used: bool = True) -> None:
        """A value that only shares a file with the model, such as a logger, may count by type."""
        self._write(type(value).__name__)
        if isinstance(value, PLAIN):
            self._write(repr(value))
        elif isinstance(value, set | frozenset):
            self._write(sorted(map(repr, value)))
        elif id(value) in self._seen:
            self._repeats += [len(self._held), self._seen[id(value)]]
        else:
            self._seen[id(value)] = len(self._held)
            self._held.append(value)
            self._add_object(value, surely_used)

    def add_file(self, path: str | Path) -> None:
        self.files[str(Path(path).resolve())] = checksum(path)

    def _add_object(self, value: Any, surely_used: bool) -> None:
        if isinstance(value, ModuleType):
            self._add_module(value)
        elif isinstance(value, FunctionType | type):
            self._add_definition(value)
        elif isinstance(value, CodeType):
            self._write(value.co_code, value.co_names, value.co_varnames)
            self.add(value.co_consts)
        elif isinstance(value, np.ndarray) and value.dtype != object:
            self._write(value.dtype, value.shape)
            self._digest.update(value.tobytes())
        elif (parts := _parts(value)) is not None:
            for part in parts:
                self.add(part, surely_used)
        elif surely_used:
            self._digest.update(cloudpickle.dumps(value))

    def _add_definition(self, definition: FunctionType | type) -> None:
        self._write(definition.__qualname__)
        home = definition.__module__ or "__main__"
        module = sys.modules.get(home)
        if home != "__main__" and module and not is_own(getattr(module, "__file__", None)):
            self._add_installed(home)
            return
        if home != "__main__" and module:
            self._add_module(module)
        if isinstance(definition, type):
            self.add(definition.__bases__)
            self.add(_public(vars(definition), keep_functions=True))
        else:
            self._add_function(definition)

    def _add_function(self, function: FunctionType) -> None:
        self.add([function.__code__, function.__defaults__, function.__kwdefaults__])
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                self.add(cell.cell_contents)
        for instruction in _instructions(function.__code__):
            name = instruction.argval
            if instruction.opname == "IMPORT_NAME":
                self._add_import(name)
            elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and not name.startswith("__"):
                in_notebook = function.__module__ == "__main__"
                self.add(function.__globals__.get(name), surely_used=in_notebook)

    def _add_module(self, module: ModuleType) -> None:
        file = getattr(module, "__file__", None)
        if file and is_own(file) and file not in self._modules:
            self._modules.add(file)
            self._add_source(Path(file), module.__package__)
            self.add(_public(vars(module), keep_functions=False), surely_used=False)

    def _add_source(self, path: Path, package: str | None) -> None:
        """The file, and those of the user's that it imports, even in a branch not taken."""
        if str(path.resolve()) in self.files:
            return
        self.add_file(path)
        if path.suffix != ".py":
            return
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._add_import(alias.name)
            elif isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                with suppress(ImportError):
                    parent = importlib.util.resolve_name(relative, package)
                    for alias in node.names:  # which may be a module itself
                        self._add_import(f"{parent}.{alias.name}")

    def _add_import(self, name: str) -> None:
        parts = name.split(".")
        for depth in range(1, len(parts) + 1):
            try:
                spec = importlib.util.find_spec(".".join(parts[:depth]))
            except (ImportError, ValueError):
                return
            if spec and spec.origin is None:  # a folder with no __init__.py
                continue
            if not (spec and spec.origin and spec.has_location and is_own(spec.origin)):
                return
            self._add_source(Path(spec.origin), spec.parent)
            if spec.name in sys.modules:
                self._add_module(sys.modules[spec.name])

    def _add_installed(self, module: str) -> None:
        """A package that defines the model counts by all its source, unless it is a foundation."""
        package = module.partition(".")[0]
        self._write(package)
        if package not in LIBRARIES:
            self._write(_package_checksums(package))

    def _write(self, *values: object) -> None:
        self._digest.update(f"{values}".encode())


def checksum(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _parts(value: Any) -> list[Any] | None:
    """What a compound value consists of, or None if we cannot tell."""
    if isinstance(value, list | tuple | np.ndarray):
        return list(value)
    if isinstance(value, Mapping) and value is not os.environ:
        return [part for item in value.items() for part in item]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__self__, value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if type(value).__name__ == "FrozenEstimator":  # its clones keep what it has learnt
        return [cloudpickle.dumps(value.estimator)]
    if hasattr(type(value), "get_params"):  # an estimator
        return [type(value), value.get_params(deep=False)]
    if hasattr(type(value), "detach"):  # a tensor
        return [value.detach().cpu().double().numpy()]
    if hasattr(type(value), "to_numpy"):
        return [value.to_numpy()]
    if hasattr(type(value), "state_dict") and hasattr(value, "modules"):  # layers
        return [[type(layer) for layer in value.modules()], repr(value), dict(value.state_dict())]
    attributes = getattr(value, "__dict__", {})
    if hasattr(value, "__wrapped__"):  # a cached function, or a static method
        return [value.__wrapped__]
    home = sys.modules.get(type(value).__module__)
    is_theirs = type(value).__module__ == "__main__" or is_own(getattr(home, "__file__", None))
    if is_theirs or isinstance(value, SimpleNamespace) or type(value).__name__ == "Namespace":
        return [type(value), attributes]
    return None


def _public(namespace: Any, keep_functions: bool) -> dict[str, Any]:
    kept = {}
    for name, value in sorted(namespace.items()):
        is_method = keep_functions and isinstance(value, FunctionType)
        if (is_method or not name.startswith("__")) and name not in BOOKKEEPING:
            kept[name] = value
    return kept


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


@cache
def _package_checksums(package: str) -> list[str]:
    module = sys.modules[package]
    files = [
        file for folder in getattr(module, "__path__", ()) for file in Path(folder).rglob("*.py")
    ]
    if not files and getattr(module, "__file__", None):
        files = [Path(str(module.__file__))]
    return sorted(map(checksum, files))


# By model, for the life of the process: a cached helper opens its file only the first time.
_opened_files: dict[str, set[str]] = defaultdict(set)
_listeners: list[set[str]] = []


@contextmanager
def noting_opened_files(name: str, source: Any) -> Iterator[set[str]]:
    """The data files of the user's that this model has read, with those that it reads within."""
    _listen()
    _listeners.append(_opened_files[source if isinstance(source, str) else name])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


@cache
def _listen() -> None:
    """Once, since Python cannot remove an audit hook."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _listeners or not isinstance(arguments[0], str | os.PathLike):
            return
        path, flags = Path(arguments[0]).absolute(), arguments[2]
        is_read = not flags & (os.O_WRONLY | os.O_RDWR)
        is_data = path.suffix not in (".py", ".pyc") and not str(path).startswith(SYSTEM_FOLDERS)
        if is_read and is_data and path.is_file() and is_own(str(path)):
            _listeners[-1].add(str(path))

    sys.addaudithook(hook)
