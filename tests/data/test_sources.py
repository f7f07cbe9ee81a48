import functools
import gzip
import hashlib
import http.server
import io
import pickle
import struct
import tarfile
import threading

import numpy as np
import pytest
from helpers import ROOT, toy_arrays, write_folder
from torchvision import datasets

from bootlib import BootlibError
from bootlib.data import catalogue, sources
from bootlib.study import given


@pytest.fixture
def server(tmp_path):
    """Serve a file on loopback: returns its address and MD5."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, kwargs={"poll_interval": 0.01}).start()

        def serve(name, content):
            (tmp_path / name).write_bytes(content)
            return f"http://127.0.0.1:{httpd.server_port}/{name}", hashlib.md5(content).hexdigest()

        yield serve
        httpd.shutdown()


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist"])
def test_download_of_idx_files(name, server, monkeypatch):
    arrays, resources = toy_arrays(40, (28, 28), 10), []
    for split, stem in (("train", "train"), ("test", "t10k")):
        for kind, array in (
            ("images-idx3", arrays[f"x_{split}"]),
            ("labels-idx1", arrays[f"y_{split}"]),
        ):
            header = struct.pack(f">{array.ndim + 1}i", 0x800 + array.ndim, *array.shape)
            url, md5 = server(
                file := f"{stem}-{kind}-ubyte.gz",
                gzip.compress(header + array.astype("u1").tobytes()),
            )
            resources.append((file, md5))
    source = getattr(datasets, catalogue.IMAGES[name].torchvision)
    monkeypatch.setattr(source, "mirrors", [url.removesuffix(file)])
    monkeypatch.setattr(source, "resources", resources)
    assert given.data(name).fingerprint == given.data(arrays).fingerprint


@pytest.mark.parametrize(
    ("name", "classes", "key"), [("cifar10", 10, "labels"), ("cifar100", 100, "fine_labels")]
)
def test_download_of_cifar_archives(name, classes, key, server, monkeypatch):
    arrays, source = toy_arrays(200, (32, 32, 3), classes), getattr(datasets, name.upper())
    files = {
        source.meta["filename"]: pickle.dumps({source.meta["key"]: list(map(str, range(classes)))})
    }
    for split in ("train", "test"):
        planes = arrays[f"x_{split}"].transpose(0, 3, 1, 2).reshape(-1, 3072)
        files[split] = pickle.dumps({"data": planes, key: arrays[f"y_{split}"].tolist()})
        monkeypatch.setattr(
            source, f"{split}_list", [[split, hashlib.md5(files[split]).hexdigest()]]
        )
    monkeypatch.setitem(source.meta, "md5", hashlib.md5(files[source.meta["filename"]]).hexdigest())
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for file, content in files.items():
            (info := tarfile.TarInfo(f"{source.base_folder}/{file}")).size = len(content)
            archive.addfile(info, io.BytesIO(content))
    url, md5 = server(source.filename, buffer.getvalue())
    monkeypatch.setattr(source, "url", url)
    monkeypatch.setattr(source, "tgz_md5", md5)
    assert given.data(name).fingerprint == given.data(arrays).fingerprint


@pytest.mark.parametrize("failure", ["not found", "corrupt"])
def test_a_failed_download_says_which_file_goes_where(failure, server, monkeypatch, tmp_path):
    url, _ = server("archive", b"not an archive")
    monkeypatch.setattr(datasets.CIFAR10, "url", url + "-missing" * (failure == "not found"))
    with pytest.raises(BootlibError, match="-p dataset fashion_sample") as error:
        given.data("CIFAR-10")
    assert str(tmp_path / "data" / "cifar10.npz") in str(error.value)


def test_a_local_copy_is_used_checked_and_never_substituted(tmp_path):
    (tmp_path / "data").mkdir()
    path, arrays = tmp_path / "data" / "cifar10.npz", toy_arrays(40, (32, 32, 3), 10)
    np.savez(path, **arrays)
    assert given.data("Cifar 10").fingerprint == given.data(arrays).fingerprint
    assert "differs from the one behind" in given.data("cifar10").note
    whole = path.read_bytes()
    for damaged in (whole[:5000], b"", whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]):
        path.write_bytes(damaged)
        with pytest.raises(BootlibError, match=r"cifar10\.npz is damaged"):
            given.data("cifar10")
    np.savez(path, **toy_arrays(40, (28, 28), 10))
    with pytest.raises(BootlibError, match="is not CIFAR-10"):
        given.data("cifar10")
    (tmp_path / "data/mnist.npz").write_bytes(
        (ROOT / "bootlib/data/sample/fashion_sample.npz").read_bytes()
    )
    with pytest.raises(BootlibError, match="holds Embedded Fashion sample, not MNIST"):
        given.data("mnist")


def test_the_embedded_sample():
    data = given.data("fashion_sample")
    assert list(np.bincount(data.train.y)) == [600] * 10
    assert list(np.bincount(data.test.y)) == [200] * 10
    assert (ROOT / "bootlib/data/sample/fashion_sample.npz").stat().st_size < 4e6


def test_a_name_that_became_a_number_never_opens_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("2024", "2024_01", "007", "7"):
        write_folder(tmp_path / name)
    assert given.data(2024).name == "2024/"
    for number, remedy in ((202401, r"\./2024_01"), (7, r"\./007 or \./7")):
        with pytest.raises(BootlibError, match=f"papermill.*{remedy}"):
            given.data(number)


def test_a_table_is_downloaded_only_if_its_checksum_is_right(server, monkeypatch, tmp_path):
    content = "".join(f"{row} {row % 7}\t{row / 3}\n" for row in range(30)).encode()
    entry = catalogue.RegressionTable("yacht", "yacht", hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(catalogue.TABLES, "yacht", entry)
    url, _ = server("yacht", content[:-9])
    monkeypatch.setattr(sources, "TABLE_URL", url.replace("/yacht", "/{}"))
    with pytest.raises(BootlibError, match="invalid hash"):
        given.data("yacht")
    assert not list((tmp_path / "data").iterdir())

    server("yacht", content)
    assert sorted(given.data("Yacht").test.ids) == sorted(
        np.random.RandomState(1).permutation(30)[27:]
    )
    (tmp_path / "data/yacht.txt").write_bytes(content + b"1 2 3")
    with pytest.raises(BootlibError, match="is not the table yacht"):
        given.data("yacht")
