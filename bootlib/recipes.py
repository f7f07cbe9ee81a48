"""How a member is trained, at each scale."""

from dataclasses import dataclass, replace

SCALES = ("smoke", "laptop", "gpu", "paper")  # smallest first
PRECISIONS = ("fp32", "bf16")


@dataclass(frozen=True)
class Recipe:
    model: str
    epochs: float
    lr: float
    batch_size: int
    optimizer: str = "sgd"  # or adam, muon
    schedule: str = "triangle"  # or constant, stairs
    weight_decay: float = 5e-4
    shift: int = 0  # pixels of zero padding for random crops
    flip: bool = False
    standardise: bool = True  # otherwise pixels are in [0, 1]
    train_size: int | None = None  # at most; None is all
    test_size: int | None = None
    model_fingerprint: str = ""  # of a user's model, so that editing it changes the key
    precision: str = "auto"  # or fp32, bf16; auto is fp32 on a CPU, and mixed precision on a GPU

    def __post_init__(self) -> None:
        for name in ("epochs", "lr", "weight_decay"):  # 1 and 1.0 must hash alike
            object.__setattr__(self, name, float(getattr(self, name)))

    def rate(self, step: int, steps: int) -> float:
        """The learning rate. A schedule stretches with the member's steps."""
        if self.schedule == "constant":
            return self.lr
        if self.schedule == "stairs":  # of 200 epochs: one to warm up, then ×0.2 at 60, 120 and 160
            drops = sum(200 * step >= epoch * steps for epoch in (60, 120, 160))
            return self.lr * min(1, 200 * (step + 1) / steps) * 0.2**drops
        done = (step + 0.5) / steps
        return self.lr * min(done / 0.2, (1 - done) / 0.8)


# Each scale's recipe for a user's data, then what each built-in data set changes in it. The laptop
# recipes are frozen: benchmarks/recipes.py shows how they were chosen, on held-out training images.
BASE = {
    "smoke": Recipe("cnn-16-32-64", 4, 0.1, 32, "muon", train_size=300, test_size=300),
    "laptop": Recipe("cnn-32-64-128-128", 14, 0.1, 128, "muon", train_size=5000),
    "gpu": Recipe("fastnet", 12, 0.2, 1024, "muon", shift=2),
    # Keras's L2 of 2e-4 is a weight decay of 4e-4.
    "paper": Recipe("wrn-28-10", 200, 0.4, 512, schedule="stairs", weight_decay=4e-4, shift=2),
}
GREY = {
    "laptop": replace(BASE["laptop"], model="cnn-16-32-64-64", epochs=10, train_size=8000),
    "paper": Recipe("lenet", 21, 1e-3, 256, "adam", "constant", weight_decay=0, standardise=False),
}
CIFAR = {scale: replace(recipe, flip=True) for scale, recipe in BASE.items()}
RECIPES = {
    "cifar10": CIFAR,
    "cifar100": CIFAR | {"laptop": replace(CIFAR["laptop"], epochs=24, train_size=6000)},
    "mnist": BASE | GREY | {"laptop": replace(GREY["laptop"], epochs=6)},
    "fashion_mnist": BASE | GREY,
    "fashion_sample": BASE | GREY,
}


def recipe(scale: str, dataset: str) -> Recipe:
    return RECIPES.get(dataset, BASE)[scale]
