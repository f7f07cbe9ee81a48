"""The training loop, `Run._loop`: one for CPUs and GPUs."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bootlib import heads, models
from bootlib.feed import Feed, ImageFeed, Pixels
from bootlib.heads import Head
from bootlib.members import Member
from bootlib.optimizer import Optimizer
from bootlib.recipes import OPTIMIZERS
from bootlib.support import devices, inputs, randomness
from bootlib.support.devices import Backend, put
from bootlib.support.messages import BootlibError, memory_explained

WHITENING_IMAGES = 500


def train(member: Member, images: np.ndarray, labels: np.ndarray, device: str = "cpu") -> "Network":
    """Train one member on its sample of these images.

    Parameters
    ----------
    member : Member
        Its recipe, its arm and its seeds. Only a study applies an arm's options.
    images : array of uint8, [examples, height, width, channels]
        The whole training set, shuffled, since its first images set the standardisation and the
        whitening. Only a study cuts it to the recipe's ``train_size``.
    labels : array of int, [examples]
        Counted from 0.
    device : str
        ``cpu`` or ``cuda``.

    Returns
    -------
    Network

    Examples
    --------
    >>> from bootlib.recipes import Recipe
    >>> labels = np.arange(40) % 2
    >>> images = np.ones((40, 8, 8, 1), np.uint8) * labels[:, None, None, None].astype(np.uint8)
    >>> member = Member(Recipe("cnn-4-4-4", 20, 0.1, 10), "toy", 40, Arm(), seed=0, index=0)
    >>> train(member, images, labels).predict(images[:4]).argmax(1).tolist()
    [0, 1, 0, 1]
    """
    _check(images)
    labels = inputs.array(labels)
    if len(images) != member.n or labels.shape != (member.n,):
        raise BootlibError(f"{member} needs {member.n:,} images, and a label for each.")
    if labels.dtype.kind not in "biu" or labels.min() < 0 or labels.max() < 1:
        raise BootlibError("labels must be integers from 0, of two classes or more.")
    device = inputs.choice("device", device, ("cpu", "cuda"))  # a graph records only one card
    recipe = member.recipe
    inputs.choice("optimizer", recipe.optimizer, OPTIMIZERS)
    if member.arm.options:
        raise BootlibError(f"Put the options of {member.arm} in the member's Recipe.")
    backend = Backend(device, recipe.precision, recipe.shortcuts)
    feed = ImageFeed(images, recipe, backend.device)
    head = Head(labels, classes=int(labels.max()) + 1)
    trainer = Trainer(images, labels, feed, head, backend)
    with randomness.preserved(backend.on_gpu):
        model = Run(trainer, member, replays=backend.on_gpu).finish()
    return Network(model, feed.pixels, head, recipe.batch_size)


@dataclass(frozen=True)
class Network:
    """A trained member. Its ``model`` is the torch module, which takes standardised images."""

    model: nn.Module
    pixels: Pixels
    head: Head
    batch_size: int

    def predict(self, images: np.ndarray) -> np.ndarray:
        """Probabilities [examples, classes], for images in the form of the training set's."""
        _check(images)
        batches = self.pixels.batches(images, self.batch_size)
        return self.head.predictions(outputs(self.model, batches, self.head))


class Batch(NamedTuple):
    x: Tensor
    y: Tensor
    weights: Tensor


