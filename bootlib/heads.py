"""What a network's last layer means: logits, a mean, or a mean and a variance."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bootlib import metrics
from bootlib.members import Member
from bootlib.support.messages import BootlibError

LEAST_VARIANCE = 1e-6  # of the standardised target


def losses(outputs: Tensor, y: Tensor) -> Tensor:
    """Each example's negative log-likelihood, up to a constant. `outputs` is [..., outputs]."""
    if not y.is_floating_point():
        return F.cross_entropy(outputs.flatten(0, -2), y.flatten(), reduction="none").view(y.shape)
    squared_error = (outputs[..., 0] - y).square()
    if outputs.shape[-1] == 1:
        return squared_error / 2
    variance = _variance(outputs)
    return (variance.log() + squared_error / variance) / 2


def _variance(outputs: Tensor) -> Tensor:
    return F.softplus(outputs[..., 1]) + LEAST_VARIANCE


class Head:
    """In regression, a network sees the target standardised over the training rows."""

    def __init__(self, y: np.ndarray, classes: int, has_variance: bool = False) -> None:
        self.is_regression = not classes
        self.width = classes
        self.output_kind = "logits"
        if self.is_regression:
            self.width = 2 if has_variance else 1
            self.output_kind = "moments"
            self.mean, self.deviation = y.mean(), y.std() or 1.0

    def targets(self, y: np.ndarray) -> np.ndarray:
        if self.is_regression:
            return ((y - self.mean) / self.deviation).astype(np.float32)
        return y.astype(np.int64)

    def read(self, outputs: Tensor) -> np.ndarray:
        """Logits, or moments in the target's units."""
        if not self.is_regression:
            return outputs.cpu().numpy()
        outputs = outputs.cpu().double()
        moments = [outputs[..., 0] * self.deviation + self.mean]
        if self.width == 2:
            moments.append(_variance(outputs) * self.deviation**2)
        return torch.stack(moments, -1).numpy()

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """From what `read` gives: probabilities, or the same moments."""
        return outputs if self.is_regression else metrics.softmax(outputs)

    def refuse_divergence(
        self, member: Member, step: int, loss: float, *outputs: np.ndarray
    ) -> None:
        hopeless = 1e4 if self.is_regression else 100 * math.log(self.width)
        if not (loss < hopeless and all(np.isfinite(values).all() for values in outputs)):
            raise BootlibError(
                f"Training diverged: {member} has loss {loss:.3g} at step {step}. "
                f"Lower lr, which is {member.recipe.lr:g}."
            )
