"""An arm's summary: all that its difference from any other arm needs, without its predictions."""

import json

import numpy as np
from safetensors.numpy import load, save

from bootlib.results.intervals import Curve, Estimate, Jackknife


def encode(curve: Curve) -> bytes:
    """A safetensors file, with a row of each array for each size and metric."""
    estimates = list(curve.values())
    jackknives = [jackknife for each in estimates for jackknife in each.members.values()]
    arrays = {
        "names": np.frombuffer(json.dumps(list(curve)).encode(), np.uint8),
        "value": np.array([each.value for each in estimates]),
        "least_error": np.array([each.least_error for each in estimates], np.float64),
        "limits": np.array([each.limits for each in estimates], np.float64),
        # Nearly all of the size. Single precision moves an interval in its eighth digit.
        "test": np.array([each.test for each in estimates], np.float32),
        "deviations": np.array([each.deviations for each in jackknives]),
        # Two arms' members are independent, so only the size of the noise enters a difference.
        "noise": np.array([np.linalg.norm(each.noise) for each in jackknives]),
    }
    return save(arrays)


def decode(summary: bytes, arm: object) -> Curve:
    """These estimates may be subtracted from another arm's, but not from each other."""
    arrays = load(summary)
    curve = {}
    for row, (size, metric) in enumerate(json.loads(arrays["names"].tobytes())):
        jackknife = Jackknife(arrays["deviations"][row], arrays["noise"][row])
        curve[size, metric] = Estimate(
            value=float(arrays["value"][row]),
            test=arrays["test"][row].astype(np.float64),
            members={arm: jackknife},
            least_error=float(arrays["least_error"][row]),
            limits=tuple(arrays["limits"][row]),
        )
    return curve
