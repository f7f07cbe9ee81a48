"""Small dense networks, trained side by side as batched matrix products.

Alone, such a network is all overhead. Every tensor here has the members as its first axis, and no
operation mixes them, so a member's result does not depend on its company.
"""

import itertools
import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bootlib import heads
from bootlib.data.dataset import Dataset
from bootlib.members import Member
from bootlib.own.models import stacked
from bootlib.own.models.features import Robust
from bootlib.own.models.networks import (
    BLOCK_ROWS,
    PACKED_ROWS,
    Networks,
    Packed,
    TableFeed,
    one_thread_an_operation,
)
from bootlib.recipes import Recipe
from bootlib.study.learners import Arrays, Fit
from bootlib.study.settings import SELF_TUNING
from bootlib.support import devices, messages, randomness
from bootlib.support.devices import put

CPU_VALUES = 600_000  # weights and activations of the members in work: about what a cache holds
GPU_VALUES = 50_000_000
WORTH_A_THREAD = 20  # members; with fewer, threads mostly wait for Python's lock
MOST_TOGETHER = 200  # each holds a lock, which is an open file
DEPTH = 3  # hidden layers of the self-tuning network


def forward(parameters: list[Tensor], x: Tensor | Packed, is_smooth: bool = False) -> Tensor:
    """One member's outputs [examples, outputs]. `parameters` alternates weights and biases."""
    *hidden, (last_weight, last_bias) = zip(parameters[::2], parameters[1::2], strict=True)
    activation = F.silu if is_smooth else F.relu
    outputs = []
    for rows in x.split(BLOCK_ROWS):
        for weight, bias in hidden:
            rows = activation(torch.addmm(bias, rows, weight), inplace=True)
        outputs.append(torch.addmm(last_bias, rows, last_weight))
    return torch.cat(outputs)


def run(parameters: list[Tensor], x: Tensor, is_smooth: bool = False) -> Tensor:
    """In float64, so that a row's prediction does not depend on the rows that come with it."""
    return forward([parameter.double() for parameter in parameters], x.double(), is_smooth)


