import itertools

import torch
from torch import nn
from torch.nn import functional as F

from batches import input_batches, label_batches
from seeded import seeded_integers
from step import Task


class Layer(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.own = nn.Linear(width, width)
        self.neighbours = nn.Linear(width, width, bias=False)

    def forward(self, state, sources, targets, degrees):
        messages = state.index_select(0, sources)
        index = targets.unsqueeze(1).expand_as(messages)
        sums = torch.zeros_like(state).scatter_add_(0, index, messages)
        return (self.own(state) + self.neighbours(sums / degrees)).relu_()


class GraphNet(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.layers = nn.ModuleList(Layer(config["width"]) for _ in range(config["layers"]))
        self.head = nn.Linear(config["width"], config["classes"])

    def forward(self, state, sources, targets):
        counts = state.new_zeros(len(state)).scatter_add_(0, targets, state.new_ones(len(targets)))
        degrees = counts.clamp(min=1).unsqueeze(1)
        for layer in self.layers:
            state = layer(state, sources, targets, degrees)
        return self.head(state)


def task(config):
    nodes = config["nodes"]
    model = GraphNet(config)

    def loss(features, ends, labels):
        return F.cross_entropy(model(features, *ends), labels)

    ends = [seeded_integers(name, [config["edges"]], nodes) for name in ("sources", "targets")]
    batches = zip(
        input_batches([nodes, config["width"]]),
        itertools.repeat(ends),
        label_batches([nodes], config["classes"]),
    )
    return Task(model, batches, loss, torch.optim.Adam)
