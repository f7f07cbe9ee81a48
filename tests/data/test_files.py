import os
import re

import pytest
from helpers import full_disk

from bootlib.data import files


def test_a_failed_write_names_the_path_and_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with full_disk(10), pytest.raises(OSError, match=re.escape(f"'{path}'")):
        files.write(path, bytes(100))
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    link.symlink_to(private)
    files.write(link, b"new")
    assert link.is_symlink() and private.read_bytes() == b"new"
    assert private.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        files.write(pipe, b"new")
        assert reader.read() == b"new"


def test_two_writers_do_not_mix(tmp_path):
    path = tmp_path / "file"
    with files.replacing(path) as draft:
        draft.write_bytes(b"slow")
        files.write(path, b"quick")
        assert path.read_bytes() == b"quick"
    assert path.read_bytes() == b"slow"


def test_a_lock_holder_clears_up_after_a_killed_one(tmp_path):
    path = tmp_path / "file"
    killed = files.replacing(path, is_locked=True)
    killed.__enter__().write_bytes(b"half")
    files.write(path, b"new", is_locked=True)
    assert list(tmp_path.iterdir()) == [path]
