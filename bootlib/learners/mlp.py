"""Small dense networks, trained side by side as batched matrix products.

Alone, such a network is all overhead. Every tensor here has the members as its first axis, and no
operation mixes them, so a member's result does not depend on its company.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bootlib.data.dataset import Dataset
from bootlib.learners import heads, optimizer
from bootlib.learners.feeds import TableFeed, put
from bootlib.learners.interface import Arrays, Fit
from bootlib.members import Member
from bootlib.recipes import Recipe

CPU_VALUES = 600_000  # weights and activations of the members in work: about what a cache holds
GPU_VALUES = 50_000_000
MOST_TOGETHER = 200  # each holds a lock, which is an open file
BLOCK_ROWS = 8192  # about this many of each member's draws go to the device at once


def forward(parameters: list[Tensor], x: Tensor) -> Tensor:
    """From [members, examples, features] to [members, examples, outputs].

    `parameters` alternates weights [members, inputs, outputs] and biases [members, 1, outputs].
    """
    *hidden, (last_weight, last_bias) = zip(parameters[::2], parameters[1::2], strict=True)
    for weight, bias in hidden:
        x = torch.baddbmm(bias, x, weight).relu_()
    if last_weight.shape[2] == 1:  # a product this thin takes three times as long
        return (x * last_weight.mT).sum(2, keepdim=True) + last_bias
    return torch.baddbmm(last_bias, x, last_weight)


class Perceptrons:
    def __init__(self, data: Dataset, recipe: Recipe, device: str) -> None:
        self.data = data
        self.recipe = recipe
        self.device = torch.device(device)
        self.feed = TableFeed(data.train.x, self.device)
        self.head = heads.Head(data, recipe)
        self.y = put(self.head.y, self.device)
        self.x = {name: self.feed.convert(split.x) for name, split in data.splits.items()}
        hidden = [int(width) for width in recipe.model.split("-")[1:]]
        self.widths = [self.feed.features.count, *hidden, self.head.width]

        self.outputs = self.head.outputs
        self.precision = "bfloat16" if recipe.precision == "bf16" else "float32"
        on_gpu = self.device.type == "cuda"
        self.device_name = torch.cuda.get_device_name(self.device) if on_gpu else ""
        self.weights = sum(before * after for before, after in itertools.pairwise(self.widths))
        values = self.weights + recipe.batch_size * sum(self.widths)
        room = GPU_VALUES if on_gpu else CPU_VALUES
        self.together = int(np.clip(room // values, 1, MOST_TOGETHER))

    def start(self, members: list[Member]) -> "Together":
        return Together(self, members)

    def revive(self, member: Member, weights: Arrays) -> Callable[[Any], np.ndarray]:
        count = 2 * (len(self.widths) - 1)
        parameters = [
            put(weights[f"model.{number}"].copy(), self.device) for number in range(count)
        ]
        return lambda x: self.predict(parameters, self.feed.convert(x))

    def initial(self, member: Member) -> list[np.ndarray]:
        """Drawn as torch draws a Linear layer's."""
        rng = np.random.default_rng(member.stream("init"))
        parameters = []
        for before, after in itertools.pairwise(self.widths):
            bound = before**-0.5
            parameters.append(rng.uniform(-bound, bound, (before, after)))
            parameters.append(rng.uniform(-bound, bound, (1, after)))
        return parameters

    @torch.no_grad()
    def predict(self, parameters: list[Tensor], x: Tensor) -> np.ndarray:
        """One member's outputs [examples, outputs]."""
        alone = [parameter[None] for parameter in parameters]
        outputs = [forward(alone, rows[None])[0] for rows in x.split(BLOCK_ROWS)]
        return self.head.read(torch.cat(outputs))


class Together:
    """Members in training. Those with fewer steps stop early: their rate becomes zero."""

    def __init__(self, learner: Perceptrons, members: list[Member]) -> None:
        self.learner = learner
        self.members = members
        self.step = 0
        self.losses = torch.zeros(len(members))
        self.parameters = []
        for layer in zip(*map(learner.initial, members), strict=True):
            stacked = put(np.array(layer, np.float32), learner.device)
            self.parameters.append(stacked.requires_grad_())
        self.optimizer = optimizer.Stacked(self.parameters, learner.recipe)

    def steps(self) -> Iterator[int]:
        learner = self.learner
        mixed = learner.recipe.precision == "bf16"
        last = max(member.steps for member in self.members)
        for rows, weights, rates in itertools.islice(self._batches(), self.step, last):
            with torch.autocast(learner.device.type, torch.bfloat16, enabled=mixed):
                outputs = forward(self.parameters, learner.feed.rows[rows])
            losses = (heads.losses(outputs.float(), learner.y[rows]) * weights).mean(1)
            self.optimizer.step(losses.sum(), rates)
            self.losses = losses.detach()
            self.step += 1
            yield self.step

    def _batches(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Each step's rows and loss weights [members, batch], and its rates [members]."""
        recipe, device = self.learner.recipe, self.learner.device
        last = max(member.steps for member in self.members)
        block_steps = int(np.clip(BLOCK_ROWS // recipe.batch_size, 1, last))
        shape = len(self.members), block_steps, recipe.batch_size
        streams = [_blocks(member, block_steps * recipe.batch_size) for member in self.members]
        for first in itertools.count(0, block_steps):
            rows, weights = zip(*map(next, streams), strict=True)
            schedules = {
                steps: _rates(recipe, range(first, first + block_steps), steps)
                for steps in {member.steps for member in self.members}
            }
            rates = np.array([schedules[member.steps] for member in self.members], np.float32)
            yield from zip(
                put(np.reshape(rows, shape), device).unbind(1),
                put(np.reshape(weights, shape).astype(np.float32), device).unbind(1),
                put(rates, device).unbind(1),
                strict=True,
            )

    def states(self) -> list[Arrays]:
        shared = self.optimizer.state()
        states = []
        for position, member in enumerate(self.members):
            self.learner.head.refuse_divergence(member, self.step, float(self.losses[position]))
            own = {name: _numpy(stacked[position]) for name, stacked in shared.items()}
            states.append(self._weights(position) | own | {"step": np.array(self.step)})
        return states

    def restore(self, states: list[Arrays]) -> None:
        stacked = {
            name: torch.tensor(np.array([each[name] for each in states])) for name in states[0]
        }
        self.step = int(states[0]["step"].item())
        with torch.no_grad():
            for number, parameter in enumerate(self.parameters):
                parameter.copy_(stacked[f"model.{number}"])
        self.optimizer.restore(stacked, self.step)

    def fits(self) -> list[Fit]:
        fits = []
        for position, member in enumerate(self.members):
            own = [parameter[position] for parameter in self.parameters]
            outputs = {split: self.learner.predict(own, x) for split, x in self.learner.x.items()}
            loss = float(self.losses[position])
            self.learner.head.refuse_divergence(member, member.steps, loss, *outputs.values())
            fits.append(Fit(outputs, self._weights(position)))
        return fits

    def _weights(self, position: int) -> Arrays:
        numbered = enumerate(self.parameters)
        return {f"model.{number}": _numpy(stacked[position]) for number, stacked in numbered}


def _blocks(member: Member, length: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The member's endless draws, as rows and loss weights, this many at a time."""
    for piece in member.passes(length):
        rows, weights = piece.indices.reshape(-1, length), piece.weights.reshape(-1, length)
        yield from zip(rows, weights, strict=True)


def _rates(recipe: Recipe, block: range, steps: int) -> list[float]:
    return [recipe.rate(step, steps) if step < steps else 0.0 for step in block]


def _numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
