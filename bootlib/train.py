"""The training loop: one for CPUs and GPUs."""

import itertools
import math
import os
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bootlib import custom, models
from bootlib.data import Dataset
from bootlib.inputs import BootlibError
from bootlib.members import Member
from bootlib.optimizer import Optimizer
from bootlib.recipes import Recipe

Batch = tuple[Tensor, Tensor, Tensor]  # images, labels, loss weights


def weighted_loss(model: nn.Module, images: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The data term of the paper's equation 4, on one batch."""
    return (F.cross_entropy(model(images).float(), labels, reduction="none") * weights).mean()


class Trainer:
    """What a worker's members share: the data on the device, the precision and the compiled loss."""

    def __init__(self, data: Dataset, recipe: Recipe, device: str, precision: torch.dtype | None = None) -> None:
        self.data, self.recipe, self.device = data, recipe, torch.device(device)
        precision = precision or {"fp32": torch.float32, "bf16": torch.bfloat16}.get(recipe.precision)
        self.precision = precision or torch.float32
        if self.device.type == "cuda" and precision is None:
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            self.precision = torch.bfloat16 if native else torch.float16
            torch.backends.cudnn.benchmark = True
        mode = os.environ.get("BOOTLIB_COMPILE")
        self.loss = torch.compile(weighted_loss, mode=mode, dynamic=False) if mode else weighted_loss

        height, width, channels = data.shape
        pixels = data.train.x[:5000].reshape(-1, channels)
        mean, std = (pixels.mean(0), pixels.std(0).clip(1)) if recipe.standardise else (0, 255)
        # A whole row of each, since broadcasting over 3 channels is several times slower.
        self.mean, self.scale = (self.put(np.full((width, channels), v, np.float32)) for v in (mean, 1 / std))
        margin = (recipe.shift, recipe.shift)
        padded = self.put(np.pad(data.train.x, ((0, 0), margin, margin, (0, 0))))
        padded = torch.stack([padded, padded.flip(2)]) if recipe.flip else padded[None]
        # A view of every crop, [flip, image, down, right, height, width, channels]: a batch is one gather.
        self.crops = padded.unfold(2, height, 1).unfold(3, width, 1).movedim(4, -1)
        self.labels = self.put(data.train.y)

    def put(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        # From pinned memory, the copy does not wait for the GPU's queue.
        return (tensor.pin_memory() if self.device.type == "cuda" else tensor).to(self.device, non_blocking=True)

    def standardise(self, pixels: Tensor) -> Tensor:
        """uint8 [batch, height, width, channels] to the network's input, still channels-last in memory."""
        return pixels.float().sub_(self.mean).mul_(self.scale).permute(0, 3, 1, 2)

    def autocast(self) -> torch.autocast:
        kind = "cuda" if self.device.type == "cuda" else "cpu"
        return torch.autocast(kind, self.precision, enabled=self.precision != torch.float32)

    def model(self, seed: int) -> nn.Module:
        torch.manual_seed(seed)
        build = custom.build if custom.is_custom(self.recipe.model) else models.build
        model = build(self.recipe.model, self.data.shape, len(self.data.classes)).to(self.device)
        for layer in model.modules():
            if isinstance(layer, models.Whiten):
                layer.fit(self.standardise(self.put(self.data.train.x[:500])))
        # A user's model may call .view(), which needs the default layout.
        return model if build is custom.build else model.to(memory_format=torch.channels_last)

    def batches(self, member: Member) -> Iterator[Batch]:
        """Endless shuffled passes over the member's sample. A batch may span two, so its shape is fixed."""
        sample, size = member.sample(), member.recipe.batch_size
        order, augment = (np.random.default_rng(member.stream(name)) for name in ("order", "augment"))
        queue = np.empty(0, np.int64)
        while True:
            queue = np.concatenate([queue, order.permutation(len(sample.indices))])
            rows, queue = np.split(queue, [len(queue) // size * size])
            flips, _, downs, rights = self.crops.shape[:4]
            flip, down, right = (augment.integers(high, size=len(rows)) for high in (flips, downs, rights))
            picks = self.put(np.stack([flip, sample.indices[rows], down, right]))
            weights = self.put(sample.weights[rows].astype(np.float32))
            for start in range(0, len(rows), size):
                pick = picks[:, start : start + size].unbind()
                yield self.standardise(self.crops[pick]), self.labels[pick[1]], weights[start : start + size]

    @torch.inference_mode()
    def predict(self, model: nn.Module, images: np.ndarray) -> np.ndarray:
        """Logits [examples, classes] for every image, without augmentation and in full precision."""
        model.eval()
        logits = [torch.empty(0, len(self.data.classes), device=self.device)]
        logits += [model(self.standardise(x)) for x in self.put(images).split(self.recipe.batch_size) if len(x)]
        return torch.cat(logits).cpu().numpy()


class Run:
    """One member in training. `state` and `restore` let it go on, bit for bit, in another process."""

    def __init__(self, trainer: Trainer, member: Member) -> None:
        self.trainer, self.member, self.step = trainer, member, 0
        self.model = trainer.model(member.stream("init")).train()
        self.optimizer = Optimizer(self.model, member.recipe, loss_scaling=trainer.precision == torch.float16)
        self.loss = torch.zeros(())
        torch.manual_seed(member.stream("augment"))  # dropout must differ even when initialisation is shared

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

    def logits(self) -> dict[str, np.ndarray]:
        data = self.trainer.data
        splits = {"train": data.train, "validation": data.validation, "test": data.test}
        logits = {name: self.trainer.predict(self.model, split.x) for name, split in splits.items()}
        self._check(all(np.isfinite(values).all() for values in logits.values()))
        return logits

    def weights(self) -> dict[str, np.ndarray]:
        return _to_numpy({f"model.{name}": value for name, value in self.model.state_dict().items()})

    def state(self) -> dict[str, np.ndarray]:
        self._check()
        state = {"step": torch.tensor(self.step), "loss": self.loss, "rng": torch.get_rng_state()}
        if self.trainer.device.type == "cuda":
            state["cuda_rng"] = torch.cuda.get_rng_state()
        return self.weights() | _to_numpy(state | self.optimizer.state())

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        state = {name: torch.tensor(value) for name, value in arrays.items()}
        load_weights(self.model, arrays)
        self.optimizer.restore(state)
        self.step, self.loss = int(state["step"]), state["loss"]
        torch.set_rng_state(state["rng"])
        if self.trainer.device.type == "cuda" and "cuda_rng" in state:
            torch.cuda.set_rng_state(state["cuda_rng"])

    def _check(self, finite: bool = True) -> None:
        chance = math.log(len(self.trainer.data.classes))
        if not (finite and float(self.loss) < 100 * chance):
            raise BootlibError(
                f"Training diverged: {self.member} has loss {float(self.loss):.3g} at step {self.step}. "
                f"Lower lr, which is {self.member.recipe.lr:g}."
            )


def load_weights(model: nn.Module, arrays: dict[str, np.ndarray]) -> nn.Module:
    model.load_state_dict({name: torch.tensor(arrays[f"model.{name}"]) for name in model.state_dict()})
    return model


def _to_numpy(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().contiguous().numpy().copy() for name, tensor in tensors.items()}
