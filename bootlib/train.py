"""The training loop: one for CPUs and GPUs."""

import itertools
import math
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bootlib import models
from bootlib.data.dataset import Dataset
from bootlib.learners import user_model
from bootlib.learners.feeds import ImageFeed, put
from bootlib.learners.optimizer import Optimizer
from bootlib.members import Member
from bootlib.messages import BootlibError
from bootlib.recipes import Recipe

Arrays = dict[str, np.ndarray]
WHITENING_IMAGES = 500


class Batch(NamedTuple):
    x: Tensor
    y: Tensor
    weights: Tensor


def weighted_loss(model: nn.Module, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """The data term of the paper's equation 4, on one batch."""
    losses = F.cross_entropy(model(x).float(), y, reduction="none")
    return (losses * weights).mean()


class Trainer:
    """What members share: the data on the device, the precision and the compiled loss."""

    def __init__(
        self, data: Dataset, recipe: Recipe, device: str, dtype: torch.dtype | None = None
    ) -> None:
        self.data = data
        self.recipe = recipe
        self.device = torch.device(device)
        self.dtype = dtype or _dtype(recipe.precision, self.device)
        self.feed = ImageFeed(data.train.x, recipe, self.device)
        self.loss = weighted_loss
        if mode := os.environ.get("BOOTLIB_COMPILE"):
            self.loss = torch.compile(weighted_loss, mode=mode, dynamic=False)
        if self.device.type == "cuda":
            torch.backends.cudnn.benchmark = True

    def autocast(self) -> torch.autocast:
        kind = "cuda" if self.device.type == "cuda" else "cpu"
        return torch.autocast(kind, self.dtype, enabled=self.dtype != torch.float32)

    def model(self, seed: int) -> nn.Module:
        """A new network on the device."""
        torch.manual_seed(seed)
        name, shape, classes = self.recipe.model, self.data.shape, len(self.data.classes)
        is_ours = not user_model.is_custom(name)
        build = models.build if is_ours else user_model.build
        model = build(name, shape, classes).to(self.device)
        for layer in model.modules():
            if isinstance(layer, models.Whiten):
                layer.fit(self.feed.convert(self.data.train.x[:WHITENING_IMAGES]))
        if is_ours:  # a user's model may call .view(), which needs the default layout
            model = model.to(memory_format=torch.channels_last)
        return model

    def batches(self, member: Member) -> Iterator[Batch]:
        """Endless shuffled passes over the member's sample.

        A batch may span two passes, so every batch is full.
        """
        sample = member.sample()
        batch_size = member.recipe.batch_size
        order = np.random.default_rng(member.stream("order"))
        augment = np.random.default_rng(member.stream("augment"))
        waiting = np.empty(0, np.int64)
        while True:
            waiting = np.concatenate([waiting, order.permutation(len(sample.indices))])
            if len(waiting) < batch_size:
                continue
            draws, waiting = np.split(waiting, [len(waiting) // batch_size * batch_size])
            rows = sample.indices[draws]
            inputs = self.feed.batches(rows, batch_size, augment)
            labels = put(self.data.train.y[rows], self.device).split(batch_size)
            weights = put(sample.weights[draws].astype(np.float32), self.device).split(batch_size)
            yield from map(Batch, inputs, labels, weights)

    @torch.inference_mode()
    def predict(self, model: nn.Module, x: np.ndarray) -> np.ndarray:
        """Logits [examples, classes], without augmentation and in full precision."""
        model.eval()
        batch_size = self.recipe.batch_size
        logits = [torch.empty(0, len(self.data.classes), device=self.device)]
        for start in range(0, len(x), batch_size):
            logits.append(model(self.feed.convert(x[start : start + batch_size])))
        return torch.cat(logits).cpu().numpy()


class Run:
    """One member in training. `state` and `restore` let it go on, bit for bit, elsewhere."""

    def __init__(self, trainer: Trainer, member: Member) -> None:
        self.trainer = trainer
        self.member = member
        self.step = 0
        self.loss = torch.zeros(())
        self.model = trainer.model(member.stream("init")).train()
        loss_scaling = trainer.dtype == torch.float16
        self.optimizer = Optimizer(self.model, member.recipe, loss_scaling)
        # Dropout must differ even when the initialisation is shared.
        torch.manual_seed(member.stream("augment"))

    def steps(self) -> Iterator[int]:
        """Take the remaining steps, and yield after each. Nothing here waits for the device."""
        member = self.member
        for batch in itertools.islice(self.trainer.batches(member), self.step, member.steps):
            with self.trainer.autocast():
                loss = self.trainer.loss(self.model, *batch)
            self.loss = loss.detach().clone()  # a CUDA graph reuses its output's memory
            self.optimizer.step(loss, member.recipe.rate(self.step, member.steps))
            self.step += 1
            yield self.step

    def outputs(self) -> Arrays:
        """The network's outputs on each split."""
        outputs = {}
        for name, split in self.trainer.data.splits.items():
            outputs[name] = self.trainer.predict(self.model, split.x)
        self._refuse_divergence(outputs)
        return outputs

    def weights(self) -> Arrays:
        tensors = self.model.state_dict()
        return _to_numpy({f"model.{name}": tensor for name, tensor in tensors.items()})

    def state(self) -> Arrays:
        self._refuse_divergence({})
        state = {"step": torch.tensor(self.step), "loss": self.loss, "rng": torch.get_rng_state()}
        if self.trainer.device.type == "cuda":
            state["cuda_rng"] = torch.cuda.get_rng_state()
        return self.weights() | _to_numpy(state | self.optimizer.state())

    def restore(self, arrays: Arrays) -> None:
        state = {name: torch.tensor(value) for name, value in arrays.items()}
        load_weights(self.model, arrays)
        self.optimizer.restore(state)
        self.step = int(state["step"])
        self.loss = state["loss"]
        torch.set_rng_state(state["rng"])
        if self.trainer.device.type == "cuda" and "cuda_rng" in state:
            torch.cuda.set_rng_state(state["cuda_rng"])

    def _refuse_divergence(self, outputs: Arrays) -> None:
        loss = float(self.loss)
        chance = math.log(len(self.trainer.data.classes))
        finite = all(np.isfinite(values).all() for values in outputs.values())
        if not (finite and loss < 100 * chance):
            raise BootlibError(
                f"Training diverged: {self.member} has loss {loss:.3g} at step {self.step}. "
                f"Lower lr, which is {self.member.recipe.lr:g}."
            )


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
