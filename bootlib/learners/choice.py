"""What `model=` means: one of our networks, a user's torch model, or a scikit-learn estimator."""

import copy
import inspect
import pickle
import re
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cloudpickle

from bootlib import inputs, recipes
from bootlib.data.dataset import Dataset
from bootlib.learners import user_code
from bootlib.learners.fingerprints import Fingerprint, checksum, noting_opened_files
from bootlib.messages import BootlibError
from bootlib.recipes import Recipe

ESTIMATORS = ("tree", "extra-tree", "ridge")  # those of `estimator.NAMED`


@dataclass(frozen=True, eq=False)
class Model:
    """What a worker needs, beside the recipe, to make a member."""

    name: str  # as the user typed it
    source: Any = None  # a user's function or estimator, or the text that names it; None if ours
    estimator: Any = None
    files: Mapping[str, str] = field(default_factory=dict)  # checksums of what it depends on
    doubts: tuple[str, ...] = ()  # warnings, for the study to give
    snapshot: bytes = b""  # `source` and `estimator` as they were when the study was made
    released_fingerprint: str = ""  # if an earlier release may have given it another

    @property
    def recipe_name(self) -> str:
        """Without a file's folder, so that every path to the file gives the same keys."""
        if file := user_code.file_of(self.source):
            return f"{file.name}:{self.source.rpartition(':')[2]}"
        return self.name

    @property
    def task(self) -> str | None:
        """The one that the learner implies, if it does."""
        if self.estimator is None:
            return None
        from bootlib.learners import estimator

        return estimator.task_of(self.estimator)

    def __reduce__(self) -> tuple[Any, ...]:
        snapshot = self.snapshot or _packed(self)
        return _unpacked, (self.name, snapshot, self.files, self.released_fingerprint)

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


def _packed(model: Model) -> bytes:
    """Code from a notebook travels whole, with the values that it names."""
    # A model file cannot be imported, so a worker makes its estimator again.
    estimator = None if isinstance(model.source, str) else model.estimator
    return cloudpickle.dumps((model.source, estimator))


def _unpacked(name: str, snapshot: bytes, files: Mapping[str, str], released: str) -> Model:
    source, estimator = pickle.loads(snapshot)
    return Model(name, source, estimator, files, snapshot=snapshot, released_fingerprint=released)


def read(given: Any) -> Model:
    """As much as can be said before the data is loaded."""
    if isinstance(given, str):
        given = given.strip()
        if ":" not in given:
            is_estimator = inputs.plain(given) in map(inputs.plain, ESTIMATORS)
            return Model(inputs.choice("model", given, ESTIMATORS) if is_estimator else given)
        file = user_code.file_of(given)  # in full, so that it outlasts a change of folder
        source = f"{file}:{given.rpartition(':')[2]}" if file else given
        return Model(given, source, estimator_from(given, source))
    if hasattr(given, "state_dict") and not isinstance(given, type):
        raise BootlibError(
            "model is a network that is already built, and every member needs its own. "
            "Give its class, or a function that makes it."
        )
    if not (callable(given) or _is_estimator(given)):
        raise BootlibError(
            f"model is a {type(given).__name__}. Give a name, a scikit-learn estimator, or a "
            "function or class that makes a torch model."
        )
    name = getattr(given, "__name__", type(given).__name__) + "()"
    return Model(name, given, estimator_from(name, given))


def estimator_from(name: str, source: Any) -> Any:
    """The estimator that the source is or makes, or None if it must be a torch model."""
    if _is_estimator(source):
        return source
    from bootlib.learners import randomness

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


def settle(
    model: Model | None,
    data: Dataset,
    usual: Recipe,
    overrides: dict[str, Any],
    keyed: bool = True,
) -> tuple[Model, Recipe]:
    """Check the model against the data, and fit the scale's usual recipe to it.

    Unless `keyed`, its members are not for a store, and it needs no fingerprint.
    """
    is_chosen = model is not None
    model = model or Model(usual.model)
    if model.estimator is not None or model.name in ESTIMATORS:
        model, recipe = _settle_estimator(model, data, usual, overrides)
        if model.source is None or not keyed:
            return model, recipe
        return _keyed_estimator(model, data, recipe)

    recipe = replace(usual, model=model.recipe_name, **overrides)
    if recipe.variance and data.classes:
        raise BootlibError("variance applies to regression, and this target has classes.")
    if (overrides.get("flip") or overrides.get("shift")) and (data.is_table or recipe.is_mlp):
        raise BootlibError("flip and shift apply to images, in a network that is not an mlp.")
    if recipe.is_mlp:
        recipe = replace(recipe, flip=False, shift=0)
    # Our Muon fixes each filter's length, which suits only a convolution before a BatchNorm.
    if recipe.optimizer == "muon" and not re.fullmatch(r"fastnet|cnn[-\d]+", recipe.model):
        if "optimizer" in overrides:
            raise BootlibError("muon suits only fastnet and the cnn. Use sgd, adam or adamw.")
        recipe = replace(recipe, optimizer="sgd")
    if (
        recipe.optimizer in ("adam", "adamw")
        and usual.optimizer != "adam"
        and "lr" not in overrides
    ):
        recipe = replace(recipe, lr=recipes.ADAM_LR)  # SGD's is a hundred times too large for it
    if recipe.is_mlp or not is_chosen:
        return model, recipe
    return _settle_network(model, data, recipe, "lr" in overrides, keyed)


