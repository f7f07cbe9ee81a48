"""One data set at one scale: train its arms, and turn them into results."""

import copy
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bootlib import arrays, inputs, launch, metrics, recipes, results, sources, tables
from bootlib.inputs import BootlibError
from bootlib.members import DEEP, Arm, Member, paper_arms
from bootlib.results import Results
from bootlib.store import DamagedFile, Store, Stored

FEW_STEPS = 50  # below this, even BatchNorm's running statistics have not settled


class Study:
    """A data set, a recipe and a number of members an arm.

    `dataset` is a name, the path of an .npz file or a folder, or a dict of arrays such as `x_train`.
    `model`, `epochs`, `lr`, `batch_size`, `train_size` and `flip` override the scale's recipe. `size`
    resizes the images, and `validation` holds that many out of the training set. The test labels, in the
    order of `predictions`, are `study.data.test.y`.
    """

    def __init__(
        self,
        dataset: str | Path | Mapping[str, np.ndarray],
        scale: str | None = None,
        members: int | None = None,
        seed: int = 0,
        *,
        device: str = "auto",
        workers: int | None = None,
        threads: int = 1,
        store: str | Path | None = None,
        model: str | None = None,
        epochs: float | None = None,
        lr: float | None = None,
        batch_size: int | None = None,
        train_size: int | None = None,
        flip: bool | None = None,
        size: int | None = None,
        validation: int = 0,
        precision: str | None = None,
    ) -> None:
        self._hardware = device, workers, threads
        self.scale = inputs.choice("scale", scale, recipes.SCALES) if scale is not None else None
        self.scale = self.scale or ("gpu" if self.hardware.device == "cuda" else "laptop")
        default_members = 3 if self.scale == "smoke" else 10
        self.members = inputs.count("members", default_members if members is None else members)
        self.seed = inputs.count("seed", seed, least=0)
        if self._hardware != ("auto", None, 1):
            self.hardware  # noqa: B018 - refuse a wrong device before the data loads
        overrides = _overrides(
            model=model, epochs=epochs, lr=lr, batch_size=batch_size, train_size=train_size, flip=flip
        ) | _overrides(precision=precision)
        size = None if size is None else inputs.count("size", size)
        if size is not None and size not in arrays.SIDES:
            raise BootlibError(f"size must be from 8 to 128 pixels, not {size}.")
        validation = inputs.count("validation", validation, least=0)
        self.store = Store(store)
        self._store_option = {"store": store} if store else {}

        self.whole = sources.load(dataset, size)
        self.recipe = replace(recipes.recipe(self.scale, self.whole.name), **overrides)
        if (available := len(self.whole.train) - validation) < len(self.whole.classes):
            raise BootlibError(f"validation is {validation}, of {len(self.whole.train):,} training images. Lower it.")
        if overrides.get("train_size", 0) > available:
            raise BootlibError(f"train_size is {train_size}, but there are {available:,} training images. Lower it.")
        self.data = self.whole.subset(self.recipe.train_size, self.recipe.test_size, validation)
        if "model" in overrides:
            self._check_model()
        changed = {"members": self.members != default_members and self.members, "seed": self.seed}
        changed |= {"size": size or 0, "validation": validation}
        self.options: dict[str, Any] = {name: value for name, value in changed.items() if value} | overrides
        named = self.whole.name in sources.KNOWN or isinstance(dataset, Mapping)
        self.source = self.whole.name if named else str(dataset)

    @cached_property
    def hardware(self) -> launch.Hardware:
        return launch.hardware(*self._hardware)

    def _check_model(self) -> None:
        from bootlib import custom, models

        shape, classes = self.data.shape, len(self.data.classes)
        if custom.is_custom(self.recipe.model):
            self.recipe = replace(self.recipe, model_fingerprint=custom.fingerprint(self.recipe.model, shape, classes))
        else:
            models.build(self.recipe.model, shape, classes)
        # Our Muon fixes each filter's length, which suits only networks with BatchNorm after every convolution.
        if self.recipe.optimizer == "muon" and not re.fullmatch(r"fastnet|cnn[-\d]+", self.recipe.model):
            self.recipe = replace(self.recipe, optimizer="sgd")

    def but(self, **changes: Any) -> "Study":
        """The same study with these attributes changed, such as `data` or `seed`."""
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    def arms(self) -> list[Arm]:
        """Every arm of the replication."""
        return paper_arms(without_replacement=self.data.name in ("cifar10", "cifar100", "fashion_sample"))

    def _distinct(self, arms: Sequence[Arm]) -> list[Arm]:
        """These arms, once each, or else all."""
        if wrong := [arm for arm in arms if not isinstance(arm, Arm)]:
            raise BootlibError(
                f'Give each arm as an argument of its own, like Arm("bootstrap", 0.7), not {wrong[0]!r}.'
            )
        return list(dict.fromkeys(arms or self.arms()))

    def members_of(self, *arms: Arm) -> list[Member]:
        about = self.recipe, self.data.fingerprint, len(self.data.train)
        return [Member(*about, arm, self.seed, index) for arm in self._distinct(arms) for index in range(self.members)]

    def missing(self, *arms: Arm) -> list[Member]:
        states = {member: self.store.state(member.key) for member in self.members_of(*arms)}
        for member in (member for member, state in states.items() if state == "damaged"):
            launch.say(f"{self.store.path(member.key)} is damaged, so {member} needs training again.")
        return [member for member, state in states.items() if state != "done"]

    def train(self, *arms: Arm) -> int:
        """Train what the store lacks of these arms, or of all arms. Return the number of members trained."""
        arms = tuple(self._distinct(arms))
        missing, total = self.missing(*arms), len(arms) * self.members
        launch.say(self.describe())
        for warning in self.warnings():
            launch.say(f"Warning: {warning}")
        if not missing:
            launch.say(f"All {total} members are in the store; nothing to train.")
            return 0
        from bootlib import cost

        self.store.prepare()
        names = "; ".join(map(str, arms)) if len(arms) <= 4 else f"{len(arms)} arms"
        estimate = launch.duration(cost.seconds(missing, self.data, self.hardware))
        launch.say(f"Training {len(missing)} of {total} members ({names}): about {estimate} on {self.hardware}.")
        return launch.run(missing, self.data, self.store, self.hardware)

    def stored(self, arm: Arm) -> Iterator[Stored]:
        for member in self.members_of(arm):
            try:
                found = self.store.read(member.key)
            except DamagedFile as error:
                raise BootlibError(f"{error} Train again to replace it: {self.command('study')}") from None
            if found is None:
                raise BootlibError(f"{self.store.root} lacks {member}. Train it first: {self.command('study')}")
            yield found

    def predictions(self, arm: Arm, split: str = "test") -> tuple[np.ndarray, list[dict[str, Any]]]:
        """The arm's probabilities [members, examples, classes], and each member's provenance."""
        logits, records = zip(*((s.arrays[f"logits.{split}"], s.record) for s in self.stored(arm)), strict=True)
        return metrics.softmax(logits), list(records)

    def score(self, arm: Arm) -> dict[str, float]:
        """The whole ensemble's test accuracy, NLL, Brier score and ECE."""
        terms = tables.main_terms(self.predictions(arm)[0].mean(0), self.data.test.y)
        return {name: float(terms[name].mean()) for name in metrics.SCORES}

    def results(self, *arms: Arm) -> Results:
        """The tables of these arms and the deep ensemble, or of all arms. Every member must be trained."""
        chosen = self._distinct([DEEP, *arms] if arms else ())
        records: list[dict[str, Any]] = []

        def predictions(arm: Arm) -> tuple[np.ndarray, list[dict[str, Any]]]:
            probs, own = self.predictions(arm)
            records.extend(own)  # so that each file is read once
            return probs, own

        found = self.package(tables.build(chosen, predictions, self.data.test.y), records)
        found.manifest["warnings"] = self.warnings(found.value(DEEP, "accuracy"))
        return found

    def run(self, *arms: Arm) -> Results:
        """Train these arms and the deep ensemble, or all arms, and return their results."""
        self.train(*([DEEP, *arms] if arms else ()))
        return self.results(*arms)

    def package(self, made: dict[str, Any], records: list[dict[str, Any]]) -> Results:
        def distinct(name: str) -> list[Any]:
            return list({str(record[name]): record[name] for record in records}.values())

        provenance: dict[str, Any] = {
            name: distinct(name) for name in ("commit", "versions", "device", "threads", "precision")
        }
        provenance |= {
            "compute_seconds": round(sum(record["seconds"] for record in records)),
            "command": self.command("export"),
        }
        manifest = {
            "format": results.FORMAT,
            "dataset": self.data.name,
            "scale": self.scale,
            "recipe": asdict(self.recipe),
            "fingerprint": self.data.fingerprint,
            "train_images": len(self.data.train),
            "available_train_images": len(self.whole.train),
            "test_images": len(self.data.test),
            "classes": len(self.data.classes),
            "note": self.data.note,
            "members": self.members,
            "seed": self.seed,
        }
        # The replication's provenance stands at the top; a later chapter's stands with its tables.
        if "ensembles" in made:
            return Results(manifest | provenance | {"tables": {name: {} for name in made}}, made)
        return Results(manifest | {"tables": dict.fromkeys(made, provenance)}, made)

    def warnings(self, accuracy: float = 1) -> list[str]:
        """Reasons to doubt the results, given the deep ensemble's accuracy if it is known."""
        found, guess = [], np.bincount(self.data.test.y).max() / len(self.data.test)
        if (steps := self.members_of(DEEP)[0].steps) < FEW_STEPS and self.scale != "smoke":
            found.append(f"{steps} steps leave a member undertrained. Raise epochs, or lower batch_size.")
        if accuracy < min(guess + 0.02, 1):
            found.append(f"The deep ensemble scores {accuracy:.1%}, and always guessing one class scores {guess:.1%}.")
        return found

    def describe(self) -> str:
        data, more = self.data, ", …" * (len(self.data.classes) > 3)
        names = "" if data.name in sources.KNOWN else f" ({', '.join(data.classes[:3])}{more})"
        return (
            f"{sources.title(data.name)}: {self.scale} scale, {self.recipe.model}, {len(data.train):,} of "
            f"{len(self.whole.train):,} training images, {len(data.test):,} test images, {len(data.classes)} "
            f"classes{names}. {data.note}"
        ).strip()

    def command(self, verb: str) -> str:
        words = ["bootlib", verb, "--dataset", self.source, "--scale", str(self.scale)]
        # An export's command is published with its tables, so it names no folder of this machine's store.
        for name, value in (self.options | ({} if verb == "export" else self._store_option)).items():
            flag = ("--no-" if value is False else "--") + name.replace("_", "-")
            words += [flag] if isinstance(value, bool) else [flag, str(value)]
        return shlex.join(words)


def _overrides(**given: Any) -> dict[str, Any]:
    readers = {
        "model": lambda _, value: str(value).strip(),
        "epochs": inputs.positive,
        "lr": inputs.positive,
        "batch_size": lambda name, value: inputs.count(name, value, least=2),  # BatchNorm needs two
        "train_size": inputs.count,
        "flip": inputs.flag,
        "precision": lambda name, value: inputs.choice(name, value, recipes.PRECISIONS),
    }
    return {name: readers[name](name, value) for name, value in given.items() if value is not None}
