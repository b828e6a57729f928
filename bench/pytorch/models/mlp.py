import torch
from torch import nn
from torch.nn import functional as F

from batches import input_batches, label_batches
from step import Task


def task(config):
    batch, widths = config["batch"], config["widths"]
    *hidden, head = (nn.Linear(inputs, outputs) for inputs, outputs in zip(widths, widths[1:]))

    def loss(state, labels):
        for layer in hidden:
            state = layer(state).relu_()
        return F.cross_entropy(head(state), labels)

    model = nn.ModuleDict({"hidden": nn.ModuleList(hidden), "head": head})
    batches = zip(input_batches([batch, widths[0]]), label_batches([batch], widths[-1]))
    return Task(model, batches, loss, torch.optim.Adam)
