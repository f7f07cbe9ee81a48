"""One data set at one scale: plan its arms, train them, and hand over their predictions."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from bootlib import inputs, metrics, recipes
from bootlib.analysis import manifests, tables
from bootlib.analysis.results import Results
from bootlib.data import catalogue, sources
from bootlib.jobs import hardware, launch
from bootlib.jobs.plan import NotTrained, Plan
from bootlib.jobs.store import Store
from bootlib.members import DEEP, Arm, Record, paper_arms
from bootlib.messages import BootlibError, say

FEW_STEPS = 50  # below this, even BatchNorm's running statistics have not settled
WITHOUT_REPLACEMENT = ("cifar10", "cifar100", "fashion_sample")  # for the paper's figure 6


class Study:
    """A data set, a way to train a member on it, and a number of members an arm.

    Parameters
    ----------
    dataset : str, Path or dict
        A name such as ``cifar10``, the path of an .npz file or a folder of images, or a dict of
        arrays such as ``x_train`` and ``y_train``.
    scale : str, optional
        Which recipe, and how much data: ``smoke``, ``laptop``, ``gpu`` or ``paper``. The default
        is ``gpu`` where there is one, and otherwise ``laptop``.
    members : int, optional
        Members an arm. The default is 10, or 3 at ``smoke`` scale.
    seed : int
        Decides every member's sample, initialisation, batch order and augmentation. It does not
        change which examples are trained on or held out.
    device : str
        ``auto``, ``cpu`` or ``cuda``.
    workers : int, optional
        Processes that train side by side. The default is one a GPU, or else one a core.
    threads : int
        Threads in each worker.
    store : str or Path, optional
        The folder that keeps trained members, so that none is trained twice. The default is
        ``BOOTLIB_STORE``, or else ``~/.cache/bootlib/store``.
    model : str, optional
        ``lenet``, ``fastnet``, ``wrn-28-10``, ``cnn-32-64-128``, or a function of yours, as
        ``file.py:function`` or ``package.module:function``.
    epochs, lr, batch_size : number, optional
        Override the scale's passes over the data, peak learning rate and examples a step.
    train_size : int, optional
        Train on this many examples, in place of the scale's number.
    flip : bool, optional
        Mirror training images at random.
    size : int, optional
        Resize every image to this many pixels a side.
    validation : int
        Hold this many examples out of the training set, for ``predictions(arm, "validation")``.
    precision : str, optional
        ``fp32`` or ``bf16``. The default is fp32 on a CPU, and mixed precision on a GPU.

    Examples
    --------
    >>> study = Study("fashion_sample", scale="smoke")
    >>> len(study.data.test.y)  # the test labels, in the order of `predictions`
    300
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
        if (device, workers, threads) != ("auto", None, 1):
            self.hardware = hardware.choose(device, workers, threads)
        if scale is None:
            scale = "gpu" if self.hardware.device == "cuda" else "laptop"
        self.scale = inputs.choice("scale", scale, recipes.SCALES)
        usual_members = 3 if self.scale == "smoke" else 10
        self.members = inputs.count("members", usual_members if members is None else members)
        self.seed = inputs.count("seed", seed, least=0)
        self.side = None if size is None else inputs.count("size", size)
        validation = inputs.count("validation", validation, least=0)
        overrides = recipes.read_overrides(
            model=model,
            epochs=epochs,
            lr=lr,
            batch_size=batch_size,
            train_size=train_size,
            flip=flip,
            precision=precision,
        )
        self.store = Store(store)
        self._given_store = store

        self.whole = sources.load(dataset, self.side)
        self.recipe = replace(recipes.recipe(self.scale, self.whole.name), **overrides)
        self.whole.check_room(overrides.get("train_size", 0), validation)
        self.data = self.whole.subset(self.recipe.train_size, self.recipe.test_size, validation)
        if "model" in overrides:
            self._check_model()

        is_path = self.whole.name not in catalogue.KNOWN and not isinstance(dataset, Mapping)
        self.source = str(dataset) if is_path else self.whole.name
        unusual = {
            "members": self.members if self.members != usual_members else None,
            "seed": self.seed,
            "size": self.side,
            "validation": validation,
        }
        # What a command must add to the data set and the scale to mean this study.
        self.options = {name: value for name, value in unusual.items() if value} | overrides

    @cached_property
    def hardware(self) -> hardware.Hardware:
        """Looked up late, since that imports torch, which reading a store does not need."""
        return hardware.choose()

    @property
    def is_standard(self) -> bool:
        """Whether this is one of the book's studies. Precision is the machine's affair."""
        changed = self.options.keys() - {"precision"}
        return self.data.name in catalogue.KNOWN and not changed and not self.data.note

    def _check_model(self) -> None:
        from bootlib import models
        from bootlib.learners import user_model

        shape, classes = self.data.shape, len(self.data.classes)
        if user_model.is_custom(self.recipe.model):
            fingerprint = user_model.fingerprint(self.recipe.model, shape, classes)
            self.recipe = replace(self.recipe, model_fingerprint=fingerprint)
        else:
            models.build(self.recipe.model, shape, classes)
        suits_muon = re.fullmatch(r"fastnet|cnn[-\d]+", self.recipe.model)
        if self.recipe.optimizer == "muon" and not suits_muon:
            self.recipe = replace(self.recipe, optimizer="sgd")

    def arms(self) -> list[Arm]:
        """The arms that are run when none is named.

        Returns
        -------
        list of Arm
            The deep ensemble, and the bootstrap at five fractions and both budgets. The CIFARs
            add sampling without replacement.

        Examples
        --------
        >>> print(Study("fashion_sample", "smoke").arms()[2])
        bootstrap 0.7, equal epochs
        """
        return paper_arms(without_replacement=self.data.name in WITHOUT_REPLACEMENT)

    def plan(self, *arms: Arm) -> Plan:
        """The members of these arms, or of all."""
        for arm in arms:
            if not isinstance(arm, Arm):
                raise BootlibError(
                    'Give each arm as an argument of its own, like Arm("bootstrap", 0.7), '
                    f"not {arm!r}."
                )
        distinct = tuple(dict.fromkeys(arms or self.arms()))
        return Plan(self.data, self.recipe, distinct, self.members, self.seed, self.store)

    def run(self, *arms: Arm) -> Results:
        """Train what the store lacks, and compare the arms with the deep ensemble.

        Parameters
        ----------
        *arms : Arm
            The deep ensemble is added to these. With none, all of :meth:`arms` are run.

        Returns
        -------
        Results
            Its tables and their columns are listed there.

        Examples
        --------
        >>> results = Study("fashion_sample", "smoke").run(Arm("bootstrap", 0.7))
        >>> sorted(results.tables)
        ['differences', 'ensembles', 'floors', 'members', 'reliability']
        """
        self.train(*_with_deep(arms))
        return self.results(*arms)

    def train(self, *arms: Arm) -> int:
        """Train the members that the store lacks. After an interruption, call it again.

        Parameters
        ----------
        *arms : Arm
            With none, all of :meth:`arms` are trained.

        Returns
        -------
        int
            The number of members that this call trained.

        Examples
        --------
        >>> study = Study("fashion_sample", "smoke")
        >>> first = study.train(Arm())
        >>> study.train(Arm())
        0
        """
        return self.train_plans([self.plan(*arms)])

    def train_plans(self, plans: list[Plan]) -> int:
        if not plans:
            return 0
        say(self.describe())
        for warning in self._doubts_about_training():
            say(f"Warning: {warning}")
        return launch.train(plans, self.hardware)

    def predictions(self, arm: Arm, split: str = "test") -> tuple[np.ndarray, list[Record]]:
        """A trained arm's predictions, from the store.

        Parameters
        ----------
        arm : Arm
        split : str
            ``test``, ``train`` or ``validation``.

        Returns
        -------
        predictions : array, [members, examples, classes]
            Probabilities, in the order of ``study.data.test.y`` or of that split's labels.
        records : list of dict
            For each member, its ``key``, ``draws``, ``steps``, ``device`` and other provenance.

        Examples
        --------
        >>> study = Study("fashion_sample", "smoke")
        >>> trained = study.train(Arm())
        >>> probs, records = study.predictions(Arm())
        >>> probs.shape, records[0]["draws"]
        ((3, 300, 10), 300)
        """
        split = inputs.choice("split", split, self.data.splits)
        with self.naming_the_command():
            plan = self.plan(arm)
            return plan.predictions(arm, split), plan.records()

    def results(self, *arms: Arm) -> Results:
        """Like :meth:`run`, but train nothing: a missing member is an error.

        Parameters
        ----------
        *arms : Arm
            The deep ensemble is added to these. With none, all of :meth:`arms` are compared.

        Returns
        -------
        Results

        Examples
        --------
        >>> study = Study("fashion_sample", "smoke")
        >>> trained = study.train(Arm())
        >>> len(study.results(Arm())["members"])
        3
        """
        plan = self.plan(*_with_deep(arms))
        # Processes pay only for a large study, and each takes about 0.5 GB on CIFAR-100.
        is_large = len(plan.arms) * len(self.data.test) >= 50_000
        processes = min(joblib.cpu_count(), 3) if is_large else 1
        with self.naming_the_command():
            trained = (tables.Trained(arm, *self.predictions(arm)) for arm in plan.arms)
            made = tables.build(trained, self.data.test.y, processes)
            provenance = manifests.provenance(plan.records(), self.command("export"))
        manifest = self.manifest()
        manifest |= provenance
        manifest["tables"] = {name: {} for name in made}
        results = Results(manifest, made)
        manifest["warnings"] = [*self._doubts_about_training(), *self._doubts_about(results)]
        return results

    def score(self, arm: Arm) -> dict[str, float]:
        """The whole ensemble's test scores."""
        predictions, _ = self.predictions(arm)
        terms = metrics.main_terms(predictions.mean(0), self.data.test.y)
        return {name: float(terms[name].mean()) for name in metrics.SCORES}

    def manifest(self) -> manifests.Manifest:
        """What all of this study's tables have in common."""
        return manifests.Manifest(
            format=manifests.FORMAT,
            dataset=self.data.name,
            scale=self.scale,
            recipe=self.recipe.to_dict(),
            fingerprint=self.data.fingerprint,
            train_images=len(self.data.train),
            available_train_images=len(self.whole.train),
            test_images=len(self.data.test),
            classes=len(self.data.classes),
            note=self.data.note,
            members=self.members,
            seed=self.seed,
        )

    def describe(self) -> str:
        return f"{self.data.title}: {self.scale} scale, {self.recipe.model}, " + (
            self.data.describe(available=len(self.whole.train))
        )

    def command(self, verb: str, chapter: str = "paper") -> str:
        """The command line that means this study."""
        options: dict[str, Any] = {"dataset": self.source, "scale": self.scale} | self.options
        if chapter != "paper":
            options["chapter"] = chapter
        # An export's command is published with its tables, so it names no store.
        if self._given_store and verb != "export":
            options["store"] = self._given_store
        words = ["bootlib", verb]
        for name, value in options.items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words += [f"--{flag}", str(value)]
        return shlex.join(words)

    @contextmanager
    def naming_the_command(self, chapter: str = "paper") -> Iterator[None]:
        """Add the remedy to the error about a member that is not in the store."""
        try:
            yield
        except NotTrained as error:
            raise BootlibError(f"{error}: {self.command('study', chapter)}") from None

    def _doubts_about_training(self) -> Iterable[str]:
        steps = self.plan().members_of(DEEP)[0].steps
        if steps < FEW_STEPS and self.scale != "smoke":
            yield f"{steps} steps leave a member undertrained. Raise epochs, or lower batch_size."

    def _doubts_about(self, results: Results) -> Iterable[str]:
        accuracy = results.value(DEEP, "accuracy")
        guess = np.bincount(self.data.test.y).max() / len(self.data.test)
        if accuracy < min(guess + 0.02, 1):
            yield (
                f"The deep ensemble scores {accuracy:.1%}, "
                f"and always guessing one class scores {guess:.1%}."
            )


def _with_deep(arms: tuple[Arm, ...]) -> tuple[Arm, ...]:
    """No arms means all, and the deep ensemble is among those."""
    return (DEEP, *arms) if arms else ()