def weighted_loss(model: nn.Module, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """The data term of the paper's equation 4, on one batch: for classes, the cross-entropy."""
    return (heads.losses(model(x).float(), y) * weights).mean()


class Trainer:
    """What members share: the training set on the device, and how a step computes there."""

    def __init__(
        self, x: np.ndarray, y: np.ndarray, feed: Feed, head: Head, backend: Backend
    ) -> None:
        self.first_images = x[:WHITENING_IMAGES]
        self.y = head.targets(y)
        self.feed = feed
        self.head = head
        self.backend = backend
        self.loss_of = weighted_loss  # which a worker may compile

    def model(self, member: Member) -> nn.Module:
        """Its untrained network, on the device."""
        randomness.seed(member.stream("init"), self.backend.on_gpu)
        model = self.build(member.recipe.model)
        for layer in model.modules():
            if isinstance(layer, models.Whiten):
                layer.fit(next(self.feed.plain(self.first_images, WHITENING_IMAGES)))
        return model

    def build(self, name: str) -> nn.Module:
        model = models.build(name, self.feed.shape, self.head.width)
        return model.to(self.backend.device).to(memory_format=torch.channels_last)

    def batches(self, member: Member) -> Iterator[Batch]:
        """Endless shuffled passes over the member's sample."""
        batch_size, device = member.recipe.batch_size, self.backend.device
        augment = np.random.default_rng(member.stream("augment"))
        for drawn in member.passes(batch_size):
            examples = self.feed.batches(drawn.indices, batch_size, augment)
            targets = put(self.y[drawn.indices], device).split(batch_size)
            weights = put(drawn.weights.astype(np.float32), device).split(batch_size)
            yield from map(Batch, examples, targets, weights)


class Run:
    """One member in training. On a GPU, it `replays` each step as one CUDA graph."""

    def __init__(self, trainer: Trainer, member: Member, replays: bool = False) -> None:
        self.replays = replays
        self.trainer = trainer
        self.member = member
        self.step = 0
        self.loss = torch.zeros(())
        self.model = trainer.model(member).train()
        backend = trainer.backend
        loss_scaling = backend.dtype == torch.float16
        muon_dtype = torch.bfloat16 if backend.takes_shortcuts else torch.float32
        self.optimizer = Optimizer(self.model, member.recipe, loss_scaling, muon_dtype)
        # Dropout must differ even when the initialisation is shared.
        randomness.seed(member.stream("augment"), backend.on_gpu)

    def finish(self) -> nn.Module:
        for _ in self.steps():
            pass
        self.refuse_divergence()
        return self.model.eval()

    def steps(self) -> Iterator[int]:
        """Take the remaining steps, and yield after each. Nothing here waits for the device."""
        if self.replays:
            return devices.on_a_new_stream(self._loop(devices.Replayed(self._learn)))
        return self._loop(None)

    def _loop(self, replayed: devices.Replayed | None) -> Iterator[int]:
        member = self.member
        for batch in itertools.islice(self.trainer.batches(member), self.step, member.steps):
            rate = member.recipe.rate(self.step, member.steps)
            if replayed:  # a graph would keep a plain number at its first value
                replayed(*batch, torch.full((), rate, device=batch.x.device))
            else:
                self._learn(*batch, rate)
            self.step += 1
            yield self.step

    def _learn(self, x: Tensor, y: Tensor, weights: Tensor, rate: float | Tensor) -> None:
        backend = self.trainer.backend
        with backend.settings():
            with backend.autocast():
                loss = self.trainer.loss_of(self.model, x, y, weights)
            self.loss = loss.detach().clone()  # a compiled loss may reuse its output's memory
            self.optimizer.step(loss, rate)

    def refuse_divergence(self, *outputs: np.ndarray) -> None:
        self.trainer.head.refuse_divergence(self.member, self.step, float(self.loss), *outputs)


@memory_explained()
@torch.inference_mode()
def outputs(
    model: nn.Module, batches: Iterable[Tensor], head: Head, exact: bool = True
) -> np.ndarray:
    """[examples, outputs], in fp32. Unless it must be `exact`, a GPU convolves in TF32."""
    with devices.full_precision() if exact else nullcontext():
        found = [*map(model.eval(), batches)]
    return head.read(torch.cat(found) if found else torch.empty(0, head.width))


def _check(images: np.ndarray) -> None:
    if images.dtype != np.uint8 or images.ndim != 4:
        raise BootlibError(
            "images must be uint8 [examples, height, width, channels], "
            f"not {images.dtype} {images.shape}."
        )
