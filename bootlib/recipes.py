"""How a member is trained, at each scale."""

import math
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import Any

from bootlib.support import inputs

SCALES = ("smoke", "laptop", "full", "converged", "gpu", "paper")  # smallest first
PRECISIONS = ("fp32", "bf16")
OPTIMIZERS = ("sgd", "adam", "adamw", "muon")
SCHEDULES = ("triangle", "constant", "stairs", "cosine")
CHOICES = {
    "optimizer": (*OPTIMIZERS, "none"),
    "schedule": SCHEDULES,
    "precision": (*PRECISIONS, "auto"),
}


@dataclass(frozen=True)
class Recipe:
    """A network and how it is trained. Most settings are a :class:`~bootlib.Study`'s options."""

    model: str
    epochs: float  # a Fraction if it comes from a number of steps, to give that back exactly
    lr: float
    batch_size: int
    optimizer: str = "sgd"
    schedule: str = "triangle"
    weight_decay: float = 5e-4
    shift: int = 0  # the most pixels that a training image is moved by, with zeros behind it
    flip: bool = False
    standardise: bool = True  # otherwise pixels are in [0, 1]
    train_size: int | None = None  # at most; None is all
    test_size: int | None = None
    model_fingerprint: str = ""  # of a user's model, so that editing it changes the key
    precision: str = "auto"  # or fp32, bf16; auto is fp32 on a CPU, and mixed on a GPU
    variance: bool = False  # in regression, predict one beside the mean
    shortcuts: bool = False  # in bf16, Muon's products in bf16 too, and Fourier convolutions
    bins: int = 0  # that `mlp` cuts each number into
    width: int = 0  # of `mlp`'s hidden layers; with 0 it has none, and is a linear model

    def __post_init__(self) -> None:
        for name in ("epochs", "lr", "weight_decay"):  # 1 and 1.0 must hash alike
            if not isinstance(getattr(self, name), Fraction):
                object.__setattr__(self, name, float(getattr(self, name)))
        for name, known in CHOICES.items():  # or a misspelt one would train as the default does
            object.__setattr__(self, name, inputs.choice(name, getattr(self, name), known))

    @property
    def has_steps(self) -> bool:
        """A scikit-learn estimator trains itself, and takes none of ours."""
        return self.optimizer != "none"

    def rate(self, step: int, steps: int) -> float:
        """The learning rate. A schedule stretches with the member's steps."""
        if self.schedule == "constant":
            return self.lr
        if self.schedule == "stairs":
            # In 200ths of the training: one to warm up, then ×0.2 at 60, 120 and 160.
            warm_up = min(1, 200 * (step + 1) / steps)
            drops = sum(200 * step >= epoch * steps for epoch in (60, 120, 160))
            return self.lr * warm_up * 0.2**drops
        done = (step + 0.5) / steps
        if self.schedule == "cosine":
            return self.lr * (1 + math.cos(math.pi * done)) / 2
        return self.lr * min(done / 0.2, (1 - done) / 0.8)

    def to_dict(self) -> dict[str, Any]:
        """As keys, records and manifests hold it.

        A new field must be left out at its default, so that stored members keep their keys.
        """
        values = asdict(self)
        values["epochs"] = float(self.epochs)
        if self.precision != "bf16":
            del values["precision"]
        for name in ("variance", "shortcuts", "bins", "width"):
            if not values[name]:
                del values[name]
        return values


# The paper's two: for the CIFARs, which add flips below, and for the MNISTs.
WIDE_RESNET = Recipe(
    model="wrn-28-10",
    epochs=200,
    lr=0.4,
    batch_size=512,
    schedule="stairs",
    weight_decay=4e-4,  # Keras's L2 of 2e-4
    shift=2,
)
LENET = Recipe(
    model="lenet",
    epochs=21,
    lr=1e-3,
    batch_size=256,
    optimizer="adam",
    schedule="constant",
    weight_decay=0,
    standardise=False,
)

# Each scale's recipe for a user's images, then what each named data set changes in it. The laptop,
# full and converged recipes are frozen. benchmarks/recipes.py chose them, on held-out images.
BASE = {
    "smoke": Recipe(
        model="cnn-16-32-64",
        epochs=4,
        lr=0.1,
        batch_size=32,
        optimizer="muon",
        train_size=300,
        test_size=300,
    ),
    "laptop": Recipe(
        model="cnn-32-64-128-128",
        epochs=14,
        lr=0.1,
        batch_size=128,
        optimizer="muon",
        train_size=5000,
    ),
    "full": Recipe(
        model="cnn-48-96-192-192", epochs=8, lr=0.1, batch_size=256, optimizer="muon", shift=1
    ),
    "converged": Recipe(
        model="cnn-48-96-192-192",
        epochs=12,
        lr=0.1,
        batch_size=256,
        optimizer="muon",
        precision="bf16",
        shortcuts=True,
    ),
    "gpu": Recipe(model="fastnet", epochs=12, lr=0.2, batch_size=1024, optimizer="muon", shift=2),
    "paper": WIDE_RESNET,
}
GREY = BASE | {
    "laptop": replace(BASE["laptop"], model="cnn-16-32-64-64", epochs=10, train_size=8000),
    "paper": LENET,
}
CIFAR = {scale: replace(recipe, flip=True) for scale, recipe in BASE.items()}
CIFAR["converged"] = BASE["converged"]  # with flips it would take far longer to fit its images
RECIPES = {
    "cifar10": CIFAR,
    "cifar100": CIFAR
    | {
        "laptop": replace(CIFAR["laptop"], epochs=24, train_size=6000),
        "converged": replace(CIFAR["converged"], epochs=24),
    },
    "mnist": GREY | {"laptop": replace(GREY["laptop"], epochs=6)},
    "fashion_mnist": GREY,
    "fashion_sample": GREY,
}


def recipe(scale: str, dataset: str) -> Recipe:
    return RECIPES.get(dataset, BASE)[scale]
