"""The training loop: one for CPUs and GPUs."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bootlib import models
from bootlib.data.dataset import Dataset
from bootlib.learners import (
    backends,
    bf16,
    cuda,
    fourier,
    heads,
    memory,
    randomness,
    user_code,
    user_model,
)
from bootlib.learners.feeds import ImageFeed, TableFeed, put
from bootlib.learners.interface import Arrays, Fit, Training
from bootlib.learners.optimizer import Optimizer
from bootlib.members import Member
from bootlib.recipes import Recipe

WHITENING_IMAGES = 500
SIDE_BY_SIDE = 10  # members on one GPU, if they are small
SMALL_BATCH = 256 * 32 * 32  # pixels


class Batch(NamedTuple):
    x: Tensor
    y: Tensor
    weights: Tensor


def weighted_loss(model: nn.Module, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """The data term of the paper's equation 4, on one batch."""
    return (heads.losses(model(x).float(), y) * weights).mean()


class Trainer:
    """What members share: the data on the device, the precision and the compiled loss.

    `source` is a user's function that makes the network, if the recipe's name does not say it.
    """

    together = 1

    @memory.explained()
    def __init__(
        self,
        data: Dataset,
        recipe: Recipe,
        device: str,
        dtype: torch.dtype | None = None,
        source: Any = None,
    ) -> None:
        self.data = data
        self.recipe = recipe
        self.source = source
        self.device = torch.device(device)
        self.dtype = dtype or _dtype(recipe.precision, self.device)
        lacks_bf16 = self.device.type == "cpu" and not bf16.is_native()
        self.imitates_bf16 = self.dtype == torch.bfloat16 and lacks_bf16 and not source
        has_bf16 = self.dtype == torch.bfloat16 and not lacks_bf16
        self.takes_shortcuts = recipe.shortcuts and has_bf16 and not source
        self.feed: ImageFeed | TableFeed
        if data.is_table:
            self.feed = TableFeed(data.train.x, self.device)
        else:
            self.feed = ImageFeed(data.train.x, recipe, self.device)
        self.head = heads.Head(data, recipe)
        self.loss = weighted_loss
        self.module = None
        if mode := os.environ.get("BOOTLIB_COMPILE"):
            self.module = ModuleType(user_code.MODULE)  # one for all, so that they share classes
            self.loss = torch.compile(weighted_loss, mode=mode, dynamic=False)

        self.output_kind = self.head.output_kind
        self.precision = str(self.dtype).removeprefix("torch.")
        self.device_name = ""
        self.replays = False
        if self.device.type == "cuda":
            self.device_name = torch.cuda.get_device_name(self.device)
            # A user's network may branch, and torch's other modes record graphs of their own.
            self.replays = not source and mode in (None, "", "default")
        if self.replays and self._is_small():
            self.together = SIDE_BY_SIDE

    def _is_small(self) -> bool:
        height, width, _ = self.feed.shape
        is_shallow = self.recipe.model.startswith(("lenet", "cnn"))
        return is_shallow and self.recipe.batch_size * height * width <= SMALL_BATCH

    def start(self, members: list[Member]) -> Training:
        if self.replays:
            return cuda.SideBySide([Run(self, member, replays=True) for member in members])
        (member,) = members
        return Run(self, member)

    @memory.explained()
    def revive(self, member: Member, weights: Arrays) -> Callable[[Any], np.ndarray]:
        """From its own seed, since a user's layers may hold random values that are not weights."""
        with randomness.preserved(self.device):
            model = self.model(member.stream("init"))
        return partial(self.predict, load_weights(model, weights))

    @contextmanager
    def settings(self) -> Iterator[None]:
        """Of torch's backends, for one step."""
        precision = backends.full_precision if self.dtype == torch.float32 else nullcontext
        with backends.fastest_convolutions(), precision():
            yield

    @contextmanager
    def autocast(self) -> Iterator[None]:
        kind = "cuda" if self.device.type == "cuda" else "cpu"
        mixed = torch.autocast(kind, self.dtype, enabled=self.dtype != torch.float32)
        # cuDNN has algorithms of its own.
        transformed = self.takes_shortcuts and self.device.type == "cpu"
        convolutions = fourier.Convolutions() if transformed else nullcontext()
        with bf16.Imitation() if self.imitates_bf16 else mixed, convolutions:
            yield

    def model(self, seed: int, module: ModuleType | None = None) -> nn.Module:
        """A new network on the device."""
        randomness.seed(seed, self.device)
        name, shape, width = self.recipe.model, self.feed.shape, self.head.width
        if self.source:
            model = user_model.build(name, self.source, shape, width, module).to(self.device)
        else:
            model = models.build(name, shape, width).to(self.device)
        for layer in model.modules():
            if isinstance(layer, models.Whiten):
                layer.fit(self.feed.convert(self.data.train.x[:WHITENING_IMAGES]))
        if self.source:
            return model  # it may call .view(), which needs the default layout
        return model.to(memory_format=torch.channels_last)

    def batches(self, member: Member) -> Iterator[Batch]:
        """Endless shuffled passes over the member's sample."""
        batch_size = member.recipe.batch_size
        augment = np.random.default_rng(member.stream("augment"))
        for drawn in member.passes(batch_size):
            inputs = self.feed.batches(drawn.indices, batch_size, augment)
            targets = put(self.head.y[drawn.indices], self.device).split(batch_size)
            weights = put(drawn.weights.astype(np.float32), self.device).split(batch_size)
            yield from map(Batch, inputs, targets, weights)

    @memory.explained()
    @backends.full_precision()
    @torch.inference_mode()
    def predict(self, model: nn.Module, x: Any) -> np.ndarray:
        """[examples, outputs], without augmentation and in full precision."""
        model.eval()
        batch_size = self.recipe.batch_size
        if self.data.is_table:  # encoding costs the same for a few rows as for many
            batches = iter(self.feed.convert(x).split(batch_size) if len(x) else ())
        else:
            starts = range(0, len(x), batch_size)
            batches = (self.feed.convert(x[start : start + batch_size]) for start in starts)
        nothing = torch.empty(0, self.head.width, device=self.device)
        return self.head.read(torch.cat([nothing, *map(model, batches)]))


