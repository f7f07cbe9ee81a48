"""The files of a report's folder. A report replaces those that it wrote, and never any other.

A list of checksums says which they are, so a file that the user has changed is the user's.
"""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from bootlib import atomic
from bootlib.messages import BootlibError, some

PAGE = "index.html"
ANSWER = "tables/answer.csv"
VERDICTS = "tables/verdicts.csv"
CHECKSUMS = "bootlib-report.json"
RELEASED_PAGE = rb"<title>(Should I bag|Does bagging help)\? .*>Made by bootlib on "
RELEASED_FIGURES = (
    "Answer",
    "Bootstrap minus deep ensemble",
    "Calibration",
    "Ensemble size",
    "Ensemble size at equal epochs",
    "Ensemble size at equal steps",
    "Members",
)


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
        atomic.write(folder / name, content)
    for name in old.keys() - new.keys():
        (folder / name).unlink()
    _vouch(folder, checksums=new)


def _vouch(folder: Path, **lists: dict[str, str]) -> None:
    atomic.write(folder / CHECKSUMS, json.dumps(lists, indent=2).encode() + b"\n")


def _ours(folder: Path) -> list[str]:
    try:
        lists = json.loads(_read(folder / CHECKSUMS))
        vouched = [*lists["checksums"].items(), *lists.get("replaced", {}).items()]
    except (ValueError, KeyError, TypeError, AttributeError):
        return _of_a_release(folder)
    paths = [folder / PAGE, *folder.glob("figures/*"), folder / ANSWER, folder / VERDICTS]
    names = [path.relative_to(folder).as_posix() for path in paths]
    unchanged = [name for name in names if (name, _checksum(_read(folder / name))) in vouched]
    return [*unchanged, CHECKSUMS]


def _of_a_release(folder: Path) -> list[str]:
    """Releases up to 1fd3688 kept no checksums, but their page holds each of its figures whole."""
    page = _read(folder / PAGE)
    if not re.search(RELEASED_PAGE, page, re.DOTALL):
        return []
    names = []
    for title in RELEASED_FIGURES:
        png, pdf = figure(title, "png"), figure(title, "pdf")
        if (picture := _read(folder / png)) and base64.b64encode(picture) in page:
            names += [pdf, png] if b"Matplotlib" in _read(folder / pdf) else [png]
    if _read(folder / VERDICTS).startswith(b"clause,claim,budget,verdict,"):
        names.append(VERDICTS)
    return [*names, PAGE]


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _checksum(content: bytes) -> str:
    """Line ends do not count, since git changes them on Windows."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
