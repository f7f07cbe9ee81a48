"""Fused SGD, Adam or AdamW, with Muon for the filters and loss scaling for fp16."""

from typing import Any

import torch
from torch import Tensor, nn

from bootlib.recipes import Recipe

MOMENTUM = 0.9
MUON_MOMENTUM = 0.6  # airbench's value for short trainings
ADAM_EPSILON = 1e-7  # Keras's


def _fused(parameters: list[Tensor], name: str, weight_decay: float) -> torch.optim.Optimizer:
    options: dict[str, Any] = {"lr": 1.0, "weight_decay": weight_decay, "fused": True}
    if name == "adam":
        return torch.optim.Adam(parameters, eps=ADAM_EPSILON, **options)
    if name == "adamw":
        return torch.optim.AdamW(parameters, eps=ADAM_EPSILON, **options)
    sgd = torch.optim.SGD(parameters, momentum=MOMENTUM, nesterov=True, **options)
    # Fused SGD makes its buffers in the first step, all or none. That goes wrong if a layer is
    # skipped in that step, or the whole step is, after an overflow.
    for parameter in parameters:
        sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return sgd


class Optimizer:
    def __init__(
        self,
        model: nn.Module,
        recipe: Recipe,
        loss_scaling: bool,
        muon_dtype: torch.dtype = torch.float32,
    ) -> None:
        self.muon_dtype = muon_dtype
        self.filters: list[Tensor] = []  # the parameters that Muon trains
        others: list[Tensor] = []
        for parameter in model.parameters():
            if not parameter.requires_grad:
                continue
            if recipe.optimizer == "muon" and parameter.ndim == 4:
                self.filters.append(parameter)
            else:
                others.append(parameter)
        self.velocities = [torch.zeros_like(weight) for weight in self.filters]

        self.inner = _fused(others, recipe.optimizer, recipe.weight_decay)
        if self.filters:
            self.inner.add_param_group({"params": self.filters, "momentum": 0, "nesterov": False})
        device = "cuda" if others[0].is_cuda else "cpu"
        self.scaler = torch.amp.GradScaler(device, enabled=loss_scaling)

    def step(self, loss: Tensor, rate: float | Tensor) -> None:
        for group in self.inner.param_groups:
            group["lr"] = rate
            if "capturable" in group:  # Adam refuses to be recorded without it
                group["capturable"] = loss.is_cuda and torch.cuda.is_current_stream_capturing()
        if not loss.requires_grad:  # every trained layer was skipped
            return
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.inner)
        self._muon()
        self.scaler.step(self.inner)
        self.scaler.update()
        self.inner.zero_grad()

    @torch.no_grad()
    def _muon(self) -> None:
        """Replace each filter bank's gradient by its orthogonalised momentum (Jordan et al.)."""
        for weight, velocity in zip(self.filters, self.velocities, strict=True):
            if weight.grad is None:
                continue
            gradient = weight.grad.nan_to_num_(0, 0, 0)  # an overflow must not stay in the momentum
            velocity.mul_(MUON_MOMENTUM).add_(gradient)
            update = gradient.add_(velocity, alpha=MUON_MOMENTUM).movedim(1, -1)
            matrix = update.flatten(1).to(self.muon_dtype)
            update.copy_(orthogonalise(matrix).view(update.shape))
            # BatchNorm ignores a filter's length, so fixing it keeps the rate's meaning constant.
            weight.mul_(len(weight) ** 0.5 / weight.norm().clamp(min=1e-12))

    def state(self) -> dict[str, Tensor]:
        state = {}
        for position, velocity in enumerate(self.velocities):
            state[f"velocity.{position}"] = velocity
        for position, slots in self.inner.state_dict()["state"].items():
            for name, value in slots.items():
                state[f"optimizer.{position}.{name}"] = value
        for name, value in self.scaler.state_dict().items():
            state[f"scaler.{name}"] = torch.tensor(value, dtype=torch.float64)
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        for position, velocity in enumerate(self.velocities):
            velocity.copy_(state[f"velocity.{position}"])

        parameters = [each for group in self.inner.param_groups for each in group["params"]]
        slots = self.inner.state_dict()["state"]
        for key, value in state.items():
            if not key.startswith("optimizer."):
                continue
            _, number, name = key.split(".")
            position = int(number)
            # Fused kernels walk raw memory, so each buffer needs its parameter's layout.
            layout = parameters[position] if value.ndim else value
            slots.setdefault(position, {})[name] = torch.empty_like(layout).copy_(value)
        self.inner.load_state_dict(self.inner.state_dict() | {"state": slots})

        scaling = self.scaler.state_dict()
        for name, default in scaling.items():
            scaling[name] = type(default)(state.get(f"scaler.{name}", default))
        self.scaler.load_state_dict(scaling)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push the singular values towards 1: three Newton-Schulz steps, at Muon's coefficients."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T.contiguous()
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(3):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        x = torch.addmm(x, polynomial, x, beta=3.4445)
    return x
