"""One training step of many small dense networks, written out by hand.

At this size, autograd, torch's optimiser classes and fresh memory cost as much as the arithmetic.
So every large tensor is made once, and each step writes over it.
"""

import itertools
import math

import torch
import torch.nn.functional as F
from torch import Tensor

from bootlib.heads import LEAST_VARIANCE
from bootlib.optimizer import ADAM_EPSILON, MOMENTUM
from bootlib.own.models.networks import Packed
from bootlib.recipes import Recipe

ADAM_BETAS = 0.9, 0.999  # torch's
VECTOR = 64  # a kernel rounds otherwise in what is left over after whole vectors
# A dead unit's momentum decays to a subnormal number and stays there, and many CPUs are slow at
# those. Set to zero below the first figure, it cannot get there within the second.
NEGLIGIBLE = 1e-30
SWEEP_STEPS = 100


class Stack:
    """A number for each parameter of each member, in one flat tensor.

    `layers` are views of it: weights [members, inputs, outputs] alternate with biases
    [members, 1, outputs].
    """

    def __init__(self, members: int, widths: list[int], device: torch.device) -> None:
        self.members, self.widths = members, widths
        shapes = []
        for before, after in itertools.pairwise(widths):
            shapes += [(members, before, after), (members, 1, after)]
        lengths = [math.prod(shape) for shape in shapes]
        spaces = [VECTOR * math.ceil(length / VECTOR) for length in lengths]
        self.flat = torch.zeros(sum(spaces), dtype=torch.float32, device=device)
        self.layers = []
        for piece, length, shape in zip(self.flat.split(spaces), lengths, shapes, strict=True):
            self.layers.append(piece[:length].view(shape))
        # The last weights lie transposed in memory: see `Backpropagation`.
        self.layers[-2] = self.layers[-2].view(members, widths[-1], widths[-2]).mT

    def zeros(self) -> "Stack":
        return Stack(self.members, self.widths, self.flat.device)


class Backpropagation:
    """The forward and the backward pass through ReLU layers or, if `is_smooth`, SiLU layers.

    Outputs are [members, outputs, batch]. There are few of them, and products and softmax are
    several times slower where the last axis is short.
    """

    def __init__(
        self, parameters: Stack, gradients: Stack, recipe: Recipe, is_smooth: bool = False
    ) -> None:
        self.weights, self.biases = parameters.layers[::2], parameters.layers[1::2]
        self.weight_gradients, self.bias_gradients = gradients.layers[::2], gradients.layers[1::2]
        self.is_mixed = recipe.precision == "bf16"
        members, batch, zeros = parameters.members, recipe.batch_size, parameters.flat.new_zeros
        self.inputs = [zeros(members, batch, width) for width in parameters.widths[:-1]]
        self.slopes = [torch.zeros_like(hidden) for hidden in self.inputs[1:]]
        self.is_smooth = is_smooth
        # Before the activation. ReLU's slope can be read from its result, so it writes over them.
        self.sums = [torch.zeros_like(each) if is_smooth else each for each in self.inputs[1:]]
        self.outputs = zeros(members, parameters.widths[-1], batch)

    def forward(self, x: Tensor | Packed, rows: Tensor) -> Tensor:
        """The outputs for these rows [members, batch] of `x`."""
        inputs, weights, biases = self.inputs, self.weights, self.biases
        if isinstance(x, Packed):
            inputs[0] = x[rows.flatten()].view_as(inputs[0])
        else:
            torch.index_select(x, 0, rows.flatten(), out=inputs[0].flatten(0, 1))
        for layer, sums in enumerate(self.sums):
            self._multiply(inputs[layer], weights[layer], out=sums)
            sums.add_(biases[layer])
            if self.is_smooth:
                torch.ops.aten.silu.out(sums, out=inputs[layer + 1])
            else:
                sums.relu_()
        self._multiply(weights[-1].mT, inputs[-1].mT, out=self.outputs)
        return self.outputs.add_(biases[-1].mT)

    def backward(self, slope: Tensor) -> None:
        """Fill in the gradients, from the loss's slope in each of the last outputs."""
        self._multiply(slope, self.inputs[-1], out=self.weight_gradients[-1].mT)
        slope = slope.mT
        torch.sum(slope, 1, keepdim=True, out=self.bias_gradients[-1])
        for layer, below in reversed(list(enumerate(self.slopes))):
            self._multiply(slope, self.weights[layer + 1].mT, out=below)
            slope = self._through_activation(below, self.sums[layer])
            self._multiply(self.inputs[layer].mT, slope, out=self.weight_gradients[layer])
            torch.sum(slope, 1, keepdim=True, out=self.bias_gradients[layer])

    def _multiply(self, left: Tensor, right: Tensor, out: Tensor) -> None:
        if self.is_mixed:
            out.copy_(torch.bmm(left.bfloat16(), right.bfloat16()))
        else:
            torch.bmm(left, right, out=out)

    def _through_activation(self, slope: Tensor, sums: Tensor) -> Tensor:
        """In place."""
        if self.is_smooth:
            return torch.ops.aten.silu_backward.grad_input(slope, sums, grad_input=slope)
        return torch.ops.aten.threshold_backward.grad_input(slope, sums, 0, grad_input=slope)


