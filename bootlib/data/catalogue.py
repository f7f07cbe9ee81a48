"""The data sets that have a name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Images:
    title: str
    shape: tuple[int, int, int]
    classes: int
    fingerprint: str  # of the copy that the shipped tables come from
    torchvision: str = ""  # the class that downloads it


@dataclass(frozen=True)
class RegressionTable:
    title: str
    folder: str = ""  # in the repository that it is downloaded from; a function has none
    sha256: str = ""
    splits: int = 20  # standard ones


IMAGES = {
    "cifar10": Images("CIFAR-10", (32, 32, 3), 10, "89bf9e262257065b", "CIFAR10"),
    "cifar100": Images("CIFAR-100", (32, 32, 3), 100, "7513e3e709804bbb", "CIFAR100"),
    "mnist": Images("MNIST", (28, 28, 1), 10, "7f3dc79de9b081c1", "MNIST"),
    "fashion_mnist": Images("Fashion-MNIST", (28, 28, 1), 10, "2bc8dd87299c0e57", "FashionMNIST"),
    "fashion_sample": Images("Embedded Fashion sample", (28, 28, 1), 10, "64094e9d5567d1de"),
}
TABLES = {
    "concrete": RegressionTable(
        "concrete", "concrete", "43d290fd2c2a399ad7e62c45cab5337ba94ece69ebdcf5875aa668cb886243de"
    ),
    "energy": RegressionTable(
        "energy", "energy", "7f8bf024cea437267d56be99b7af7bb3faebec8a7bccfbb20d06d52d9372a950"
    ),
    "kin8nm": RegressionTable(
        "kin8nm", "kin8nm", "a694ce0c7a21390f2bd2a205c36f2482cd974637a207038696716e22f3bbe810"
    ),
    "power": RegressionTable(
        "power", "power-plant", "daebd20c408dfc5c4979604f240e891be162c3a5d00d662380aa669044a1fb31"
    ),
    "protein": RegressionTable(
        "protein",
        "protein-tertiary-structure",
        "d35f332707e8a73f21e021039250a1e7b26e14f7dd826a0337ffa8e8e48b9727",
        splits=5,
    ),
    "wine": RegressionTable(
        "wine",
        "wine-quality-red",
        "3ba41eaf4ab562088cf47b5c9dca2b4de2a330c3ee38a7920b4527a09574d5c1",
    ),
    "yacht": RegressionTable(
        "yacht", "yacht", "00dfecc0fc01ddd4c90b558a3ac11b246df8ebcfea130724223475a9a67f0ea1"
    ),
    "friedman": RegressionTable("Friedman's function"),
    "wave": RegressionTable("a wave"),
}
KNOWN: dict[str, Images | RegressionTable] = {**IMAGES, **TABLES}
UCI = tuple(name for name, table in TABLES.items() if table.folder)
PAPER = ("cifar10", "cifar100", "mnist", "fashion_mnist")


def title(name: str) -> str:
    return KNOWN[name].title if name in KNOWN else name
