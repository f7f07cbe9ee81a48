import json
import re
import sys

import numpy as np
import pytest
import torch
from helpers import houses, run, stored, toy_arrays, train_here, trained_here

from bootlib import Arm, BootlibError, Study
from bootlib.study.networks import Resumable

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


@pytest.mark.slow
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
    (member,), trainer = study.plan().members_of(Arm()), study.plan().learner("cpu")
    whole = Resumable(trainer, member)
    state = [whole.states() for _ in whole.steps()][2]
    (resumed := Resumable(trainer, member)).restore(state)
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
    learner, members = study.plan().learner("cpu"), study.plan().members_of(Arm())
    first, second = (next(learner.model(member).parameters()) for member in members[:2])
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


@pytest.mark.slow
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


MASKED = """
import torch
from torch import nn
class Masked(nn.Linear):
    def forward(self, x):
        import masks_of_model
        return super().forward(x.flatten(1) / torch.from_numpy(masks_of_model.mask()))
def make(): return Masked(192, 3)
"""
HELPERS = {
    "in its code": "def mask(): return np.float32([{value}])",
    "at its top level": "MASK = np.load('mask.npy')\ndef mask(): return MASK",
    "in a file that it reads": "def mask(): return np.load('mask.npy')",
}


@pytest.mark.parametrize("where", HELPERS)
def test_an_edit_to_an_array_changes_the_key(where, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "masked.py").write_text(MASKED)
    recipes = []
    for value in (2, 2, 3):
        helper = "import numpy as np\n" + HELPERS[where].format(value=value)
        (tmp_path / "masks_of_model.py").write_text(helper)
        np.save("mask.npy", np.float32([value]))
        sys.modules.pop("masks_of_model", None)
        recipes.append(Study(toy_arrays(), "smoke", model=f"{tmp_path}/masked.py:make").recipe)
    assert recipes[0] == recipes[1] != recipes[2]


NOTEBOOK = """
from torch import nn
WIDTH = 8
def hidden(x): return x.relu()
class Net(nn.Module):
    def __init__(self, in_features, out_features):
        super().__init__()
        self.first, self.last = nn.Linear(in_features, WIDTH), nn.Linear(WIDTH, out_features)
    def forward(self, x):
        return self.last(hidden(self.first(x)))
"""


def from_a_notebook(code):
    names = {"__name__": "__main__"}
    exec(code, names)
    return Study(houses(), "laptop", 2, target="price", model=names["Net"], workers=1)


def test_a_notebooks_model_is_keyed_by_its_code_and_values():
    edits = [("", ""), ("WIDTH = 8", "WIDTH = 9"), ("relu", "tanh"), ("(x)))", "(2 * x)))")]
    recipes = [from_a_notebook(NOTEBOOK.replace(*edit)).recipe for edit in edits]
    assert len(set(recipes)) == len(edits)
    assert from_a_notebook(f"\n\n{NOTEBOOK}\nunrelated = 1").recipe == recipes[0]


@pytest.mark.slow
def test_a_notebooks_model_trains_in_a_worker():
    study = from_a_notebook(NOTEBOOK)
    table = houses(50, seed=1)
    errors = study.ensemble(Arm()).predict(table) - table.price
    assert errors.std() < table.price.std() / 3


RANDOM = """
import random
import numpy as np
import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([nn.Linear(192, 192) for _ in range(3)])
        self.out = nn.Linear(192, 3)
    def forward(self, x):
        x = x.flatten(1)
        if self.training:
            x = x * random.gauss(1, 0.1) * np.random.normal(1, 0.1)
        for block in self.blocks:
            if not self.training or torch.rand(()) < 0.4:
                x = x + 0.1 * block(x)
        return self.out(x)
"""


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
def test_any_generator_and_skipped_layers_resume_exactly(optimizer, model):
    model.write_text(RANDOM)
    options = {"model": f"{model}:Net", "optimizer": optimizer, "lr": 0.001}
    study = Study(toy_arrays(), "smoke", 1, **options)
    assert study.recipe == Study(toy_arrays(), "smoke", 1, **options).recipe
    train_here(study, Arm())
    (member,), (whole,) = study.plan().members_of(Arm()), stored(study, Arm())
    trainer = study.plan().learner("cpu")
    first = Resumable(trainer, member)
    next(first.steps())
    states = first.states()
    second = Resumable(trainer, member)
    second.restore(states)
    list(second.steps())
    np.testing.assert_array_equal(second.fits()[0].outputs["test"], whole.outputs("test"))


