"""Where bootlib keeps its files, and the one way to write one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write(path: Path, content: bytes, is_locked: bool = False) -> None:
    """Whenever it is cut short, the old file or the new one is whole."""
    with replacing(path, is_locked) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(path: Path, is_locked: bool = False) -> Iterator[Path]:
    """Gives a path of the same name to write to, which then takes the place of `path`.

    Any OSError names `path`. A caller that holds a lock on it clears up after a killed writer.
    """
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must stay one
            yield path
            return
        target = path.resolve()  # and so must a link
        staging = target.with_name(f".{target.name if is_locked else uuid.uuid4().hex}.partial")
        staging.mkdir(exist_ok=True)
        try:
            draft = staging / path.name
            draft.unlink(missing_ok=True)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or f"~/.cache/bootlib/{default}").expanduser().resolve()
