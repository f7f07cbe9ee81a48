"""Find the members that earlier releases stored for a user's model, under other keys than today's.

Their fingerprints of a network missed some edits. So such a member counts only if today's model,
with the stored weights, still gives the stored outputs.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bootlib.data.dataset import Dataset
from bootlib.jobs.store import Store
from bootlib.learners import user_code
from bootlib.learners.choice import Model
from bootlib.members import Member

CHECKED_IMAGES = 256
CPU_TOLERANCE = 1e-4  # of the largest logit, or of the target's deviation
GPU_TOLERANCE = 1e-2  # its convolutions round to ten bits

_fingerprints: dict[tuple[str, str], str | None] = {}  # by today's, and the data's
_still_true: dict[tuple[str, str], bool] = {}  # by the store's path, and today's fingerprint


def aliases(member: Member, model: Model) -> Iterator[Member]:
    """The member as a release may have keyed it. In 1fd3688 a file's path counted, as typed."""
    recipe = member.recipe
    fingerprints = filter(None, [recipe.model_fingerprint, model.released_fingerprint])
    for fingerprint, name in itertools.product(fingerprints, _spellings(model)):
        earlier = replace(recipe, model=name, model_fingerprint=fingerprint)
        if earlier != recipe:
            yield replace(member, recipe=earlier)


def _spellings(model: Model) -> list[str]:
    file = user_code.file_of(model.source)
    if file is None:
        return [model.name]
    paths = [str(file)]
    with suppress(ValueError):  # on another of Windows' drives
        relative = os.path.relpath(file)
        paths += [relative, f".{os.sep}{relative}"]
    function = model.source.rpartition(":")[2]
    spellings = [model.recipe_name, model.name, *(f"{path}:{function}" for path in paths)]
    return list(dict.fromkeys(spellings))


def or_released(member: Member, model: Model, data: Dataset, store: Store) -> Member:
    """A network's member as a release keyed it, if the store has it only so. Otherwise itself."""
    if store.path(member.key).exists():
        return member
    for alias in aliases(member, model):
        is_exact = alias.recipe.model_fingerprint == member.recipe.model_fingerprint
        if is_exact and store.path(alias.key).exists():
            return alias
    for alias in itertools.chain(aliases(member, model), _traced(member, model, data)):
        if store.state(alias.key) == "done":
            check = str(store.path(alias.key)), member.recipe.model_fingerprint
            if check not in _still_true:
                _still_true[check] = _gives_its_outputs(alias, model, data, store)
            if _still_true[check]:
                return alias
    return member


def _traced(member: Member, model: Model, data: Dataset) -> Iterator[Member]:
    """The member as e8e51b8 may have keyed it, if that could have trained it."""
    if not isinstance(model.source, str) or data.is_table or not data.classes:
        return
    if fingerprint := _fingerprint(member, model, data):
        for name in _spellings(model):
            recipe = replace(member.recipe, model=name, model_fingerprint=fingerprint)
            yield replace(member, recipe=recipe)


def _fingerprint(member: Member, model: Model, data: Dataset) -> str | None:
    from bootlib.learners import released_model

    today = member.recipe.model_fingerprint, member.data
    if today not in _fingerprints:
        try:
            found = released_model.fingerprint(model.source, data.shape, len(data.classes))
        except Exception:  # then that release could not have trained it
            found = None
        _fingerprints[today] = found
    return _fingerprints[today]


def _gives_its_outputs(member: Member, model: Model, data: Dataset, store: Store) -> bool:
    from bootlib.learners import randomness
    from bootlib.train import Trainer

    stored = store.read(member.key)
    assert stored
    with randomness.preserved():
        trainer = Trainer(data, member.recipe, "cpu", source=model.source)
        predict = trainer.revive(member, stored.arrays)
        found = predict(data.test.x[:CHECKED_IMAGES])
    expected = stored.outputs("test")[:CHECKED_IMAGES]
    tolerance = CPU_TOLERANCE if stored.record["device"].startswith("CPU") else GPU_TOLERANCE
    scale = np.abs(expected).max() if data.classes else data.train.y.std()
    return bool(np.abs(found - expected).max() <= tolerance * scale)
