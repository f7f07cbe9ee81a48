import numpy as np


def mask():
    return np.full((8, 8), 2.0, np.float32)