def test_a_last_sigmoid_is_refused_and_a_hidden_one_is_named_after_training(model):
    model.write_text(LINEAR + "def make(): return net().append(nn.Sigmoid())")
    with pytest.raises(BootlibError, match="ends in a sigmoid"):
        Study(toy_arrays(), "smoke", 2, model=f"{model}:make")
    model.write_text(LINEAR + "def make(): return net().append(nn.Hardtanh(0, 1))")
    study = trained_here(toy_arrays(), "smoke", 2, model=f"{model}:make")
    assert "look like probabilities" in study.results(Arm()).manifest["warnings"][0]


def test_an_error_shows_the_users_line_and_none_of_ours(model):
    model.write_text(MODEL.replace('print("a model may print")', "assert len(x) == 2, 'too many'"))
    study = Study(toy_arrays(), "smoke", 1, model=f"{model}:make")
    with pytest.raises(BootlibError, match="AssertionError: too many") as error:
        train_here(study, Arm())
    assert re.findall(r'File "(.*)", line (\d+)', str(error.value)) == [(str(model), "11")]


def test_a_setting_from_anywhere_changes_the_key(model, tmp_path, monkeypatch):
    (tmp_path / "constants_of_model.py").write_text("import numpy\nMEAN = numpy.ones(3)")
    imports = "import os, constants_of_model, settings_of_model\n"
    model.write_text(imports + MODEL.replace("(0.1)", "(float(os.environ['RATE']))"))
    recipes = []
    for rate in ("0.1", "0.1", "0.2"):
        monkeypatch.setenv("RATE", rate)
        recipes.append(Study(toy_arrays(), "smoke", model=f"{model}:make").recipe)
    assert recipes[0] == recipes[1] != recipes[2]


PRETRAINED = """
import torch
from torch import nn
def make():
    backbone = nn.Linear(192, 8)
    backbone.load_state_dict(torch.load("weights.pt"))
    {}
    return nn.Sequential(nn.Flatten(), backbone, nn.Linear(8, 3))
"""


@pytest.mark.parametrize(
    ("line", "lr", "warns"),
    [
        ("", None, True),
        ("", 0.1, False),
        ("backbone.requires_grad_(False)", None, False),
        ("backbone.reset_parameters()", None, False),
        ("nn.init.eye_(backbone.weight)", None, False),
    ],
)
def test_pretrained_weights_never_silently_get_the_rate_for_new_ones(
    line, lr, warns, model, monkeypatch
):
    monkeypatch.chdir(model.parent)
    torch.save(torch.nn.Linear(192, 8).state_dict(), "weights.pt")
    model.write_text(PRETRAINED.format(line))
    study = trained_here(toy_arrays(), "smoke", 2, model=f"{model}:make", lr=lr, arms=[Arm()])
    warnings = study.results(Arm()).manifest["warnings"]
    assert any("pretrained" in each and "--lr" in each for each in warnings) == warns
    assert study.recipe.lr == 0.1


def test_a_class_with_annotations_is_fingerprinted(model):
    model.write_text(MODEL.replace("(nn.Module):", "(nn.Module):\n    width: int = 4"))
    first, second = (Study(toy_arrays(), "smoke", model=f"{model}:make") for _ in range(2))
    assert first.recipe == second.recipe


@pytest.mark.slow
def test_a_model_file_is_compiled_once_and_its_members_are_as_ever(model, monkeypatch):
    text = MODEL.replace('print("a model may print")', "x = flipped(x)")
    text = text.replace("super()", "super(Net, self)").replace("(0.1)", "(0)")
    text = text.replace("nn.Conv2d(3, 4, 3)", "SHARED").replace("nn.LazyLinear(", "nn.Linear(144, ")
    model.write_text(text + "SHARED = nn.Conv2d(3, 4, 3)\ndef flipped(x): return -x")
    plan = Study(toy_arrays(), "smoke", 3, model=f"{model}:make", lr=0.01).plan(Arm())

    def outputs():
        trainer = plan.learner("cpu")
        for member in plan.all_members():
            run = Resumable(trainer, member)
            list(run.steps())
            yield run.fits()[0].outputs["test"]

    graphs, real = [], torch.compile

    def counting(graph, inputs):
        graphs.append(graph)
        return graph

    eager = list(outputs())
    torch.compiler.reset()
    monkeypatch.setenv("BOOTLIB_COMPILE", "default")
    monkeypatch.setattr(torch, "compile", lambda loss, mode, dynamic: real(loss, backend=counting))
    np.testing.assert_allclose(list(outputs()), eager, atol=1e-5)
    assert len(graphs) == 1
