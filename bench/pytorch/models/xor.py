import itertools

import torch
from torch import nn
from torch.nn import functional as F

from step import Task


def task(_config):
    hidden, head = nn.Linear(2, 3), nn.Linear(3, 1)
    batch = (
        torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]),
        torch.tensor([[0.0], [1.0], [1.0], [0.0]]),
    )

    def loss(inputs, targets):
        return F.mse_loss(head(hidden(inputs).sigmoid()).sigmoid(), targets)

    model = nn.ModuleDict({"hidden": hidden, "head": head})
    return Task(model, itertools.repeat(batch), loss, torch.optim.Adam)
