"""A small timm model with random weights stands in for a pretrained one."""

import http.server
import json
import os
import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from helpers import houses, run, toy_arrays, train_plan, trained_here
from PIL import Image
from safetensors.torch import save_file
from torchvision import transforms

from bootlib import Arm, BootlibError, Study, cli, report
from bootlib.own.tables import backbones

SIDE, MEAN, STD = 24, (0.2, 0.4, 0.6), (0.5, 0.3, 0.1)


def save_model(folder, seed=0):
    torch.manual_seed(seed)
    network = timm.create_model("test_resnet", num_classes=0).eval()
    folder.mkdir(exist_ok=True)
    save_file(network.state_dict(), folder / "model.safetensors")
    preparation = {"input_size": [3, SIDE, SIDE], "mean": MEAN, "std": STD, "crop_pct": 0.75}
    preparation |= {"interpolation": "bilinear", "first_conv": "conv1.0", "classifier": "fc"}
    config = {"architecture": "test_resnet", "num_classes": 0, "pretrained_cfg": preparation}
    (folder / "config.json").write_text(json.dumps(config))
    return network


@pytest.fixture
def backbone(tmp_path):
    save_model(tmp_path / "model")
    return f"local-dir:{tmp_path / 'model'}"


def photos(root, count=30, side=200):
    """Dark and light ones, of several sizes and modes."""
    rng = np.random.default_rng(0)
    for number in range(count):
        name, level = (("dark", 0), ("light", 200))[number % 2]
        pixels = level + rng.integers(20, size=(side + number, side, 3), dtype=np.uint8)
        (root / name).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(pixels).convert("RGB" if number % 3 else "L")
        image.save(root / name / f"{number}.jpg")
    return root


def test_embeddings_are_the_networks_at_its_own_size_and_normalisation(backbone, tmp_path):
    network = save_model(tmp_path / "model")
    prepare = [transforms.Resize(32), transforms.CenterCrop(SIDE), transforms.ToTensor()]
    prepare = transforms.Compose([*prepare, transforms.Normalize(MEAN, STD)])
    test = Study(photos(tmp_path / "photos"), backbone=backbone).data.test
    images = [prepare(Image.open(tmp_path / "photos" / file).convert("RGB")) for file in test.ids]
    np.testing.assert_allclose(test.x, network(torch.stack(images)).detach(), rtol=1e-4, atol=1e-5)


def test_each_image_is_embedded_once_for_each_set_of_weights(backbone, tmp_path, capsys):
    folder = photos(tmp_path / "photos")

    def embedded(**options):
        study = Study(folder, backbone=backbone, **options)
        lines = [line for line in capsys.readouterr().err.splitlines() if "Embedding" in line]
        return sum(int(line.split()[1]) for line in lines), study.data.fingerprint

    assert embedded(train_size=10)[0] == 16
    count, fingerprint = embedded()
    assert count == 14 and embedded() == (0, fingerprint) and embedded(folds=3)[0] == 0
    for file in (tmp_path / "store/embeddings").rglob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:-4] + b"1234")
    assert embedded() == (30, fingerprint)
    save_model(tmp_path / "model", seed=1)
    count, other = embedded()
    assert count == 30 and other != fingerprint


@pytest.mark.parametrize("model", ["ridge", "mlp-8"])
def test_from_a_folder_to_a_report_and_predictions_on_raw_images(model, backbone, tmp_path):
    folder = photos(tmp_path / "photos")
    study = trained_here(folder, members=2, backbone=backbone, model=model)
    page = report.write(study.results(Arm("bootstrap")), tmp_path / "report").read_text()
    assert "--backbone" in page and "test images" in page

    new = photos(tmp_path / "new", count=4, side=150)
    words = ["predict", str(new), "--dataset", str(folder), "--backbone", backbone]
    assert (
        cli.main([*words, "--members", "2", "--model", model, "--out", str(tmp_path / "p.csv")])
        == 0
    )
    predicted = pd.read_csv(tmp_path / "p.csv")
    assert list(predicted.prediction) == [file.split("/")[0] for file in predicted.file]
    assert list(study.ensemble(Arm()).predict(np.full((1, 300, 200), 200))) == ["light"]


def test_arrays_of_any_size_and_folds(backbone):
    arrays = toy_arrays(30, shape=(130, 140), classes=2)
    del arrays["x_test"], arrays["y_test"]
    study = Study(arrays, members=2, backbone=backbone, model="ridge", folds=3, device="cpu")
    for plan in study.plans(Arm()):
        train_plan(plan)
    assert study.score(Arm())["accuracy"] == 1 and len(study.data.test) == 30


def test_memory_does_not_grow_with_the_images(backbone, tmp_path, monkeypatch):
    monkeypatch.setattr(backbones.joblib, "cpu_count", lambda: 1)
    Study(photos(tmp_path / "few", count=10), backbone=backbone)  # which imports what it needs
    folder = photos(tmp_path / "many", count=60, side=500)
    tracemalloc.start()
    Study(folder, backbone=backbone)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60 * 500 * 500 * 3 / 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backbone": "resnet19"}, "Unknown backbone 'resnet19'"),
        ({"backbone": "resnet18.nonesuch"}, "resnet18.nonesuch"),
        ({"backbone": "local-dir:nowhere"}, "Cannot get the weights of backbone local-dir:nowhere"),
        ({"backbone": "resnet18", "size": 32}, "Leave out --size"),
        ({"backbone": "resnet18", "dataset": houses(), "target": "price"}, "is a table"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(BootlibError, match=cause):
        Study(**{"dataset": toy_arrays()} | options)


@pytest.mark.slow
def test_a_failed_download_names_the_model_and_the_remedy(tmp_path):
    class Missing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Missing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        words = ["--dataset", "fashion_sample", "--backbone", "resnet18.a1_in1k"]
        done = run("train", *words, env=others | hub)
        server.shutdown()
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "backbone resnet18.a1_in1k" in done.stderr and "local-dir:FOLDER" in done.stderr


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_another_size_has_its_own_embeddings_and_reaches_a_worker(name, tmp_path):
    images = np.random.default_rng(0).integers(256, size=(3, 8, 8, 3), dtype=np.uint8)
    small, large = (
        backbones.Backbone(name, tmp_path, side=side, pretrained=False) for side in (32, 64)
    )
    expected = small.rows(images).own
    assert not np.allclose(large.rows(images).own, expected)
    assert np.array_equal(pickle.loads(pickle.dumps(small)).rows(images).own, expected)


def test_the_users_random_numbers_are_left_alone(backbone, monkeypatch):
    seeds, state = [], torch.get_rng_state()
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    Study(toy_arrays(30), backbone=backbone, device="cpu")
    assert not seeds and torch.equal(torch.get_rng_state(), state)


def test_equal_pixels_are_copies_whatever_their_files(backbone, tmp_path):
    folder = photos(tmp_path / "photos", side=20)
    for file in list(folder.rglob("*.jpg")):
        Image.open(file).save(file.with_suffix(".png"), dpi=(300, 300))
    data = Study(folder, backbone=backbone).data
    train, test = ({name[:-4] for name in split.ids} for split in (data.train, data.test))
    assert len(test) == 6 and not train & test
