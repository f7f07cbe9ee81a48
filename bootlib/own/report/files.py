"""The files of a report's folder. A report replaces those that it wrote, and never any other.

A list of checksums says which they are, so a file that the user has changed is the user's.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from bootlib.data import files
from bootlib.support.messages import BootlibError, some

PAGE = "index.html"
ANSWER = "tables/answer.csv"
VERDICTS = "tables/verdicts.csv"
CHECKSUMS = "bootlib-report.json"


def figure(title: str, extension: str) -> str:
    return f"figures/{title.lower().replace(' ', '_')}.{extension}"


def refuse_foreign(folder: Path, names: Iterable[str]) -> None:
    ours = _ours(folder)
    taken = [name for name in [*names, CHECKSUMS] if os.path.lexists(folder / name)]
    if foreign := [str(folder / name) for name in taken if name not in ours]:
        raise BootlibError(
            f"The report would overwrite {some(foreign)}, which bootlib did not write or which was "
            "changed since. Choose another folder, or move what is in the way."
        )


def replace(folder: Path, contents: dict[str, bytes]) -> None:
    """Whenever this is cut short, each file that it leaves is whole, and known as ours."""
    refuse_foreign(folder, contents)
    old = {name: _checksum(_read(folder / name)) for name in _ours(folder) if name != CHECKSUMS}
    new = {name: _checksum(content) for name, content in contents.items()}
    _vouch(folder, checksums=new, replaced=old)
    for name, content in contents.items():
        files.write(folder / name, content)
    for name in old.keys() - new.keys():
        (folder / name).unlink()
    _vouch(folder, checksums=new)


def _vouch(folder: Path, **lists: dict[str, str]) -> None:
    files.write(folder / CHECKSUMS, json.dumps(lists, indent=2).encode() + b"\n")


def _ours(folder: Path) -> list[str]:
    try:
        lists = json.loads(_read(folder / CHECKSUMS))
        vouched = [*lists["checksums"].items(), *lists.get("replaced", {}).items()]
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
    paths = [folder / PAGE, *folder.glob("figures/*"), folder / ANSWER, folder / VERDICTS]
    names = [path.relative_to(folder).as_posix() for path in paths]
    unchanged = [name for name in names if (name, _checksum(_read(folder / name))) in vouched]
    return [*unchanged, CHECKSUMS]


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _checksum(content: bytes) -> str:
    """Line ends do not count, since git changes them on Windows."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
