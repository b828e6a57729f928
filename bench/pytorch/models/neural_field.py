import torch
from torch import nn
from torch.nn import functional as F

from batches import input_batches, target_batches
from step import Task

FREQUENCY = 10
EPS = 1e-5


def normalize(state):
    centred = state - state.mean(-1, True)
    return centred * (centred.square().mean(-1, True) + EPS).rsqrt()


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = nn.Linear(width, width)
        self.second = nn.Linear(width, width)

    def forward(self, state):
        return state + F.mish(self.second(self.first(normalize(state)).sin()))


class NeuralField(nn.Module):
    def __init__(self, layers, width, components):
        super().__init__()
        self.phases = nn.Linear(3, width // 2)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(layers)))
        self.head = nn.Linear(width, 3 * components)

    def forward(self, points):
        phases = self.phases(points) * FREQUENCY
        return self.head(self.blocks(torch.cat([phases.sin(), phases.cos()], -1)))


def mixture_loss(mixture, targets):
    logits, means, log_scales = mixture.chunk(3, -1)
    errors = (targets - means) / log_scales.exp()
    log_densities = -0.5 * errors.square() - log_scales
    return -(logits.log_softmax(-1) + log_densities).logsumexp(-1).mean()


def task(config):
    model = NeuralField(config["layers"], config["width"], config["components"])
    batches = zip(input_batches([config["points"], 3]), target_batches([config["points"], 1]))
    return Task(model, batches, lambda x, y: mixture_loss(model(x), y), torch.optim.Adam)
