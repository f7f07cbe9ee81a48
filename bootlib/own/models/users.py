"""A user's model as a study holds it: checked, keyed by its code, and sent to the workers."""

import copy
import inspect
import pickle
import re
import textwrap
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import cloudpickle

from bootlib.data.dataset import Dataset
from bootlib.members import Member
from bootlib.own.models import reuse, user_code
from bootlib.own.models.choice import Estimator, Settled
from bootlib.own.models.fingerprints import Fingerprint, checksum, noting_opened_files
from bootlib.own.tables.table import Table
from bootlib.recipes import Recipe
from bootlib.results import scoring
from bootlib.results.results import Results
from bootlib.study.learners import Learner, Model, Tell
from bootlib.study.plan import Plan
from bootlib.study.settings import network_recipe
from bootlib.study.store import Store, Stored
from bootlib.support import randomness
from bootlib.support.messages import BootlibError


def read(given: Any) -> Model:
    if isinstance(given, str):
        name = given.strip()
        file = user_code.file_of(name)  # in full, so that it outlasts a change of folder
        source = f"{file}:{name.rpartition(':')[2]}" if file else name
    elif hasattr(given, "state_dict") and not isinstance(given, type):
        raise BootlibError(
            "model is a network that is already built, and every member needs its own. "
            "Give its class, or a function that makes it."
        )
    elif callable(given) or _is_estimator(given):
        name, source = getattr(given, "__name__", type(given).__name__) + "()", given
    else:
        raise BootlibError(
            f"model is a {type(given).__name__}. Give a name, a scikit-learn estimator, or a "
            "function or class that makes a torch model."
        )
    estimator = _estimator_from(name, source)
    if estimator is None:
        return UsersNetwork(name, source=source)
    return UsersEstimator(name, source=source, estimator=estimator)


def _estimator_from(name: str, source: Any) -> Any:
    """The estimator that the source is or makes, or None if it must be a torch model."""
    with randomness.preserved(), user_code.blamed(f"model {name} cannot be loaded"):
        found = user_code.find(source)
        if _is_estimator(found):
            return found
        try:
            inspect.signature(found).bind()
        except TypeError:  # it wants the shape of the data
            return None
        with noting_opened_files(name, source):
            made = found()
    return made if _is_estimator(made) else None


def _is_estimator(thing: Any) -> bool:
    return hasattr(thing, "get_params") and hasattr(thing, "fit") and not isinstance(thing, type)


@dataclass(frozen=True, eq=False)
class Users(Model):
    """A user's code, which may change at any time."""

    source: Any = None  # a function or an estimator, or the text that names it
    files: Mapping[str, str] = field(default_factory=dict)  # checksums of what it depends on
    snapshot: bytes = b""  # `_code` as it was when the study was made
    released_fingerprint: str = ""  # if an earlier release may have given it another

    @property
    def recipe_name(self) -> str:
        """Without a file's folder, so that every path to the file gives the same keys."""
        if file := user_code.file_of(self.source):
            return f"{file.name}:{self.source.rpartition(':')[2]}"
        return self.name

    def _fingerprinted(self, data: Dataset) -> tuple[Self, str]:
        raise NotImplementedError

    def keyed(self, data: Dataset, recipe: Recipe) -> Settled:
        try:
            model, code = self._fingerprinted(data)
        except (Exception, SystemExit) as error:  # it may hold anything, or import a script
            doubt = (
                f"model {self.name} cannot be fingerprinted ({type(error).__name__}: {error}), so "
                "no other study or command will reuse its members."
            )
            model, code = replace(self, doubts=(*self.doubts, doubt)), uuid.uuid4().hex[:16]
        with suppress(pickle.PicklingError):  # then it is trained in this process
            model = replace(model, snapshot=model._pickled_code())
        return model, replace(recipe, model_fingerprint=code)

    def _code(self) -> dict[str, Any]:
        """Code from a notebook travels whole, with the values that it names."""
        return {"source": self.source}

    def _pickled_code(self) -> bytes:
        try:
            return cloudpickle.dumps(self._code())
        except Exception as error:  # each kind of lock or handle refuses in its own way
            raise pickle.PicklingError(error) from None

    def __reduce__(self) -> tuple[Any, ...]:
        plain = {each.name: getattr(self, each.name) for each in fields(Users)}
        plain |= {"source": None, "snapshot": self.snapshot or self._pickled_code()}
        return _unpacked, (type(self), plain)

    def refuse_edits(self) -> None:
        for path, before in self.files.items():
            try:
                changed = checksum(path) != before
            except OSError:
                changed = True
            if changed:
                raise BootlibError(
                    f"model {self.name} was edited after this study began: {path} has changed. "
                    "Start it again, in a new process."
                )

    def blamed(self) -> AbstractContextManager[None]:
        return user_code.blamed(f"model {self.name} failed in training")


def _unpacked(kind: type[Users], plain: dict[str, Any]) -> Users:
    return kind(**plain | pickle.loads(plain["snapshot"]))


