"""Trained members on disk: one self-checking file each, named by its key. No pickles.

format.json                  {"format": 1}, and "keys" if no earlier release has written here
members/KEY.safetensors      outputs, weights, the sample, and the record as JSON in the header
checkpoints/KEY.safetensors  a member in training
locks/KEY.lock               held by the process that trains the member
"""

import copy
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from bootlib import metrics
from bootlib.data import files
from bootlib.results.manifests import Record
from bootlib.sampling import Sample
from bootlib.study.learners import Arrays, Fit
from bootlib.support.messages import BootlibError

FORMAT = 1
KEYS = 2  # raise it when a user's model is keyed anew, and see `own.models.released`
KINDS = ("logits", "probs", "moments")
# How far rounding moves a prediction, as a share of their range.
ACROSS_CPUS = 1e-4
ACROSS_DEVICES = 0.02
REMEMBERED_BYTES = 2**30  # of test outputs; a study with more reads the rest again


class DamagedFile(BootlibError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged: it was cut short or altered.")


@dataclass(frozen=True)
class Stored:
    """A trained member. Only this class knows what its arrays are called."""

    record: Record
    arrays: Arrays

    @staticmethod
    def of(record: Record, kind: str, fit: Fit, sample: Sample) -> "Stored":
        arrays = {f"{kind}.{split}": values for split, values in fit.outputs.items()}
        arrays["sample.counts"] = sample.counts(record["n"]).astype(np.int32)
        arrays["sample.weights"] = np.bincount(sample.indices, sample.weights, record["n"])
        return Stored(record, arrays | fit.weights)

    @property
    def kind(self) -> str:
        """What the model's outputs are."""
        return next(kind for kind in KINDS if f"{kind}.test" in self.arrays)

    def outputs(self, split: str) -> np.ndarray:
        """As the model returned them: [examples, outputs]."""
        return self.arrays[f"{self.kind}.{split}"]

    def predictions(self, split: str) -> np.ndarray:
        """Probabilities [examples, classes] or, in regression, a mean and perhaps a variance."""
        outputs = self.outputs(split)
        return metrics.softmax(outputs) if self.kind == "logits" else outputs

    def agrees_with(self, found: np.ndarray, tolerance: float = ACROSS_CPUS) -> bool:
        """Whether these are its predictions on the first test examples, but for rounding."""
        expected = self.predictions("test")
        if not self.record["device"].startswith("CPU"):
            tolerance = ACROSS_DEVICES
        allowed = tolerance * np.ptp(expected) + 1e-6 * np.abs(expected).max()
        return bool(np.abs(found - expected[: len(found)]).max() <= allowed)

    @property
    def counts(self) -> np.ndarray:
        """How often each training point was drawn."""
        return self.arrays["sample.counts"]


@dataclass(frozen=True)
class Checkpoint:
    seconds: float  # of training so far
    state: Arrays

    @property
    def step(self) -> int:
        return int(self.state["step"].item())


class Store:
    def __init__(self, root: str | Path | None = None) -> None:
        if root:
            self.root = Path(root).expanduser().resolve()
        else:
            self.root = files.home("BOOTLIB_STORE", "store")
        self._tested: dict[tuple[object, ...], Stored] = {}  # by key and the file's version
        self._room = REMEMBERED_BYTES
        marker = self.root / "format.json"
        self._marker = {"format": FORMAT, "keys": KEYS}
        try:
            if marker.exists():
                self._marker = json.loads(marker.read_bytes())
                self._check_format(self._marker["format"])
        except (OSError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise BootlibError(
                f"Cannot read {marker} ({error}). Restore it, or set BOOTLIB_STORE."
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.root,)  # a worker needs nothing that was read here

    @property
    def has_earlier_keys(self) -> bool:
        return self._marker.get("keys") != KEYS

    def path(self, key: str, folder: str = "members") -> Path:
        return self.root / folder / f"{key}.safetensors"

    def keys(self) -> list[str]:
        return sorted(path.stem for path in self.root.glob("members/*.safetensors"))

    def prepare(self) -> None:
        """Make the folders and prove them writable, before any training depends on it."""
        with self._writing():
            for folder in ("members", "checkpoints", "locks"):
                (self.root / folder).mkdir(parents=True, exist_ok=True)
            marker = json.dumps(self._marker).encode()
            files.write(self.root / "format.json", marker)

    def lock(self, key: str) -> BaseFileLock:
        """An operating-system lock, so it ends with the process that holds it."""
        return FileLock(self.root / "locks" / f"{key}.lock")

    def write(self, stored: Stored) -> None:
        """Add a member, and drop its checkpoint. The caller holds the key's lock."""
        key = stored.record["key"]
        self._write(self.path(key), stored.record, stored.arrays)
        self.path(key, "checkpoints").unlink(missing_ok=True)

    def read(self, key: str) -> Stored | None:
        """None if there is no such member. Raises DamagedFile if it was cut or altered."""
        path = self.path(key)
        return Stored(*self._read(path)) if path.exists() else None

    def tested(self, key: str) -> Stored | None:
        """Like `read`, with the test outputs alone. An unchanged file is read only once."""
        version = self._version(key)
        if version in self._tested:
            return self._tested[version]
        whole = self.read(key)
        if whole is None:
            return None
        outputs = whole.outputs("test")
        stored = Stored(whole.record, {f"{whole.kind}.test": outputs})
        if version and outputs.nbytes <= self._room:
            self._tested[version] = stored
            self._room -= outputs.nbytes
        return stored

    def record(self, key: str) -> Record | None:
        """Like `read`, but quick: the arrays are neither read nor checked."""
        if stored := self._tested.get(self._version(key)):
            return copy.deepcopy(stored.record)
        path = self.path(key)
        if not path.exists():
            return None
        with _reading(path), safe_open(path, "numpy") as file:
            return json.loads(file.metadata()["record"])

    def write_checkpoint(self, key: str, checkpoint: Checkpoint) -> None:
        record = {"seconds": checkpoint.seconds}
        self._write(self.path(key, "checkpoints"), record, checkpoint.state)

    def read_checkpoint(self, key: str) -> Checkpoint | None:
        path = self.path(key, "checkpoints")
        if not path.exists():
            return None
        record, state = self._read(path)
        return Checkpoint(record["seconds"], state)

    def state(self, key: str) -> str:
        """done, damaged, started or missing."""
        try:
            if self.tested(key):
                return "done"
        except DamagedFile:
            return "damaged"
        return "started" if self.path(key, "checkpoints").exists() else "missing"

    def describe(self, key: str) -> str:
        """The study that a stored member belongs to."""
        try:
            record, _ = self._read(self.path(key))
        except DamagedFile as error:
            return str(error)
        model = record["recipe"]["model"]
        return f"{record['dataset']}, {model}, {record['n']:,} examples, seed {record['seed']}"

    def _version(self, key: str) -> tuple[object, ...]:
        """It changes whenever the member's file does."""
        path = self.path(key)
        if not path.exists():
            return ()
        status = path.stat()
        return key, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _write(self, path: Path, record: Mapping[str, Any], arrays: Arrays) -> None:
        text = json.dumps({**record, "format": FORMAT, "key": path.stem})
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        header = {"record": text, "sha256": _checksum(text, arrays)}
        with self._writing():
            files.write(path, save(arrays, header), is_locked=True)

    def _read(self, path: Path) -> tuple[Any, Arrays]:
        with _reading(path), safe_open(path, "numpy") as file:
            header = file.metadata()
            record = json.loads(header["record"])
            self._check_format(record["format"])  # it may have come from a newer store
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            intact = header["sha256"] == _checksum(header["record"], arrays)
            if not intact or record["key"] != path.stem:
                raise DamagedFile(path)
        return record, arrays

    def _check_format(self, version: int) -> None:
        if version > FORMAT:
            raise BootlibError(
                f"The store {self.root} has format {version}; this bootlib reads up to {FORMAT}. "
                "Upgrade bootlib, or set BOOTLIB_STORE to another folder."
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BootlibError(
                f"Cannot write to the store {self.root}: {error.strerror}. Finished members are "
                "whole. Free some space, make it writable or set BOOTLIB_STORE, then run the "
                "command again."
            ) from None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError):
        raise DamagedFile(path) from None
    except OSError as error:
        raise BootlibError(f"Cannot read {path} ({error}). Check its permissions.") from None


def _checksum(record: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(record.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
