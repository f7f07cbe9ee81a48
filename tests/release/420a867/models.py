from torch import nn


class Layers(nn.Sequential):
    """A pickle holds this class whole. A method would put this file's path in there too."""


def network(in_features, out_features):
    return Layers(nn.Linear(in_features, 4), nn.Tanh(), nn.Linear(4, out_features))