class Run:
    """One member in training. `states` and `restore` let it go on, bit for bit, elsewhere."""

    def __init__(self, trainer: Trainer, member: Member, replays: bool = False) -> None:
        self.trainer = trainer
        self.member = member
        self.replays = replays
        self.step = 0
        self.loss = torch.zeros(())
        self.model = trainer.model(member.stream("init"), trainer.module).train()
        loss_scaling = trainer.dtype == torch.float16
        muon_dtype = torch.bfloat16 if trainer.takes_shortcuts else torch.float32
        self.optimizer = Optimizer(self.model, member.recipe, loss_scaling, muon_dtype)
        # Dropout must differ even when the initialisation is shared.
        randomness.seed(member.stream("augment"), trainer.device)

    def steps(self) -> Iterator[int]:
        """Take the remaining steps, and yield after each. Nothing here waits for the device."""
        member = self.member
        replayed = cuda.Replayed(self._learn) if self.replays else None
        for batch in itertools.islice(self.trainer.batches(member), self.step, member.steps):
            rate = member.recipe.rate(self.step, member.steps)
            if replayed:  # a graph would keep a plain number at its first value
                replayed(*batch, torch.full((), rate, device=self.trainer.device))
            else:
                self._learn(*batch, rate)
            self.step += 1
            yield self.step

    def _learn(self, x: Tensor, y: Tensor, weights: Tensor, rate: float | Tensor) -> None:
        with self.trainer.settings():
            with self.trainer.autocast():
                loss = self.trainer.loss(self.model, x, y, weights)
            self.loss = loss.detach().clone()  # a compiled loss may reuse its output's memory
            self.optimizer.step(loss, rate)

    def fits(self) -> list[Fit]:
        outputs = {}
        for name, split in self.trainer.data.splits.items():
            outputs[name] = self.trainer.predict(self.model, split.x)
        self._refuse_divergence(*outputs.values())
        return [Fit(outputs, self._weights())]

    def states(self) -> list[Arrays]:
        self._refuse_divergence()
        progress = {"step": torch.tensor(self.step), "loss": self.loss}
        state = self._weights() | _to_numpy(progress | self.optimizer.state())
        return [state | randomness.state(self.trainer.device)]

    def restore(self, states: list[Arrays]) -> None:
        (state,) = states
        tensors = {name: torch.tensor(value) for name, value in state.items()}
        load_weights(self.model, state)
        self.optimizer.restore(tensors)
        self.step = int(tensors["step"])
        self.loss = tensors["loss"]
        randomness.restore(state, self.trainer.device)

    def _weights(self) -> Arrays:
        tensors = self.model.state_dict()
        return _to_numpy({f"model.{name}": tensor for name, tensor in tensors.items()})

    def _refuse_divergence(self, *outputs: np.ndarray) -> None:
        self.trainer.head.refuse_divergence(self.member, self.step, float(self.loss), *outputs)


def load_weights(model: nn.Module, arrays: Arrays) -> nn.Module:
    weights = {name: torch.tensor(arrays[f"model.{name}"]) for name in model.state_dict()}
    model.load_state_dict(weights)
    return model


def _dtype(precision: str, device: torch.device) -> torch.dtype:
    if precision == "bf16":
        return torch.bfloat16
    if precision == "fp32" or device.type != "cuda":
        return torch.float32
    if torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float16


def _to_numpy(tensors: dict[str, Tensor]) -> Arrays:
    arrays = {}
    for name, tensor in tensors.items():
        arrays[name] = tensor.detach().cpu().contiguous().numpy().copy()
    return arrays
