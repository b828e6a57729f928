import math

import torch
from torch import nn

from batches import input_batches
from step import Task

VISCOSITY = 0.1


class Pinn(nn.Module):
    def __init__(self, layers, width):
        super().__init__()
        self.hidden = nn.ModuleList(nn.Linear(width if i else 2, width) for i in range(layers))
        self.head = nn.Linear(width, 1)

    def forward(self, x, t):
        state = torch.cat([x, t], 1)
        for layer in self.hidden:
            state = layer(state).tanh()
        return self.head(state) * t - (math.pi * x).sin()


def task(config):
    model = Pinn(config["layers"], config["width"])

    def loss(points):
        x, t = (column.detach().requires_grad_() for column in points.chunk(2, 1))
        u = model(x, t)
        ux, ut = torch.autograd.grad(u.sum(), [x, t], create_graph=True)
        (uxx,) = torch.autograd.grad(ux.sum(), [x], create_graph=True)
        return (ut + u * ux - VISCOSITY * uxx).square().mean()

    return Task(model, zip(input_batches([config["points"], 2])), loss, torch.optim.Adam)
