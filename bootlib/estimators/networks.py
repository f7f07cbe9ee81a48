"""Networks trained on this process's CPU, and kept without their training rows."""

import copy
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from bootlib import metrics
from bootlib.data.dataset import Dataset
from bootlib.data.schema import Rows
from bootlib.learners import mlp, randomness, user_code
from bootlib.learners.choice import Model
from bootlib.learners.features import Features, blocks
from bootlib.learners.feeds import TableFeed
from bootlib.learners.heads import Head
from bootlib.members import Member
from bootlib.recipes import Recipe
from bootlib.train import Run, Trainer

WORTH_A_THREAD = 20  # members; with fewer, threads mostly wait for Python's lock
Network = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Networks:
    features: Features
    head: Head
    networks: list[Network]

    @torch.inference_mode()
    def predict(self, rows: Rows) -> np.ndarray:
        """Probabilities or means, [members, rows, outputs]."""
        matrix, pieces = self.features.unscaled(rows.x), []
        for block in blocks(*matrix.shape):
            x = torch.from_numpy(self.features.scaled(matrix[block]))
            pieces.append([self.head.read(network(x)) for network in self.networks])
        outputs = np.concatenate(pieces, axis=1)
        return outputs if self.head.is_regression else metrics.softmax(outputs)


def fit(data: Dataset, model: Model, recipe: Recipe, members: list[Member]) -> Networks:
    learner: mlp.Perceptrons | Trainer
    with user_code.GENERATORS, _one_thread_an_operation() as allowed:
        if recipe.is_mlp:
            learner = mlp.Perceptrons(data, recipe, "cpu")
            networks = _in_threads(learner, members, allowed)
        else:
            learner = Trainer(data, recipe, "cpu", source=model.source)
            with randomness.preserved(), user_code.blamed(f"model {model.name} failed in training"):
                networks = [_alone(learner, member) for member in members]
    head = copy.copy(learner.head)
    del head.y
    assert isinstance(learner.feed, TableFeed)
    return Networks(learner.feed.features, head, networks)


@contextmanager
def _one_thread_an_operation() -> Iterator[int]:
    """As in a study's workers. Yields the number of threads that torch was allowed.

    A step's operations are too small to share, and on a busy machine the waiting is ruinous.
    """
    allowed = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield allowed
    finally:
        torch.set_num_threads(allowed)


def _in_threads(learner: mlp.Perceptrons, members: list[Member], allowed: int) -> list[Network]:
    """Each thread trains whole stacks of members."""
    stacks = math.ceil(len(members) / learner.together)
    threads = min(allowed, max(stacks, len(members) // WORTH_A_THREAD))
    stacks = min(threads * math.ceil(stacks / threads), len(members))  # as many for each thread
    groups = [members[first::stacks] for first in range(stacks)]

    abandoned = threading.Event()
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        try:
            trained = list(pool.map(partial(_together, learner, abandoned), groups))
        finally:
            abandoned.set()  # after an error or Ctrl-C, the other threads must not go on
    by_member = {member: network for group in trained for member, network in group.items()}
    return [by_member[member] for member in members]


def _together(
    learner: mlp.Perceptrons, abandoned: threading.Event, members: list[Member]
) -> dict[Member, Network]:
    training = learner.start(members)
    for _ in training.steps():
        if abandoned.is_set():
            return {}
    training.refuse_divergence()
    return {
        member: partial(_run_perceptron, training.own_parameters(position))
        for position, member in enumerate(members)
    }


def _alone(trainer: Trainer, member: Member) -> Network:
    run = Run(trainer, member)
    for _ in run.steps():
        pass
    trainer.head.refuse_divergence(member, run.step, float(run.loss))
    return partial(_run_module, run.model.eval())


def _run_perceptron(parameters: list[Tensor], x: Tensor) -> Tensor:
    """In float64, so that a row's prediction does not depend on the rows that come with it."""
    return mlp.forward([parameter.double() for parameter in parameters], x.double())


def _run_module(module: nn.Module, x: Tensor) -> Tensor:
    return torch.cat([module(rows) for rows in x.float().split(mlp.BLOCK_ROWS)])
