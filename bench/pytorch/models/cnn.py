import torch
from torch import nn
from torch.nn import functional as F

from batches import input_batches, label_batches
from step import Task


def task(config):
    batch, side, classes = config["batch"], config["side"], config["classes"]
    stages = nn.ModuleList(
        nn.ModuleDict(
            {
                "conv": nn.Conv2d(conv["inputs"], conv["outputs"], 3, conv["stride"], 1),
                "norm": nn.BatchNorm2d(conv["outputs"]),
            }
        )
        for conv in config["convolutions"]
    )
    head = nn.Linear(config["features"], classes)

    def loss(state, labels):
        for stage in stages:
            state = stage.norm(stage.conv(state)).relu_()
        return F.cross_entropy(head(state.flatten(1)), labels)

    batches = zip(input_batches([batch, 1, side, side]), label_batches([batch], classes))
    return Task(nn.ModuleDict({"stages": stages, "head": head}), batches, loss, torch.optim.Adam)