def loss_slope(outputs: Tensor, y: Tensor) -> Tensor:
    """The derivative of `heads.losses` in the outputs. `y` is [members, 1, batch]."""
    if not y.is_floating_point():
        return outputs.softmax(1).scatter_add_(1, y, outputs.new_full(y.shape, -1))
    if outputs.shape[1] == 1:
        return outputs - y
    mean, raw_variance = outputs.split(1, dim=1)
    variance = F.softplus(raw_variance) + LEAST_VARIANCE
    in_mean = (mean - y) / variance
    in_variance = (1 / variance - in_mean.square()) / 2
    return torch.cat([in_mean, in_variance * raw_variance.sigmoid()], 1)


class Optimizer:
    """Nesterov SGD, Adam or AdamW as torch has them, but with a learning rate for each member."""

    def __init__(self, parameters: Stack, gradients: Stack, recipe: Recipe) -> None:
        self.parameters = parameters
        self.gradients = gradients
        self.recipe = recipe
        self.updates = parameters.zeros()
        names = ["momentum_buffer"] if recipe.optimizer == "sgd" else ["exp_avg", "exp_avg_sq"]
        self.moments = {name: parameters.zeros() for name in names}
        self.count = parameters.flat.new_zeros(())

    def step(self, number: int, rates: Tensor) -> None:
        """Take the step with this number, from 1. `rates` is [members, 1, 1]."""
        decay, is_decoupled = self.recipe.weight_decay, self.recipe.optimizer == "adamw"
        if decay and not is_decoupled:
            self.gradients.flat.add_(self.parameters.flat, alpha=decay)
        if self.recipe.optimizer == "sgd":
            self._nesterov()
        else:
            self._adam(number)
        if decay and is_decoupled:
            self.updates.flat.sub_(self.parameters.flat, alpha=decay)
        for parameter, update in zip(self.parameters.layers, self.updates.layers, strict=True):
            parameter.addcmul_(update, rates)

        if number % SWEEP_STEPS == 0:
            for moment in self.moments.values():
                moment.flat.copy_(F.hardshrink(moment.flat, NEGLIGIBLE))

    def _nesterov(self) -> None:
        gradients, velocity = self.gradients.flat, self.moments["momentum_buffer"].flat
        velocity.mul_(MOMENTUM).add_(gradients)
        torch.add(gradients, velocity, alpha=MOMENTUM, out=self.updates.flat).neg_()

    def _adam(self, number: int) -> None:
        """torch's kernel takes one rate. From zeros at rate 1, it leaves the update behind."""
        torch._fused_adam_(
            [self.updates.flat.zero_()],
            [self.gradients.flat],
            [self.moments["exp_avg"].flat],
            [self.moments["exp_avg_sq"].flat],
            [],
            [self.count.fill_(number)],
            lr=1.0,
            beta1=ADAM_BETAS[0],
            beta2=ADAM_BETAS[1],
            weight_decay=0.0,
            eps=ADAM_EPSILON,
            amsgrad=False,
            maximize=False,
        )

    def state(self) -> dict[str, Tensor]:
        """Views [members, ...] of the moments, under the names that checkpoints give them."""
        state = {}
        for name, moment in self.moments.items():
            for position, layer in enumerate(moment.layers):
                state[f"optimizer.{position}.{name}"] = layer
        return state