@dataclass(frozen=True, eq=False)
class UsersNetwork(Users):
    findings: Any = None  # what `user_model.examine` found

    def settle(self, data: Dataset, usual: Recipe, overrides: dict[str, Any]) -> Settled:
        from bootlib.own.models import user_model

        recipe = network_recipe(self.recipe_name, data, usual, overrides, not data.is_table)
        model = replace(self, findings=user_model.examine(self.name, self.source, data, recipe))
        if model.findings.is_pretrained and "lr" not in overrides:
            doubt = (
                f"model {self.name} looks pretrained, and gets the learning rate {recipe.lr:g}, "
                "which is for training from scratch and may erase what it has learnt. Give --lr: "
                "fine-tuning usually takes a tenth to a hundredth of that."
            )
            model = replace(model, doubts=(doubt,))
        return model, recipe

    def _fingerprinted(self, data: Dataset) -> tuple[Self, str]:
        from bootlib.own.models import user_model

        found = user_model.fingerprint(self.source, self.findings)
        model = replace(self, files=found.files, findings=None)
        if model._is_all_in_files():
            return model, found.hex()
        return replace(model, released_fingerprint=found.hex()), found.hex(exact=True)

    def _is_all_in_files(self) -> bool:
        """Then their text already says which object stands where."""
        code = [Path(file).read_bytes() for file in self.files if file.endswith(".py")]
        reads_environment = any(re.search(rb"environ\b|getenv", text) for text in code)
        return isinstance(self.source, str) and not reads_environment

    def learner(self, data: Dataset, recipe: Recipe, device: str, tell: Tell) -> Learner:
        from bootlib.own.models.user_model import UsersLearner

        return UsersLearner(data, recipe, device, self.source)

    def as_stored(self, member: Member, data: Dataset, store: Store) -> Member:
        if not store.has_earlier_keys:
            return member
        from bootlib.own.models import released

        return released.or_released(member, self, data, store)

    def doubts_about(self, trained: Stored) -> Iterator[str]:
        if trained.kind == "logits" and scoring.look_like_probabilities(trained.outputs("test")):
            yield (
                "Every logit is in [0, 1], so the model's outputs look like probabilities, and its "
                "NLL and ECE mean little. Remove any sigmoid or softmax at its end."
            )


@dataclass(frozen=True, eq=False)
class UsersEstimator(Users, Estimator):
    checks: reuse.Checks = field(default_factory=reuse.Checks)

    @property
    def task(self) -> str | None:
        from bootlib.own.models.estimator import task_of

        return task_of(self.estimator)

    def title(self, recipe: Recipe) -> str:
        if isinstance(self.source, str):
            return recipe.model
        return textwrap.shorten(repr(self.estimator), 100, placeholder=" …)")

    def settle(self, data: Dataset, usual: Recipe, overrides: dict[str, Any]) -> Settled:
        recipe = self._recipe(self.recipe_name, usual, overrides)
        if self.task not in (None, data.task):
            raise BootlibError(f"task is {data.task}, and model {self.name} is for {self.task}.")
        return self, recipe

    def _fingerprinted(self, data: Dataset) -> tuple[Self, str]:
        from bootlib.own.models import forms

        def fingerprint(classes: tuple[Any, ...]) -> Fingerprint:
            found = Fingerprint()
            found.add([self.estimator, classes])
            if isinstance(data, Table) and forms.takes_columns(self.estimator):
                found.add([list(data.train.x), data.schema.declared_categories])
            return found

        found = fingerprint(data.classes)
        model = replace(self, files=found.files)
        if data.classes and isinstance(data.classes[0], str):
            with suppress(ValueError):  # unless they are digits, which 0.2.0 read as numbers
                released = fingerprint(tuple(map(int, data.classes))).hex()
                model = replace(model, released_fingerprint=released)
        return model, found.hex()

    def keyed(self, data: Dataset, recipe: Recipe) -> Settled:
        model, recipe = super().keyed(data, recipe)
        with suppress(Exception):  # it holds such a thing as a lock
            model = replace(model, estimator=copy.deepcopy(self.estimator))  # type: ignore[call-arg]
        return model, recipe

    def _code(self) -> dict[str, Any]:
        """A model file cannot be imported, so a worker makes its estimator again."""
        estimator = None if isinstance(self.source, str) else self.estimator
        return {"source": self.source, "estimator": estimator}

    def learner(self, data: Dataset, recipe: Recipe, device: str, tell: Tell) -> Learner:
        if self.estimator is not None:
            return super().learner(data, recipe, device, tell)
        again = replace(self, estimator=_estimator_from(self.name, self.source))
        return again.learner(data, recipe, device, tell)

    def trust(self, run: str) -> None:
        self.checks.own_runs.add(run)

    def as_stored(self, member: Member, data: Dataset, store: Store) -> Member:
        return reuse.as_stored(member, self, data, store)

    def differs_from(self, held: Results, plans: list[Plan]) -> str:
        return reuse.difference(self, held, plans)
