"""Inputs unlike the training set: seeded corruptions, and scores for detecting another data set."""

import numpy as np
from scipy import ndimage
from scipy.special import entr
from scipy.stats import rankdata

# Each corruption's strength at severity 5; severity s applies s/5 of it. These are not CIFAR-10-C.
CORRUPTIONS = {"noise": 0.15, "impulse": 0.1, "blur": 1.5, "contrast": 0.85, "occlusion": 0.6}
SEVERITIES = range(1, 6)
SCORES = ("max_probability", "entropy", "mutual_information")
MEASURES = {"auroc": "AUROC", "fpr95": "False positives at 95%"}
STRANGERS = {"cifar10": "cifar100", "fashion_mnist": "mnist"}


def corrupt(images: np.ndarray, corruption: str, severity: int, seed: int = 0) -> np.ndarray:
    """uint8 [examples, height, width, channels] in and out."""
    rng = np.random.default_rng([seed, list(CORRUPTIONS).index(corruption)])
    x, strength = images.astype(np.float32) / 255, CORRUPTIONS[corruption] * severity / 5
    if corruption == "noise":  # Gaussian, with this standard deviation
        x += strength * rng.standard_normal(x.shape, np.float32)
    elif corruption == "impulse":  # this share of the values turns black or white
        x = np.where(rng.random(x.shape, np.float32) < strength, rng.integers(2, size=x.shape, dtype=np.uint8), x)
    elif corruption == "blur":  # Gaussian, this many pixels wide
        x = ndimage.gaussian_filter(x, (0, strength, strength, 0))
    elif corruption == "contrast":  # this share of the way to the image's mean
        x += strength * (x.mean((1, 2), keepdims=True) - x)
    else:  # a grey rectangle, this share of each side
        sides = [round(strength * side) for side in x.shape[1:3]]
        for image, corner in zip(x, rng.random((len(x), 2)), strict=True):
            top, left = (corner * (np.array(x.shape[1:3]) - sides + 1)).astype(int)
            image[top : top + sides[0], left : left + sides[1]] = 0.5
    return np.rint(255 * x.clip(0, 1)).astype(np.uint8)


def with_entropy(probs: np.ndarray) -> np.ndarray:
    """Each member's entropy as a last column, so that averaging members also gives their mean entropy."""
    return np.concatenate([probs, entr(probs).sum(-1, keepdims=True)], -1)


def detection_terms(mean: np.ndarray, strange: np.ndarray) -> dict[str, np.ndarray]:
    """AUROC and FPR95 for three scores, from the members' mean of `with_entropy`."""
    entropy = entr(mean[:, :-1]).sum(1)
    scores = dict(zip(SCORES, (-mean[:, :-1].max(1), entropy, entropy - mean[:, -1]), strict=True))
    measures = dict(zip(MEASURES, (auroc_terms, fpr95_terms), strict=True))
    return {f"{measure}/{name}": measures[measure](scores[name], strange) for name in scores for measure in measures}


def auroc_terms(score: np.ndarray, strange: np.ndarray) -> np.ndarray:
    """DeLong's terms: the share of the other set that each example is ranked correctly against."""
    below = rankdata(score)
    for group in (strange, ~strange):
        below[group] = (below[group] - rankdata(score[group])) / (~group).sum()
    right = np.where(strange, below, 1 - below)
    return _two_sets(right[strange].mean(), right - right[strange].mean(), strange)


def fpr95_terms(score: np.ndarray, strange: np.ndarray) -> np.ndarray:
    """The share of strange inputs accepted by the threshold that accepts 95% of the familiar ones."""
    thresholds = np.quantile(score[~strange], [0.93, 0.95, 0.97], method="inverted_cdf")
    accepted = score[:, None] <= thresholds
    lower, rate, upper = accepted[strange].mean(0)
    # A familiar example acts by moving the threshold, along the slope of the ROC curve.
    moved = (upper - lower) / 0.04 * (accepted[~strange, 1].mean() - accepted[:, 1])
    return _two_sets(rate, np.where(strange, accepted[:, 1] - rate, moved), strange)


def _two_sets(value: float, influence: np.ndarray, strange: np.ndarray) -> np.ndarray:
    return value + influence / np.where(strange, strange.mean(), 1 - strange.mean())
