import json
import sys

import numpy as np
import pytest
import torch
from helpers import (
    run,
    toy_arrays,
    train_here,
)

from bootlib import (
    Arm,
    BootlibError,
    Study,
)
from bootlib.train import Run, Trainer

MODEL = """
from torch import nn
from settings_of_model import SLOPE

class Net(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.conv, self.drop, self.out = nn.Conv2d(3, 4, 3), nn.Dropout(0.1), nn.LazyLinear(classes)

    def forward(self, x):
        print("a model may print")
        x = nn.functional.leaky_relu(self.conv(x), SLOPE)
        return self.out(self.drop(x.view(len(x), -1)))

def make(num_classes):
    return Net(num_classes)
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "settings_of_model.py").write_text("SLOPE = 0.1")
    (path := tmp_path / "my modèle.py").write_text(MODEL)
    return path


def test_a_model_file_trains_in_workers_and_edits_never_reuse_members(model, tmp_path):
    np.savez(tmp_path / "toy.npz", **toy_arrays())
    options = [
        "--dataset",
        "toy.npz",
        "--model",
        f"{model.name}:make",
        "--members",
        2,
        "--lr",
        0.01,
        "--device",
        "cpu",
    ]

    def train():
        result = run("train", *options, "--json", cwd=tmp_path)
        return json.loads(result.stdout)

    assert train()["accuracy"] > 0.6  # chance is 1 in 3
    assert train()["trained"] == 0
    (tmp_path / "settings_of_model.py").write_text("SLOPE = 0.25")  # not even the model's own file
    assert train()["trained"] == 2


def test_dropout_resumes_exactly_and_an_edit_changes_the_key(model):
    study = Study(toy_arrays(), "smoke", 1, model=f"{model}:make", lr=0.01)
    (member,), trainer = study.plan().members_of(Arm()), Trainer(study.data, study.recipe, "cpu")
    whole = Run(trainer, member)
    state = [whole.state() for _ in whole.steps()][2]
    (resumed := Run(trainer, member)).restore(state)
    list(resumed.steps())
    assert torch.equal(resumed.loss, whole.loss)
    model.write_text(MODEL.replace("Dropout(0.1)", "Dropout(0.2)"))
    assert (
        Study(toy_arrays(), "smoke", 1, model=f"{model}:make", lr=0.01)
        .plan()
        .members_of(Arm())[0]
        .key
        != member.key
    )
    with pytest.raises(BootlibError, match="was edited"):  # as when a job waits in a queue
        train_here(study, Arm())


@pytest.mark.parametrize(
    "edit", [("stride=1", "stride=2"), ("[0.5]", "[0.4]"), ("ones", "zeros"), (":4]", "4:]")]
)
def test_an_edit_to_a_helper_changes_the_key(edit, tmp_path, monkeypatch):
    helper = """
import torch
from torch import nn
def crop(x):
    return x[:, :, :4]
def layers():
    norm = nn.BatchNorm2d(3)
    norm.running_mean = torch.tensor([0.5]) * torch.ones(3)
    return [nn.Conv2d(3, 3, 3, stride=1), norm, nn.AdaptiveAvgPool2d(1), nn.Flatten()]
"""
    entry = """
from torch import nn
from {} import crop, layers
class Crop(nn.Module):
    def forward(self, x):
        return crop(x)
def make():
    return nn.Sequential(Crop(), *layers())
"""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "fastnet.py").write_text(entry.format("blocks_of_model"))
    recipes = []
    for text in (helper, helper, helper.replace(*edit)):
        (tmp_path / "blocks_of_model.py").write_text(text)
        sys.modules.pop("blocks_of_model", None)
        recipes.append(Study(toy_arrays(), "smoke", model="fastnet.py:make").recipe)
    assert recipes[0] == recipes[1] != recipes[2]
    assert recipes[0].optimizer == "sgd"  # whatever the file is called


LINEAR = """
import torch
from torch import nn
def net(): return nn.Sequential(nn.Flatten(), nn.Linear(192, 3))
"""


def test_a_seed_in_a_model_file_leaves_the_members_apart(model):
    model.write_text(LINEAR + "torch.manual_seed(42)")
    study = Study(toy_arrays(), "smoke", model=f"{model}:net")
    first, second = (
        next(Trainer(study.data, study.recipe, "cpu").model(seed).parameters()) for seed in (0, 1)
    )
    assert not torch.equal(first, second)
    model.write_text(LINEAR + "torch.manual_seed(42)\none = net()\ndef make(): return one")
    with pytest.warns(UserWarning, match="every member from the same weights"):
        Study(toy_arrays(), "smoke", model=f"{model}:make")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("torch.manual_seed(0); return net()", "sets torch's seed"),
        ("return net().append(nn.Softmax(1))", "probabilities, not logits"),
        ("return one", "the same layers each time"),
    ],
)
def test_a_model_that_would_mislead_is_refused(body, cause, tmp_path, monkeypatch):
    (tmp_path / "misleading.py").write_text(f"{LINEAR}one = net()\ndef make(): {body}")
    monkeypatch.syspath_prepend(tmp_path)
    sys.modules.pop("misleading", None)
    with pytest.raises(BootlibError, match=cause):
        Study(toy_arrays(), "smoke", model="misleading:make")


def test_a_model_that_cannot_train_is_named(model):
    model.write_text(
        MODEL.replace(
            "return self.out(self.drop(x.view(len(x), -1)))",
            "return self.out(x.flatten(1)).detach()",
        )
    )
    with pytest.raises(BootlibError, match="cannot be trained"):
        Study(toy_arrays(), "smoke", model=f"{model}:make")


def test_a_torchvision_model_takes_grey_images():
    study = Study(
        toy_arrays(shape=(8, 8)), "smoke", 1, model="torchvision.models:resnet18", epochs=1, lr=0.01
    )
    train_here(study, Arm())
    assert study.predictions(Arm())[0].shape == (1, 30, 3)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("nowhere.py:f", "No such file"),
        ("no_such_module:f", "No module"),
        ("os:nothing", "no attribute"),
        ("os:getcwd", "not an nn.Module"),
        ("torch.nn:Flatten", r"not \(2, 3\)"),
    ],
)
def test_a_bad_model_is_named(spec, cause):
    with pytest.raises(BootlibError, match=f"model {spec} .*{cause}"):
        Study(toy_arrays(), "smoke", model=spec)
