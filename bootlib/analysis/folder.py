"""Tables on disk. A save leaves the old set or the new one, whenever it is cut short.

It writes every file into a hidden folder, and renames that to `.incoming`. From then on the new
set counts: readers look there first, while its files are moved into place.
"""

import hashlib
import io
import itertools
import json
import os
import shutil
from pathlib import Path

import pandas as pd

from bootlib.analysis.manifests import FORMAT, Manifest
from bootlib.messages import BootlibError

MANIFEST = "manifest.json"
WRITING = ".writing"
INCOMING = ".incoming"


def exists(folder: Path, table: str | None = None) -> bool:
    """Whether it has results, or results with this table."""
    return _current(folder, f"{table}.csv" if table else MANIFEST).exists()


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = json.loads(_current(folder, MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise ValueError(f"their format, {manifest['format']}, needs a newer bootlib")
        if not isinstance(manifest["tables"], dict):
            raise ValueError(f"{MANIFEST} lists no tables")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise unreadable(folder, error) from None
    return manifest


def read_text(folder: Path, manifest: Manifest, table: str) -> str:
    """Line ends do not count, since git changes them on Windows."""
    try:
        text = _current(folder, f"{table}.csv").read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise unreadable(folder, error) from None
    expected = manifest.get("checksums", {}).get(table)
    if not text.endswith("\n") or expected not in (None, _checksum(text)):
        raise unreadable(folder, f"{table}.csv is damaged: it was cut short or altered")
    return text


def read_table(folder: Path, manifest: Manifest, table: str) -> pd.DataFrame:
    text = read_text(folder, manifest, table)
    try:
        return pd.read_csv(io.StringIO(text), dtype={"key": str})
    except ValueError as error:
        raise unreadable(folder, error) from None


def unreadable(folder: Path, cause: object) -> BootlibError:
    return BootlibError(f"Cannot read the tables in {folder}: {cause}. Restore or export them.")


def as_text(table: pd.DataFrame) -> str:
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def write(folder: Path, manifest: Manifest, texts: dict[str, str]) -> None:
    """Make these the folder's tables. Those that its manifest listed before are removed."""
    manifest = manifest.copy()
    manifest["checksums"] = {table: _checksum(text) for table, text in sorted(texts.items())}
    files = {f"{table}.csv": text for table, text in texts.items()}
    files[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
    staging = folder / WRITING
    try:
        _move_in(folder)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        for name, text in files.items():
            with (staging / name).open("w", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
        staging.rename(folder / INCOMING)
        _move_in(folder)
    except OSError as error:
        shutil.rmtree(staging, ignore_errors=True)
        raise BootlibError(
            f"Cannot write the tables to {folder}: {error.strerror}. The folder still holds a "
            "whole set, if it had one."
        ) from None


def keep_a_copy(folder: Path) -> Path:
    """Copy the present results to `replaced-N`, and return that folder."""
    _move_in(folder)
    copies = (folder / f"replaced-{number}" for number in itertools.count(1))
    copy = next(path for path in copies if not path.exists())
    copy.mkdir()
    names = [f"{table}.csv" for table in read_manifest(folder)["tables"]]
    for name in [*names, MANIFEST]:
        if (folder / name).exists():
            shutil.copyfile(folder / name, copy / name)
    return copy


def _current(folder: Path, name: str) -> Path:
    incoming = folder / INCOMING / name
    return incoming if incoming.exists() else folder / name


def _move_in(folder: Path) -> None:
    """Finish a save, be it ours or one that was cut short. The manifest goes last."""
    incoming = folder / INCOMING
    if not incoming.exists():
        return
    if (incoming / MANIFEST).exists():
        if (folder / MANIFEST).exists():
            before = json.loads((folder / MANIFEST).read_bytes())["tables"]
            for table in before.keys() - read_manifest(folder)["tables"].keys():
                (folder / Path(f"{table}.csv").name).unlink(missing_ok=True)
        for path in [*incoming.glob("*.csv"), incoming / MANIFEST]:
            path.replace(folder / path.name)
    incoming.rmdir()


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
