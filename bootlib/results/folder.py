"""Tables on disk. A save leaves the old set or the new one, whenever it is cut short.

It writes every file into a hidden folder, and renames that to `.incoming`. From then on the new
set counts: readers look there first, while its files are moved into place. Summaries are named by
their checksums, so old and new ones stand side by side until then.
"""

import hashlib
import io
import itertools
import json
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from filelock import FileLock

from bootlib.data import files as atomic
from bootlib.results.manifests import FORMAT, Manifest
from bootlib.support.messages import BootlibError

MANIFEST = "manifest.json"
WRITING = ".writing"
INCOMING = ".incoming"
SUMMARIES = "summaries"
LOCK = ".lock"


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
    if not text.endswith("\n") or expected not in (None, _checksum(text.encode())):
        raise unreadable(folder, f"{table}.csv is damaged: it was cut short or altered")
    return text


def read_table(folder: Path, manifest: Manifest, table: str) -> pd.DataFrame:
    text = read_text(folder, manifest, table)
    try:
        rows = pd.read_csv(io.StringIO(text), dtype={"key": str}, converters={"fraction": _exact})
        if "name" in rows:  # an arm may be called NA, or 007
            rows["name"] = pd.read_csv(io.StringIO(text), dtype=str, na_filter=False)["name"]
    except ValueError as error:
        raise unreadable(folder, error) from None
    return rows


def _exact(text: str) -> float:
    """pandas' own parser can miss the last digit."""
    return float(text or "nan")


def read_summaries(folder: Path, manifest: Manifest) -> dict[str, bytes]:
    """By the arms' names. The tables are whole without them, so an absent one is no error."""
    found = {}
    for arm, checksum in manifest.get("summaries", {}).items():
        path = _summary_path(folder, arm, checksum)
        if path.exists():
            found[arm] = path.read_bytes()
            if _checksum(found[arm]) != checksum:
                raise unreadable(folder, f"{path.name} is damaged: it was cut short or altered")
    return found


def refuse_foreign(folder: Path, tables: Iterable[str]) -> None:
    """Raise if writing these tables would replace a file that bootlib did not write."""
    listed: Iterable[str] = ()
    if exists(folder):
        try:
            manifest = json.loads(_current(folder, MANIFEST).read_bytes())
            listed, _ = manifest["tables"].keys(), manifest["fingerprint"]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise _foreign(folder / MANIFEST) from None
    for table in tables:
        if table not in listed and (folder / f"{table}.csv").exists():
            raise _foreign(folder / f"{table}.csv")


def _foreign(path: Path) -> BootlibError:
    return BootlibError(
        f"{path} is in the way, and is not as bootlib wrote it. Move it, or choose another folder."
    )


def unreadable(folder: Path, cause: object) -> BootlibError:
    return BootlibError(f"Cannot read the tables in {folder}: {cause}. Restore or export them.")


def as_text(table: pd.DataFrame) -> str:
    """Numbers keep six digits. A fraction keeps all, since it says which arm a row is of."""
    if "fraction" in table:
        exact = table.fraction.map(lambda each: str(each).removesuffix(".0"), na_action="ignore")
        table = table.assign(fraction=exact)
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def write(
    folder: Path, manifest: Manifest, texts: Mapping[str, str], summaries: Mapping[str, bytes]
) -> None:
    """Make these the folder's tables. Those that its manifest listed before are removed."""
    files = {f"{table}.csv": text.encode() for table, text in texts.items()}
    manifest = manifest.copy()
    manifest["checksums"] = {table: _checksum(files[f"{table}.csv"]) for table in sorted(texts)}
    manifest.pop("summaries", None)
    if summaries:
        manifest["summaries"] = {arm: _checksum(each) for arm, each in sorted(summaries.items())}
    files[MANIFEST] = (json.dumps(manifest, indent=2) + "\n").encode()
    staging = folder / WRITING
    try:
        _move_in(folder)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        for arm, summary in summaries.items():
            path = _summary_path(folder, arm, _checksum(summary))
            path.parent.mkdir(exist_ok=True)
            atomic.write(staging / path.name, summary)
            (staging / path.name).replace(path)
        for name, content in files.items():
            atomic.write(staging / name, content)
        staging.rename(folder / INCOMING)
        _move_in(folder)
    except OSError as error:
        shutil.rmtree(staging, ignore_errors=True)
        raise BootlibError(
            f"Cannot write the tables to {folder}: {error.strerror}. The folder still holds a "
            "whole set, if it had one."
        ) from None


def finish_saving(folder: Path) -> None:
    """After a kill, the files that other programs see are stale until the new set is moved in."""
    if (folder / INCOMING).exists():
        with FileLock(folder / LOCK):  # its writer may be alive
            _move_in(folder)


def keep_a_copy(folder: Path) -> Path:
    """Copy the present results to `replaced-N`, and return that folder."""
    _move_in(folder)
    copies = (folder / f"replaced-{number}" for number in itertools.count(1))
    copy = next(path for path in copies if not path.exists())
    copy.mkdir()
    for path in [*_listed_files(folder, read_manifest(folder)), folder / MANIFEST]:
        if path.exists():
            target = copy / path.relative_to(folder)
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, target)
    return copy


def _listed_files(folder: Path, manifest: Manifest) -> set[Path]:
    tables = {folder / Path(f"{table}.csv").name for table in manifest["tables"]}
    summaries = manifest.get("summaries", {}).items()
    return tables | {_summary_path(folder, arm, checksum) for arm, checksum in summaries}


def _summary_path(folder: Path, arm: str, checksum: str) -> Path:
    name = re.sub(r"[^A-Za-z0-9.]+", "-", f"{arm[:60]} {checksum}")
    return folder / SUMMARIES / f"{name}.safetensors"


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
            before = _listed_files(folder, json.loads((folder / MANIFEST).read_bytes()))
            for path in before - _listed_files(folder, read_manifest(folder)):
                path.unlink(missing_ok=True)
        for path in [*incoming.glob("*.csv"), incoming / MANIFEST]:
            path.replace(folder / path.name)
    incoming.rmdir()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
