import torch
from net_helper import mask
from torch import nn


class Masked(nn.Module):
    def forward(self, x):
        return x / torch.from_numpy(mask())


def make(num_classes):
    return nn.Sequential(Masked(), nn.Flatten(), nn.Dropout(0.1), nn.Linear(64, num_classes))
