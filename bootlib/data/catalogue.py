"""The data sets that have a name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Images:
    title: str
    shape: tuple[int, int, int]
    classes: int
    fingerprint: str  # of the copy that the shipped tables come from
    torchvision: str = ""  # the class that downloads it


KNOWN = {
    "cifar10": Images("CIFAR-10", (32, 32, 3), 10, "89bf9e262257065b", "CIFAR10"),
    "cifar100": Images("CIFAR-100", (32, 32, 3), 100, "7513e3e709804bbb", "CIFAR100"),
    "mnist": Images("MNIST", (28, 28, 1), 10, "7f3dc79de9b081c1", "MNIST"),
    "fashion_mnist": Images("Fashion-MNIST", (28, 28, 1), 10, "2bc8dd87299c0e57", "FashionMNIST"),
    "fashion_sample": Images("Embedded Fashion sample", (28, 28, 1), 10, "64094e9d5567d1de"),
}
PAPER = ("cifar10", "cifar100", "mnist", "fashion_mnist")


def title(name: str) -> str:
    return KNOWN[name].title if name in KNOWN else name