class Perceptrons:
    def __init__(self, data: Dataset, recipe: Recipe, device: str) -> None:
        self.data = data
        self.recipe = recipe
        self.device = torch.device(device)
        self.is_tuned = recipe.model == SELF_TUNING
        features = Robust(data.train.x, recipe) if self.is_tuned else None
        self.feed = TableFeed(data.train.x, self.device, features)
        self.head = heads.Head(data.train.y, len(data.classes), recipe.variance)
        self.y = put(self.head.targets(data.train.y), self.device)
        self.x = {
            name: self.feed.rows if split is data.train else self.feed.convert(split.x)
            for name, split in data.splits.items()
        }
        tuned = [recipe.width] * DEPTH if recipe.width else []
        hidden = [int(width) for width in recipe.model.split("-")[1:]] or tuned
        self.widths = [self.feed.features.count, *hidden, self.head.width]

        self.output_kind = self.head.output_kind
        self.precision = "bfloat16" if recipe.precision == "bf16" else "float32"
        on_gpu = self.device.type == "cuda"
        self.device_name = torch.cuda.get_device_name(self.device) if on_gpu else ""
        self.weights = sum(before * after for before, after in itertools.pairwise(self.widths))
        values = self.weights + recipe.batch_size * sum(self.widths)
        room = GPU_VALUES if on_gpu else CPU_VALUES
        self.together = int(np.clip(room // values, 1, MOST_TOGETHER))

    def start(self, members: list[Member]) -> "Together":
        return Together(self, members)

    def revive(self, members: list[Member], weights: list[Arrays]) -> Networks:
        names = [f"model.{number}" for number in range(2 * (len(self.widths) - 1))]
        parameters = [[torch.tensor(own[name]) for name in names] for own in weights]
        networks = [partial(run, own, is_smooth=self.is_tuned) for own in parameters]
        return Networks(self.feed.features, self.head, list(networks))

    def outputs_on(self, members: list[Member], rows: list[np.ndarray]) -> Tensor:
        """Train them, and give each one's outputs on its own choice of the training rows."""
        pairs = zip(self.fit_here(members).networks, map(torch.from_numpy, rows), strict=True)
        blocks = [(network, block) for network, own in pairs for block in own.split(PACKED_ROWS)]
        with one_thread_an_operation():
            return torch.cat([network(self.feed.rows[block]) for network, block in blocks])

    def fit_here(self, members: list[Member], threads: int | None = None) -> Networks:
        """Each of this process's threads trains whole stacks of members."""
        with randomness.GENERATORS, one_thread_an_operation() as allowed:
            stacks = math.ceil(len(members) / self.together)
            threads = min(threads or allowed, max(stacks, len(members) // WORTH_A_THREAD))
            stacks = min(threads * math.ceil(stacks / threads), len(members))  # as many for each
            groups = [members[first::stacks] for first in range(stacks)]

            abandoned = threading.Event()
            weights: dict[Member, Arrays] = {}
            with ThreadPoolExecutor(threads, "", torch.set_num_threads, (1,)) as pool:
                try:
                    for group in pool.map(partial(self._train, abandoned), groups):
                        weights |= group
                finally:
                    abandoned.set()  # after an error or Ctrl-C, the other threads must not go on
        return self.revive(members, [weights[member] for member in members])

    def _train(self, abandoned: threading.Event, members: list[Member]) -> dict[Member, Arrays]:
        training = self.start(members)
        for _ in training.steps():
            if abandoned.is_set():
                return {}
        training.refuse_divergence()
        return {member: training.weights(place) for place, member in enumerate(members)}

    def initial(self, member: Member) -> list[np.ndarray]:
        """Drawn as torch draws a Linear layer's."""
        rng = np.random.default_rng(member.stream("init"))
        parameters = []
        for before, after in itertools.pairwise(self.widths):
            bound = before**-0.5
            parameters.append(rng.uniform(-bound, bound, (before, after)))
            parameters.append(rng.uniform(-bound, bound, (1, after)))
        if self.is_tuned:  # its hidden layers keep their inputs' variance, and it starts at a guess
            hidden = [3**0.5 * values for values in parameters[:-2]]
            return [*hidden, 0 * parameters[-2], self._guess(member)[None]]
        return parameters

    def _guess(self, member: Member) -> np.ndarray:
        """The outputs that suit its sample best, whatever the input."""
        sample = member.sample()
        y = self.head.targets(self.data.train.y[sample.indices])
        if self.head.is_regression:
            mean, unit_variance = np.average(y, weights=sample.weights), math.log(math.e - 1)
            return np.array([mean, unit_variance][: self.head.width])
        counts = np.bincount(y, sample.weights, self.head.width) + 0.5  # a class may be absent
        return np.log(counts / counts.sum())


class Batch(NamedTuple):
    rows: Tensor  # [members, batch]
    y: Tensor  # [members, 1, batch]
    shares: Tensor  # [members, 1, batch]: each row's weight in its member's loss
    rates: Tensor  # [members, 1, 1]


class Together:
    """Members in training. Those with fewer steps stop early: their rate becomes zero."""

    def __init__(self, learner: Perceptrons, members: list[Member]) -> None:
        self.learner = learner
        self.members = members
        self.step = 0
        self.batch: Batch | None = None  # the latest
        self.parameters = stacked.Stack(len(members), learner.widths, learner.device)
        initial = zip(*map(learner.initial, members), strict=True)
        for layer, values in zip(self.parameters.layers, initial, strict=True):
            layer.copy_(torch.from_numpy(np.array(values, np.float32)))
        gradients = self.parameters.zeros()
        self.network = stacked.Backpropagation(
            self.parameters, gradients, learner.recipe, learner.is_tuned
        )
        self.optimizer = stacked.Optimizer(self.parameters, gradients, learner.recipe)

    def steps(self) -> Iterator[int]:
        last = max(member.steps for member in self.members)
        for batch in itertools.islice(self._batches(), self.step, last):
            outputs = self.network.forward(self.learner.feed.rows, batch.rows)
            self.network.backward(stacked.loss_slope(outputs, batch.y).mul_(batch.shares))
            self.step += 1
            self.optimizer.step(self.step, batch.rates)
            self.batch = batch
            yield self.step

    def _batches(self) -> Iterator[Batch]:
        recipe, device = self.learner.recipe, self.learner.device
        last = max(member.steps for member in self.members)
        block_steps = int(np.clip(BLOCK_ROWS // recipe.batch_size, 1, last))
        streams = [_blocks(member, block_steps * recipe.batch_size) for member in self.members]

        def by_step(of_members: Sequence[Any], dtype: type) -> Tensor:
            """To [steps, members, 1, the rest]."""
            shape = len(self.members), block_steps, 1, -1
            return put(np.array(of_members, dtype).reshape(shape).swapaxes(0, 1), device)

        for first in itertools.count(0, block_steps):
            indices, weights = zip(*map(next, streams), strict=True)
            schedules = {
                steps: _rates(recipe, range(first, first + block_steps), steps)
                for steps in {member.steps for member in self.members}
            }
            rows = by_step(indices, np.int64)
            shares = by_step(weights, np.float32) / recipe.batch_size
            rates = by_step([schedules[member.steps] for member in self.members], np.float32)
            yield from map(Batch, rows[:, :, 0], self.learner.y.take(rows), shares, rates)

    def refuse_divergence(self) -> None:
        for member, loss in zip(self.members, self._losses(), strict=True):
            self.learner.head.refuse_divergence(member, self.step, loss)

    def states(self) -> list[Arrays]:
        self.refuse_divergence()
        progress = {"step": np.array(self.step)}
        tensors = self._weights() | self.optimizer.state()
        return [_own(tensors, position) | progress for position in range(len(self.members))]

    def restore(self, states: list[Arrays]) -> None:
        self.step = int(states[0]["step"].item())
        for name, tensor in (self._weights() | self.optimizer.state()).items():
            tensor.copy_(torch.from_numpy(np.array([state[name] for state in states])))

    @messages.memory_explained()
    @devices.full_precision()
    def fits(self) -> list[Fit]:
        learner = self.learner
        fits = []
        for position, (member, loss) in enumerate(zip(self.members, self._losses(), strict=True)):
            layers = self.parameters.layers
            own = [layer[position].clone(memory_format=torch.contiguous_format) for layer in layers]
            outputs = {
                split: learner.head.read(forward(own, x, learner.is_tuned))
                for split, x in learner.x.items()
            }
            learner.head.refuse_divergence(member, member.steps, loss, *outputs.values())
            fits.append(Fit(outputs, self.weights(position)))
        return fits

    def weights(self, position: int) -> Arrays:
        return _own(self._weights(), position)

    def _weights(self) -> dict[str, Tensor]:
        return {f"model.{number}": layer for number, layer in enumerate(self.parameters.layers)}

    def _losses(self) -> list[float]:
        """Each member's on the latest batch. Training itself needs only their slopes."""
        if self.batch is None:
            return [0.0] * len(self.members)
        losses = heads.losses(self.network.outputs.mT, self.batch.y[:, 0])
        return (losses * self.batch.shares[:, 0]).sum(1).tolist()


def _blocks(member: Member, length: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The member's endless draws, as rows and loss weights, this many at a time."""
    for piece in member.passes(length):
        rows, weights = piece.indices.reshape(-1, length), piece.weights.reshape(-1, length)
        yield from zip(rows, weights, strict=True)


def _rates(recipe: Recipe, block: range, steps: int) -> list[float]:
    return [recipe.rate(step, steps) if step < steps else 0.0 for step in block]


def _own(tensors: dict[str, Tensor], position: int) -> Arrays:
    """One member's part of each."""
    return {name: tensor[position].cpu().numpy().copy() for name, tensor in tensors.items()}
