"""One data set at one scale: plan its arms, train them, and hand over their predictions."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from bootlib import recipes
from bootlib.data import catalogue, targets
from bootlib.members import DEEP, EQUAL_STEPS, Arm, paper_arms
from bootlib.results import intervals, join, manifests, scoring, tables
from bootlib.results.manifests import Record
from bootlib.results.results import Results
from bootlib.study import baselines, doubts, facts, flags, given, hardware, ideas, launch, settings
from bootlib.study import folds as pooling
from bootlib.study.ensemble import Ensemble
from bootlib.study.plan import Job, NotTrained, Plan, Variant
from bootlib.study.store import Store
from bootlib.support import inputs
from bootlib.support.messages import BootlibError, naming, say, warn

WITHOUT_REPLACEMENT = ("cifar10", "cifar100", "fashion_sample")  # for the paper's figure 6
TABLE_OPTIONS = (
    "target",
    "test",
    "group",
    "drop",
    "categorical",
    "decimal",
    "encoding",
    "separator",
    "date_format",
    "time",
)


class Study:
    """A data set, a way to train a member on it, and a number of members an arm.

    Parameters
    ----------
    dataset : str, Path, DataFrame or dict
        A name such as ``cifar10`` or ``kin8nm``; the path of a CSV, Parquet or .npz file, or of a
        folder of images; a DataFrame; or a dict of arrays such as ``x_train`` and ``y_train``.
    scale : str, optional
        Which recipe, and how much data: ``smoke``, ``laptop``, ``full``, ``converged``, ``gpu`` or
        ``paper``. The default is ``gpu`` where there is one, and otherwise ``laptop``.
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
    model : str, estimator or callable, optional
        One of ours (``mlp``, ``mlp-64-64``, ``cnn-32-64-128``, ``lenet``, ``fastnet``,
        ``wrn-28-10``, ``tree``, ``extra-tree``, ``ridge``), a scikit-learn estimator, or a function
        or class that makes a torch model. ``file.py:name`` and ``package.module:name`` name one of
        yours. The default for your own table is ``mlp``, which chooses how long to train.
    epochs : float, optional
        Passes over the data, in place of the scale's.
    lr : float, optional
        The peak learning rate, in place of the scale's.
    batch_size : int, optional
        Examples a step, in place of the scale's.
    train_size : int, optional
        Train on this many examples, in place of the scale's number.
    flip : bool, optional
        Mirror training images at random.
    shift : int, optional
        Move training images at random by up to this many pixels, each way.
    size : int, optional
        Resize every image to this many pixels a side.
    validation : int
        Hold this many examples out of the training set, for ``predictions(arm, "validation")``.
    precision : str, optional
        ``fp32`` or ``bf16``. The default is fp32 on a CPU, and mixed precision on a GPU.
    optimizer : str, optional
        ``sgd``, with Nesterov momentum, ``adam`` or ``adamw``.
    weight_decay : float, optional
        Overrides the scale's.
    schedule : str, optional
        Of the learning rate: ``triangle``, ``cosine``, ``stairs`` or ``constant``.
    variance : bool, optional
        In regression, have each network predict a variance beside its mean.
    task : str, optional
        ``classification`` or ``regression``, if the learner and the target leave it open.
    target : str, optional
        A table's column to predict.
    test : str, Path or DataFrame, optional
        A second table to test on. Without a test split, 20% of the examples are held out.
    group : str, optional
        A column whose rows stay on one side of the split, and are resampled together.
    drop : list of str
        Columns to leave out.
    categorical : list of str
        Columns to take as categories, whatever they look like.
    decimal : str, optional
        A CSV's decimal mark, if it has commas in numbers.
    encoding : str, optional
        A CSV's encoding, if not UTF-8.
    separator : str, optional
        What parts a CSV's cells, if that is ambiguous: one character, or ``tab``.
    date_format : str, optional
        How dates are written, in the codes of ``strptime``, such as ``%d/%m/%Y``.
    time : str, optional
        A column of dates or numbers. The latest 20% of the rows are the test set.
    folds : int, optional
        Cross-validate with this many folds, so that every example is tested once.
    backbone : str, optional
        A pretrained model of timm's, such as ``resnet18.a1_in1k``. It embeds each image once, and
        the members train on the embeddings as on a table.

    Examples
    --------
    >>> study = Study("fashion_sample", scale="smoke")
    >>> len(study.data.test.y)  # the test labels, in the order of `predictions`
    300
    """

    def __init__(
        self,
        dataset: str | Path | pd.DataFrame | Mapping[str, Any],
        scale: str | None = None,
        members: int | None = None,
        seed: int = 0,
        *,
        device: str = "auto",
        workers: int | None = None,
        threads: int = 1,
        store: str | Path | None = None,
        model: Any = None,
        epochs: float | None = None,
        lr: float | None = None,
        batch_size: int | None = None,
        train_size: int | None = None,
        flip: bool | None = None,
        shift: int | None = None,
        size: int | None = None,
        validation: int = 0,
        precision: str | None = None,
        optimizer: str | None = None,
        weight_decay: float | None = None,
        schedule: str | None = None,
        variance: bool | None = None,
        task: str | None = None,
        target: str | None = None,
        test: str | Path | pd.DataFrame | None = None,
        group: str | None = None,
        drop: Sequence[str] = (),
        categorical: Sequence[str] = (),
        decimal: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        date_format: str | None = None,
        time: str | None = None,
        folds: int | None = None,
        backbone: str | None = None,
    ) -> None:
        named = {name: value for name, value in locals().items() if value is not None}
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
        if task is not None:
            task = inputs.choice("task", task, targets.TASKS)
        self.folds = None if folds is None else inputs.count("folds", folds, least=2)
        table = {name: named[name] for name in TABLE_OPTIONS if np.size(named.get(name, ()))}
        overrides = {
            name: read(name, named[name])
            for name, read in settings.READERS.items()
            if name in named
        }
        self.store = Store(store)
        self._path = str(dataset) if isinstance(dataset, str | Path) else None
        self._given_store = store
        self._warned: set[str] = set()

        chosen = None if model is None else given.model(model)
        implied_task = chosen.task if chosen else None
        if backbone and self.side:
            raise BootlibError("A backbone takes images at its own size. Leave out --size.")
        self.whole = given.data(dataset, self.side, task or implied_task, table, bool(backbone))
        usual = settings.usual(self.scale, self.whole.name, self.whole.is_table or bool(backbone))
        train_size = overrides.get("train_size", usual.train_size)
        parts = self.whole.folds(self.folds) if self.folds else [self.whole]
        for part in parts:
            part.check_room(overrides.get("train_size", 0), validation)
        self._available = len(parts[0].train)
        parts = [part.subset(train_size, usual.test_size, validation) for part in parts]
        if backbone:
            folder = self.store.root / "embeddings"
            embedded = given.backbone(str(backbone).strip(), folder, self.hardware.device)
            parts = [embedded(part) for part in parts]
        self.data = pooling.data(parts)
        is_known = self.whole.name in catalogue.KNOWN
        is_own_table = bool(backbone) or (self.whole.is_table and not is_known)
        default = settings.SELF_TUNING if is_own_table else usual.model
        settled, recipe = (chosen or given.model(default)).settle(parts[0], usual, overrides)
        self.model, recipe = settled.keyed(parts[0], recipe)
        first = Plan(parts[0], recipe, self.model, (), self.members, self.seed, self.store)
        self._untuned = [replace(first, data=part) for part in parts]
        self._usual, self._overrides = usual, overrides
        self._settled: dict[int, tuple[Arm, list[Variant]]] = {}  # by the arm's id

        self.source = self._path if self._path and not is_known else self.whole.name
        unusual = {
            "members": self.members if self.members != usual_members else None,
            "seed": self.seed,
            "size": self.side,
            "validation": validation,
            "task": task,
            "folds": self.folds,
            "backbone": backbone,
            "model": chosen and chosen.name,
        }
        # What a command must add to the data set and the scale to mean this study.
        self.options = {name: value for name, value in unusual.items() if value} | table | overrides

    @cached_property
    def hardware(self) -> hardware.Hardware:
        """Looked up late, since that imports torch, which reading a store does not need."""
        return hardware.choose()

    @cached_property
    def _plans(self) -> list[Plan]:
        """One for each fold, as yet without arms. Made late, since a model may search first."""
        return [replace(plan, recipe=self.model.tuned(plan)) for plan in self._untuned]

    @cached_property
    def recipe(self) -> recipes.Recipe:
        """With folds, a model that searches has one for each, and this is the first."""
        return self._plans[0].recipe

    @property
    def is_smoke(self) -> bool:
        return self.scale == "smoke"

    @property
    def is_standard(self) -> bool:
        """Whether this is one of the book's studies, at either precision."""
        changed = self.options.keys() - {"precision"}
        return self.data.name in catalogue.KNOWN and not changed and not self.data.note

    def arms(self) -> list[Arm]:
        """The arms that are run when none is named.

        Returns
        -------
        list of Arm
            The deep ensemble, and the bootstrap at five fractions and both budgets. The CIFARs
            add sampling without replacement. An estimator takes no steps, so it has one budget.

        Examples
        --------
        >>> print(Study("fashion_sample", "smoke").arms()[2])
        bootstrap 0.7, equal epochs
        """
        if not self.recipe.has_steps:
            return [DEEP, *EQUAL_STEPS]
        return paper_arms(without_replacement=self.data.name in WITHOUT_REPLACEMENT)

    def plans(self, *arms: Arm) -> list[Plan]:
        """The members of these arms, or of all: one plan for each fold."""
        distinct = ideas.distinct(arms or self.arms(), self.members)
        variants = {arm: self._variants(arm) for arm in distinct if arm.options}
        plans = [replace(plan, arms=distinct).with_variants(variants) for plan in self._plans]
        for arm in distinct:
            members = [plans[0].member(arm, index) for index in range(self.members)]
            ideas.refuse_one_sample(members)
            for job in Job(plans[0], members).by_recipe():
                job.plan.model.check(job.members[0])
        return plans

    def _variants(self, arm: Arm) -> list[Variant]:
        """An arm's models are keyed once, as the study's is. A later arm may take its name."""
        if id(arm) not in self._settled:
            options = ideas.options(arm, self.members)
            firsts = [options.index(each) for each in options]
            with naming(arm):
                made = {first: self._variant(**options[first]) for first in set(firsts)}
            self._settled[id(arm)] = arm, [made[first] for first in firsts]
        return self._settled[id(arm)][1]

    def _variant(self, model: Any = None, **changes: Any) -> Variant:
        """What a study would make of these options, with this one's for the rest."""
        data = self._plans[0].data
        chosen = self.model if model is None else given.model(model)
        settled, recipe = chosen.settle(data, self._usual, self._overrides | changes)
        if model is None and not chosen.searches:
            return self.model, replace(recipe, model_fingerprint=self.recipe.model_fingerprint)
        return settled.keyed(data, recipe)

    def plan(self, *arms: Arm) -> Plan:
        """The same, for what needs a single training set."""
        if self.folds:
            raise BootlibError(
                f"This needs one training set, and folds make {self.folds}. Leave out --folds or, "
                "to fit a table's rows all at once, use EnsembleClassifier or EnsembleRegressor."
            )
        return self.plans(*arms)[0]

    def run(self, *arms: Arm, baseline: str | Path | None = None) -> Results:
        """Train what the store lacks, and compare the arms with the deep ensemble.

        Parameters
        ----------
        *arms : Arm
            The deep ensemble is added to these. With none, all of :meth:`arms` are run.
        baseline : str or Path, optional
            A folder of this study's tables, such as ``book/results/full/cifar10``. Its deep
            ensemble is used, and none is trained. Another study's is refused before training.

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
        if baseline is None:
            self.train(*_with_deep(arms))
            return self.results(*arms)
        deep = baselines.load(baseline, self.manifest(), self.plans(DEEP), self.hardware.device)
        others = [arm for arm in arms or self.arms() if arm != DEEP]
        if not others:
            return deep
        self.train(*others)
        return join.join(deep, self.tabulate(others), order=list)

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
        return self.train_plans(self.plans(*arms))

    def train_plans(self, plans: list[Plan]) -> int:
        if not plans:
            return 0
        say(self.describe())
        self._warn(self._doubts_in_advance(*plans[0].variants.values()))
        if self.recipe.precision == "bf16" and self.hardware.device == "cpu":
            from bootlib.support import devices

            if not devices.has_bf16():
                self._warn(["This CPU has no native bf16, so it may be slower than fp32."])
        trained = launch.train(plans, self.hardware)
        self._warn(self._doubts_about_members(plans[0]))
        return trained

    def predictions(self, arm: Arm, split: str = "test") -> tuple[np.ndarray, list[Record]]:
        """A trained arm's predictions, from the store.

        Parameters
        ----------
        arm : Arm
        split : str
            ``test``, ``train`` or ``validation``.

        Returns
        -------
        predictions : array, [members, examples, outputs]
            Probabilities or, in regression, the mean and perhaps the variance. The examples are in
            the order of ``study.data.test.y``, and ``study.data.test.ids`` has each one's row
            label or file name in your data, or its position if labels repeat. The other splits have
            the same. With ``folds``, each example has the predictions of the fold that tested it.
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
        plans = self.plans(arm) if split == "test" else [self.plan(arm)]
        with self.naming_the_command(arms=[arm]):
            return pooling.predictions(plans, arm, split), pooling.records(plans, arm)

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
        return self.tabulate(_with_deep(arms))

    def tabulate(self, arms: Sequence[Arm]) -> Results:
        """The tables of just these arms, or of all."""
        plans = self.plans(*arms)
        arms = plans[0].arms
        # Processes pay only for a large study, and each takes about 0.5 GB on CIFAR-100.
        is_large = len(arms) * len(self.data.test) >= 50_000
        processes = min(joblib.cpu_count(), 3) if is_large else 1

        def trained(arm: Arm) -> tables.Trained:
            tested = pooling.predictions(plans, arm, "test")
            return tables.Trained(arm, tested, pooling.records(plans, arm))

        with self.naming_the_command(arms=arms):
            scored = tables.score(map(trained, arms), self.data.test, processes)
        made = tables.assemble(scored)
        manifest = self.manifest() | self._provenance(plans)
        manifest["tables"] = {name: {} for name in made}
        manifest["missing_arms"] = [str(arm) for arm in self.arms() if arm not in arms]
        manifest["facts"] = self._facts(plans)
        manifest["warnings"] = [*self._doubts_in_advance(*plans[0].variants.values())]
        manifest["warnings"] += self._doubts_about_members(plans[0])
        if DEEP in arms:
            deep = pooling.predictions(plans, DEEP, "test")
            manifest["warnings"] += doubts.about_the_deep_ensemble(deep, self.data)
        self._warn(manifest["warnings"])
        return Results(manifest, made, {str(each.arm): each.summary for each in scored})

    def _facts(self, plans: list[Plan]) -> dict[str, Any]:
        """What a report says beside the tables."""
        tested = ((arm, pooling.predictions(plans, arm, "test")) for arm in plans[0].arms)
        found = facts.of(self.data, tested, self.recipe.variance)
        has_objects = self.recipe.model.endswith(")") or isinstance(
            self.options.get("test"), pd.DataFrame
        )
        found["has_command"] = self._path is not None and not has_objects
        if self.model.searches:
            found["chosen"] = [plan.recipe.to_dict() for plan in plans]
        is_usual = not (self.is_smoke or self._overrides)
        return found | self.model.facts() | self.data.facts(self._path, is_usual)

    def _provenance(self, plans: list[Plan]) -> manifests.Manifest:
        arms = plans[0].arms
        each_arm = {}
        for arm in arms:
            records = [record for plan in plans for record in plan.records(arm)]
            each_arm[str(arm)] = manifests.provenance(records)
            if arm in plans[0].variants:
                changed = {*itertools.chain(*ideas.options(arm, self.members))}
                variants = plans[0].variants[arm]
                if any(model.searches for model, _ in variants):  # each fold makes its own choice
                    changed |= {"epochs", "lr"}
                    variants = [each for plan in plans for each in plan.variants[arm]]
                each_arm[str(arm)]["options"] = [
                    {name: getattr(recipe, name) for name in sorted(changed)}
                    for _, recipe in variants
                ]
        manifest = manifests.Manifest()
        manifest |= manifests.merged(list(each_arm.values()))
        manifest["command"] = self.command("export", arms=arms)
        manifest["arms"] = each_arm
        manifest["blocks"] = intervals.blocks_checksum(self.data.test.units)
        return manifest

    def ensemble(self, arm: Arm) -> Ensemble:
        """An arm's ensemble, to predict with. What the store lacks is trained first.

        Parameters
        ----------
        arm : Arm

        Returns
        -------
        Ensemble

        Examples
        --------
        >>> study = Study("fashion_sample", "smoke")
        >>> study.ensemble(Arm()).predict_proba(np.zeros((4, 28, 28))).shape
        (4, 10)
        """
        plan = self.plan(arm)
        if plan.missing():
            self.train(arm)
        trained = plan.revived(arm, self.hardware.device)
        return Ensemble(plan.data.reader(), trained, plan.data.classes)

    def finished_arms(self) -> list[Arm]:
        return [arm for arm in self.arms() if self.is_trained(arm)]

    def is_trained(self, arm: Arm) -> bool:
        return not any(plan.missing() for plan in self.plans(arm))

    def score(self, arm: Arm) -> dict[str, float]:
        """The whole ensemble's test scores."""
        predictions, _ = self.predictions(arm)
        scores = scoring.scores(predictions, self.data.test.y)
        return {name: value for name, value in scores.items() if name != "gap"}

    def manifest(self) -> manifests.Manifest:
        """What all of this study's tables have in common."""
        manifest = manifests.Manifest(
            format=manifests.FORMAT,
            dataset=self.data.name,
            scale=self.scale,
            recipe=self.recipe.to_dict(),
            fingerprint=self.data.fingerprint,
            train_images=len(self.data.train),
            available_train_images=self._available,
            test_images=len(self.data.test),
            classes=len(self.data.classes),
            task=self.data.task,
            target=self.data.target,
            examples=self.data.noun,
            note=self.data.note,
            members=self.members,
            seed=self.seed,
            can_fold=bool(self.data.held_out) and not self.folds and self.data.test.times is None,
        )
        if self.folds:
            manifest["folds"] = self.folds
        if self.folds and len(self.data.classes) == 2:
            manifest["auc"] = "within folds"
        return manifest

    def describe(self) -> str:
        # Only smoke changes what a table gets.
        has_a_scale = self.is_smoke or not self.data.is_table
        scale = f"{self.scale} scale, " if has_a_scale else ""
        data = self.data.describe(available=self._available)
        return f"{self.data.title}: {scale}{self.model.title(self.recipe)}, {data}"

    def command(self, verb: str, chapter: str = "paper", arms: Sequence[Arm] = ()) -> str:
        """The command line that means this study and these arms, or all."""
        options: dict[str, Any] = {"dataset": self.source, "scale": self.scale} | self.options
        if chapter != "paper":
            options["chapter"] = chapter
        # An export's command is published with its tables, so it names no store.
        if self._given_store and verb != "export":
            options["store"] = self._given_store
        if not arms or set(arms) == set(self.arms()):
            return flags.command(verb, options)
        return " && ".join(flags.command(verb, options | each) for each in flags.naming(arms))

    @contextmanager
    def naming_the_command(
        self, chapter: str = "paper", arms: Sequence[Arm] = ()
    ) -> Iterator[None]:
        """Add the remedy to the error about a member that is not in the store."""
        try:
            yield
        except NotTrained as error:
            remedy = self.command("study", chapter, arms)
            if not all(map(flags.can_name, arms)):
                remedy = "call the study's train or run with the same arms"
            raise BootlibError(f"{error}: {remedy}") from None

    def _doubts_in_advance(self, *of_arms: Sequence[Variant]) -> Iterator[str]:
        models = [self.model, *(model for each in of_arms for model, _ in each)]
        yield from dict.fromkeys(doubt for model in models for doubt in model.doubts)
        yield from pooling.doubts([plan.data for plan in self._plans])
        is_chosen = self.model.searches and "epochs" not in self._overrides
        if not (self.is_smoke or is_chosen):
            yield from doubts.about_steps(self._plans[0].member(DEEP, 0).steps)

    def _doubts_about_members(self, plan: Plan) -> Iterator[str]:
        yield from doubts.about_precision(plan.records(), self.recipe.precision)
        for arm in dict.fromkeys([plan.arms[0], *plan.variants]):
            model, _ = plan.variant(arm, 0)
            yield from model.doubts_about(next(plan.stored_tests(arm)))

    def _warn(self, warnings: Iterable[str]) -> None:
        """Each is said once."""
        for warning in warnings:
            if warning not in self._warned:
                warn(warning)
            self._warned.add(warning)


def _with_deep(arms: tuple[Arm, ...]) -> tuple[Arm, ...]:
    """No arms means all, and the deep ensemble is among those."""
    return (DEEP, *arms) if arms else ()
