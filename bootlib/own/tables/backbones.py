"""A pretrained network from timm, which turns each image into a row of numbers, once."""

import hashlib
import importlib.util
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from PIL import Image
from safetensors.numpy import load, save
from tqdm import tqdm

from bootlib.data import files, folders, splitting
from bootlib.data.dataset import Dataset, Examples, Reader, Split
from bootlib.data.new_inputs import ImageReader
from bootlib.own.tables.columns import NUMBERS
from bootlib.own.tables.schema import Options, Rows, Schema
from bootlib.own.tables.table import Table
from bootlib.support.messages import BootlibError, counted, say

BATCH = 16
KEPT_TOGETHER = 1024  # embeddings in one file, and so the most that an interruption loses


class Embedded(Table):
    """Images, each as the row that a backbone made of it."""

    noun = "image"

    def reader(self) -> Reader:
        return self.images


@dataclass(frozen=True)
class Embedder:
    images: ImageReader
    backbone: "Backbone"

    def read(self, source: Any) -> Examples:
        examples = self.images.undecoded(source)
        x, own = self.backbone.rows(examples.x)
        return Examples(x, examples.ids, own)


@dataclass(eq=False)
class Backbone:
    """Embeddings are kept in `folder`, by the image's content and the network's weights.

    `side` replaces the network's own size of image. Unless `pretrained`, its weights are random.
    """

    name: str
    folder: Path
    device: str = "cpu"
    side: int | None = None
    pretrained: bool = True

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker needs no network."""
        return Backbone, (self.name, self.folder, self.device, self.side, self.pretrained)

    def table(self, data: Dataset) -> Dataset:
        """The same splits, with each image's embedding as its row."""
        if data.is_table:
            raise BootlibError(f"backbone embeds images, and {data.title} is a table.")
        train, validation, test = (self._split(split) for split in data.splits.values())
        schema = Schema(dict.fromkeys(train.x, NUMBERS), Options(), width=train.x.shape[1])
        note = f"{data.note} Each image is {schema.width} numbers from {self.name}.".strip()
        splits, reader = (train, validation, test), Embedder(data.images, self)
        return Embedded(
            data.name, data.classes, *splits, note, data.held_out, images=reader, schema=schema
        )

    def _split(self, split: Split) -> Split:
        # Not a hash of the embeddings, whose last digits depend on the processor.
        keys = self._keys(split.x, split.contents)
        x, own = self._rows(split.x, keys)
        return replace(split, x=x, own=own, contents=np.array(keys, "S32"))

    def rows(self, images: np.ndarray) -> Rows:
        """Of paths, or of uint8 [images, height, width, channels]."""
        return self._rows(images, self._keys(images, splitting.content_hashes(images)))

    def _keys(self, images: np.ndarray, contents: np.ndarray) -> list[bytes]:
        prefix = f"{self._checksum}{images.shape[1:]}".encode()
        return [hashlib.sha256(prefix + content).digest() for content in contents]

    def _rows(self, images: np.ndarray, keys: list[bytes]) -> Rows:
        lacking = {key: row for row, key in enumerate(keys) if key not in self._known}
        if lacking:
            say(f"Embedding {counted(len(lacking), 'image')} with {self.name}.")
            self._embed(images, lacking)
        matrix = np.array([self._known[key] for key in keys], np.float64)
        matrix = matrix.reshape(len(keys), self._width)
        return Rows(pd.DataFrame(matrix).rename(columns=str), matrix)

    def _embed(self, images: np.ndarray, rows: dict[bytes, int]) -> None:
        """Only a batch is in memory at the network's size, and one image a core at its own."""
        keys = list(rows)
        bar = tqdm(total=len(keys), unit="image", disable=None)
        with bar, ThreadPoolExecutor(joblib.cpu_count()) as pool:
            for part in _pieces(keys, KEPT_TOGETHER):
                embedded = []
                for batch in _pieces(part, BATCH):
                    prepared = pool.map(self._prepared, (images[rows[key]] for key in batch))
                    embedded.append(self._run(list(prepared)))
                    bar.update(len(batch))
                self._keep(part, np.concatenate(embedded))

    def _prepared(self, image: Any) -> Any:
        pixels = folders.pixels(image, grey=False, side=None) if isinstance(image, Path) else image
        return self._transform(Image.fromarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3))))

    def _run(self, prepared: list[Any]) -> np.ndarray:
        import torch

        with torch.inference_mode():
            batch = torch.stack(prepared).to(self.device, memory_format=torch.channels_last)
            return self._network(batch).flatten(1).float().cpu().numpy()

    @cached_property
    def _width(self) -> int:
        return self._run([self._prepared(np.zeros((8, 8, 3), np.uint8))]).shape[1]

    @cached_property
    def _known(self) -> dict[bytes, np.ndarray]:
        """A file is named by its checksum, so one that is damaged is passed over."""
        known: dict[bytes, np.ndarray] = {}
        for path in (self.folder / self._checksum).glob("*.safetensors"):
            content = path.read_bytes()
            if _short_hash(content) == path.stem:
                arrays = load(content)
                known.update(zip(map(bytes, arrays["keys"]), arrays["embeddings"], strict=True))
        return known

    def _keep(self, keys: list[bytes], embeddings: np.ndarray) -> None:
        as_numbers = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)
        content = save({"keys": as_numbers, "embeddings": embeddings})
        path = self.folder / self._checksum / f"{_short_hash(content)}.safetensors"
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write(path, content)
        self._known.update(zip(keys, embeddings, strict=True))

    @cached_property
    def _checksum(self) -> str:
        """Of the weights and of how images are prepared, since a name's may change."""
        digest = hashlib.sha256(json.dumps(self._preparation, sort_keys=True).encode())
        for name, tensor in self._network.state_dict().items():
            digest.update(name.encode() + tensor.cpu().numpy().tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def _preparation(self) -> dict[str, Any]:
        """The size, crop and normalisation that the network was published with."""
        network = self._network
        import timm.data

        changes = {"img_size": self.side} if self.side else {}
        return timm.data.resolve_data_config(changes, model=network)

    @cached_property
    def _transform(self) -> Any:
        import timm.data

        return timm.data.create_transform(**self._preparation)

    @cached_property
    def _network(self) -> Any:
        if not importlib.util.find_spec("timm"):
            raise BootlibError(
                "backbone needs timm. Install bootlib's backbone extra, or run: pip install timm"
            )
        import timm
        import torch

        is_named = ":" not in self.name  # and not local-dir:FOLDER or hf-hub:OWNER/NAME
        if is_named and not timm.is_model(self.name):
            raise BootlibError(
                f"Unknown backbone {self.name!r}. Give one of timm.list_pretrained(), such as "
                "resnet18.a1_in1k."
            )
        try:
            with torch.random.fork_rng(devices=[]):
                # For any layer that the weights leave out. torch.manual_seed would seed GPUs too.
                torch.default_generator.manual_seed(0)
                network: Any = timm.create_model(self.name, self.pretrained, num_classes=0)
        except Exception as error:  # the hub's client, its HTTP library and timm have their own
            cause = str(error).strip().partition("\n")[0]
            raise BootlibError(
                f"Cannot get the weights of backbone {self.name} ({cause}). Check the name and the "
                "connection to huggingface.co, or download the model's files elsewhere and give "
                "local-dir:FOLDER."
            ) from None
        if self.side and hasattr(network, "set_input_size"):  # a transformer's learnt positions
            network.set_input_size((self.side, self.side))
        return network.eval().to(self.device).to(memory_format=torch.channels_last)


def _pieces(keys: list[bytes], length: int) -> list[list[bytes]]:
    return [keys[start : start + length] for start in range(0, len(keys), length)]


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
