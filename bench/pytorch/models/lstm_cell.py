import torch
from torch import nn
from torch.nn import functional as F

from batches import cycle, label_batches
from seeded import seeded_uniform
from step import Task


def task(config):
    batch, width, classes = config["batch"], config["width"], config["classes"]
    cell = nn.LSTMCell(config["inputs"], width)
    head = nn.Linear(width, classes)

    def make_sequence(index):
        shape = [batch, config["inputs"]]
        return [seeded_uniform(f"input.{index}.{time}", shape) for time in range(config["length"])]

    def loss(sequence, labels):
        hidden, memory = head.weight.new_zeros(batch, width), head.weight.new_zeros(batch, width)
        for item in sequence:
            hidden, memory = cell(item, (hidden, memory))
        return F.cross_entropy(head(hidden), labels)

    batches = zip(cycle(make_sequence), label_batches([batch], classes))
    return Task(nn.ModuleDict({"cell": cell, "head": head}), batches, loss, torch.optim.Adam)
