"""Find the members that release e8e51b8 stored for a user's model, under its fingerprint.

That fingerprint missed some edits. So such a member counts only if today's model, with the stored
weights, still gives the stored logits.
"""

from dataclasses import replace

import numpy as np

from bootlib.data.dataset import Dataset
from bootlib.jobs.store import Store
from bootlib.members import Member

CHECKED_IMAGES = 256
CPU_TOLERANCE = 1e-4  # of the largest logit
GPU_TOLERANCE = 1e-2  # its convolutions round to ten bits

_fingerprints: dict[tuple[str, str], str | None] = {}  # by today's, and the data's
_still_true: dict[tuple[str, str], bool] = {}  # by the store's path, and today's fingerprint


def or_released(member: Member, data: Dataset, store: Store) -> Member:
    """The member as that release keyed it, if the store has it only so. Otherwise itself."""
    if store.path(member.key).exists() or not store.root.exists():
        return member
    fingerprint = _fingerprint(member, data)
    if fingerprint is None:
        return member
    released = replace(member, recipe=replace(member.recipe, model_fingerprint=fingerprint))
    if store.state(released.key) != "done":
        return member
    check = str(store.path(released.key)), member.recipe.model_fingerprint
    if check not in _still_true:
        _still_true[check] = _gives_its_logits(released, data, store)
    return released if _still_true[check] else member


def _fingerprint(member: Member, data: Dataset) -> str | None:
    from bootlib.learners import released_model

    today = member.recipe.model_fingerprint, member.data
    if today not in _fingerprints:
        try:
            found = released_model.fingerprint(member.recipe.model, data.shape, len(data.classes))
        except Exception:  # then that release could not have trained it
            found = None
        _fingerprints[today] = found
    return _fingerprints[today]


def _gives_its_logits(member: Member, data: Dataset, store: Store) -> bool:
    from bootlib.learners import randomness
    from bootlib.train import Trainer

    stored = store.read(member.key)
    assert stored
    with randomness.preserved():
        predict = Trainer(data, member.recipe, "cpu").revive(member, stored.arrays)
        found = predict(data.test.x[:CHECKED_IMAGES])
    expected = stored.outputs("test")[:CHECKED_IMAGES]
    tolerance = CPU_TOLERANCE if stored.record["device"].startswith("CPU") else GPU_TOLERANCE
    return bool(np.abs(found - expected).max() <= tolerance * np.abs(expected).max())
