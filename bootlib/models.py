"""The built-in networks. Each maps standardised images to logits."""

import itertools
import re

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bootlib.support.messages import BootlibError


def build(name: str, shape: tuple[int, ...], classes: int) -> nn.Module:
    """The named network, for images of the shape (height, width, channels)."""
    height, width, channels = shape
    numbers = [int(part) for part in re.findall(r"\d+", name)]
    if name == "lenet":
        return lenet(channels, classes, height, width)
    if name == "fastnet":
        return fastnet(channels, classes)
    if re.fullmatch(r"wrn-\d+-[1-9]\d*", name):
        return wide_resnet(channels, classes, *numbers)
    if re.fullmatch(r"cnn(-[1-9]\d*){3,}", name):
        return cnn(channels, classes, numbers)
    raise BootlibError(
        f"Unknown model {name!r}. Use lenet, fastnet, wrn-28-10 or cnn-32-64-128. A study also "
        "takes mlp-64-64, tree, extra-tree, ridge, package.module:function or file.py:function."
    )


def lenet(channels: int, classes: int, height: int, width: int) -> nn.Module:
    """LeNet-5 as in google/uncertainty-baselines, with Keras's default initialisation.

    Pooling comes before the ReLU, which gives the same values for a quarter of the ReLU's work.
    """
    model = nn.Sequential(
        nn.Conv2d(channels, 6, 5, padding=2),
        nn.MaxPool2d(2),
        nn.ReLU(inplace=True),
        nn.Conv2d(6, 16, 5, padding=2),
        nn.MaxPool2d(2),
        nn.ReLU(inplace=True),
        nn.Conv2d(16, 120, 5, padding=2),
        nn.ReLU(inplace=True),
        nn.Identity(),  # weights are stored by their layer's position
        FlattenLinear(120 * (height // 4) * (width // 4), 84),
        nn.ReLU(),
        nn.Linear(84, classes),
    )
    for layer in model:
        if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return model


class FlattenLinear(nn.Linear):
    """Flatten and Linear. Reordering the weights spares two copies out of channels-last."""

    def forward(self, maps: Tensor) -> Tensor:
        filters = self.weight.view(self.out_features, *maps.shape[1:])
        rows, weights = (each.movedim(1, -1).flatten(1) for each in (maps, filters))
        return F.linear(rows, weights, self.bias)


def wide_resnet(channels: int, classes: int, depth: int, widening: int) -> nn.Module:
    if depth < 10 or (depth - 4) % 6:
        raise BootlibError(f"A Wide ResNet's depth is 6n + 4, such as 10, 16 or 28, not {depth}.")
    blocks_a_stage = (depth - 4) // 6
    layers = [_conv(channels, 16)]
    before = 16
    for width, stride in ((16, 1), (32, 2), (64, 2)):
        after = width * widening
        layers.append(Block(before, after, stride))
        layers += [Block(after, after, 1) for _ in range(blocks_a_stage - 1)]
        before = after
    model = nn.Sequential(*layers, *_activate(before), GlobalMean(), nn.Linear(before, classes))
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return model


class Block(nn.Module):
    """A pre-activation residual block. Its shortcut starts from the raw input."""

    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            *_activate(before),
            _conv(before, after, stride),
            *_activate(after),
            _conv(after, after),
        )
        self.shortcut: nn.Module = nn.Identity()
        if before != after or stride != 1:
            self.shortcut = nn.Conv2d(before, after, 1, stride, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.path(x) + self.shortcut(x)


def cnn(channels: int, classes: int, widths: list[int]) -> nn.Module:
    """The network for CPUs. Pooling first leaves BatchNorm a quarter of the work."""
    layers: list[nn.Module] = [Whiten(channels, stride=2)]
    for depth, (before, after) in enumerate(itertools.pairwise([4 * channels, *widths])):
        layers.append(_conv(before, after))
        if depth < 2:
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
        layers += _activate(after)
    return nn.Sequential(*layers, GlobalMean(), nn.Linear(widths[-1], classes))


def fastnet(channels: int, classes: int) -> nn.Module:
    """The network for GPUs: three stages of two convolutions, as wide as Jordan's airbench94."""
    # Both signs of each whitened channel, so that the activation loses nothing.
    layers: list[nn.Module] = [Whiten(channels, stride=1, signs=(1, -1)), nn.GELU()]
    for before, after in ((8 * channels, 64), (64, 256), (256, 256)):
        layers += [
            _conv(before, after),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.BatchNorm2d(after),
            nn.GELU(),
            _conv(after, after),
            nn.BatchNorm2d(after),
            nn.GELU(),
        ]
    return nn.Sequential(*layers, GlobalMean(), nn.Linear(256, classes))


class Whiten(nn.Module):
    """A fixed first layer that decorrelates 2×2 patches. It speeds up early learning."""

    filters: Tensor

    def __init__(self, channels: int, stride: int, signs: tuple[int, ...] = (1,)) -> None:
        super().__init__()
        self.stride = stride
        self.signs = signs
        self.register_buffer("filters", torch.zeros(4 * channels * len(signs), channels, 2, 2))

    def fit(self, images: Tensor) -> None:
        patches = F.unfold(images, 2, stride=2).transpose(1, 2).flatten(0, 1).double()
        variances, axes = torch.linalg.eigh(patches.T @ patches / len(patches))
        # The symmetric root, since the signs of eigenvectors differ between machines.
        root = axes / (variances + 5e-4).sqrt() @ axes.T
        signed = torch.cat([sign * root for sign in self.signs])
        self.filters.copy_(signed.view(self.filters.shape))

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.filters, stride=self.stride)


class GlobalMean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        # This way the gradient stays channels-last, which BatchNorm needs to be fast.
        return x.permute(0, 2, 3, 1).mean((1, 2))


def _conv(before: int, after: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(before, after, 3, stride, padding=1, bias=False)


def _activate(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