def _settle_network(
    model: Model, data: Dataset, recipe: Recipe, is_lr_given: bool, keyed: bool
) -> tuple[Model, Recipe]:
    from bootlib import models
    from bootlib.learners import heads, randomness, user_model
    from bootlib.learners.features import Features

    head = heads.Head(data, recipe)
    if model.source is None:
        if data.is_table:
            raise BootlibError(
                f"Unknown model {model.name!r} for a table. Use mlp-64-64 or other widths, "
                f"{', '.join(ESTIMATORS)}, or file.py:function."
            )
        with randomness.preserved():
            models.build(model.name, data.shape, head.width)
        return model, recipe
    shape = (Features(data.train.x, standardise=False).count,) if data.is_table else data.shape
    found = user_model.examine(model.name, model.source, shape, head)
    if found.is_pretrained and not is_lr_given:
        doubt = (
            f"model {model.name} looks pretrained, and gets the learning rate {recipe.lr:g}, "
            "which is for training from scratch and may erase what it has learnt. Give --lr: "
            "fine-tuning usually takes a tenth to a hundredth of that."
        )
        model = replace(model, doubts=(doubt,))
    if not keyed:
        return model, recipe
    return _keyed(model, recipe, lambda: user_model.fingerprint(model.source, found))


def _settle_estimator(
    model: Model, data: Dataset, usual: Recipe, overrides: dict[str, Any]
) -> tuple[Model, Recipe]:
    from bootlib.learners import estimator

    for name in overrides.keys() - {"train_size"}:
        raise BootlibError(f"{name} applies to networks, and model {model.name} trains itself.")
    counts: dict[str, Any] = {
        "train_size": usual.train_size,
        "test_size": usual.test_size,
    } | overrides
    recipe = replace(recipes.NO_STEPS, model=model.recipe_name, **counts)
    if model.estimator is None:
        return replace(model, estimator=estimator.NAMED[model.name][data.task]), recipe
    if model.task not in (None, data.task):
        raise BootlibError(f"task is {data.task}, and model {model.name} is for {model.task}.")
    return model, recipe


def _keyed_estimator(model: Model, data: Dataset, recipe: Recipe) -> tuple[Model, Recipe]:
    from bootlib.learners import forms

    def fingerprint(classes: tuple[Any, ...] = data.classes) -> Fingerprint:
        found = Fingerprint()
        found.add([model.estimator, classes])
        if data.is_table and forms.takes_columns(model.estimator):
            found.add([list(data.train.x), data.schema.declared_categories])
        return found

    settled, recipe = _keyed(model, recipe, fingerprint)
    if data.classes and isinstance(data.classes[0], str):
        with suppress(Exception):  # unless they are digits, which that release read as numbers
            released = fingerprint(tuple(map(int, data.classes))).hex()
            settled = replace(settled, released_fingerprint=released)
    with suppress(TypeError):  # it holds such a thing as a lock
        settled = replace(settled, estimator=copy.deepcopy(model.estimator))
    return settled, recipe


def _is_all_in_files(model: Model) -> bool:
    """Then their text already says which object stands where."""
    code = [Path(file).read_bytes() for file in model.files if file.endswith(".py")]
    reads_environment = any(re.search(rb"environ\b|getenv", text) for text in code)
    return isinstance(model.source, str) and not reads_environment


def _keyed(
    model: Model, recipe: Recipe, fingerprint: Callable[[], Fingerprint]
) -> tuple[Model, Recipe]:
    """The model as it is now, whatever becomes of it later, and the recipe that says so."""
    try:
        found = fingerprint()
        model, code = replace(model, files=found.files), found.hex()
        if not recipe.is_estimator and not _is_all_in_files(model):  # estimators are fitted again
            model, code = replace(model, released_fingerprint=code), found.hex(exact=True)
    except (Exception, SystemExit) as error:  # it may hold anything, or import a script
        doubt = (
            f"model {model.name} cannot be fingerprinted ({type(error).__name__}: {error}), so "
            "no other study or command will reuse its members."
        )
        model, code = replace(model, doubts=(*model.doubts, doubt)), uuid.uuid4().hex[:16]
    with suppress(pickle.PicklingError, TypeError):  # then it is trained in this process
        model = replace(model, snapshot=_packed(model))
    return model, replace(recipe, model_fingerprint=code)
