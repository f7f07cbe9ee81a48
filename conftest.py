import os
import socket
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import torch

from bootlib import Arm, Results, Study

torch.set_num_threads(1)  # as in a worker, so that results match theirs bit for bit
TRAINED_FIXTURES = {"trained", "smoke"}
SLOW_EXAMPLES = ("bootlib.study.", "bootlib.report.write")


@pytest.fixture(scope="session", autouse=True)
def offline():
    """Send every download to a loopback port of ours that refuses it."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            patch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, "127.0.0.1,localhost")
        for name in [name for name in os.environ if name.startswith("BOOTLIB_")]:
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("BOOTLIB_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("BOOTLIB_DATA", str(tmp_path / "data"))


@pytest.fixture(autouse=True)
def private_style():
    """A page of the book sets rcParams for its whole process."""
    with matplotlib.rc_context():
        yield


@pytest.fixture(autouse=True)
def docstring_examples(request, private_folders, doctest_namespace, tmp_path, monkeypatch):
    """They run in the checkout, share one store, and write only to `scratch`."""
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(Arm=Arm, Results=Results, Study=Study, scratch=tmp_path)
        monkeypatch.setenv("BOOTLIB_STORE", str(tmp_path.parent / "examples"))
        monkeypatch.chdir(Path(__file__).parent)
        if ".Ensemble." in request.node.name:
            x = np.linspace(0, 1, 100)[:, None]
            data = {"x_train": x, "y_train": np.where(x < 0.5, "cat", "dog")}
            doctest_namespace["pets"] = Study(data, model="tree", workers=1).ensemble(Arm())


def pytest_collection_modifyitems(items):
    for item in items:
        if TRAINED_FIXTURES & set(item.fixturenames) or item.name.startswith(SLOW_EXAMPLES):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The whole smoke study of the embedded sample."""
    study = Study("fashion_sample", "smoke", device="cpu", store=tmp_path_factory.mktemp("store"))
    study.train()
    return study


@pytest.fixture(scope="session")
def smoke(trained):
    return trained.results()
