"""Writes test/fixtures/state-dicts.json: PyTorch's state dicts, and what their models compute."""

import json

import torch
from recording import FIXTURES, describe, normal
from torch import nn


class Block(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.downsample = None
        if stride > 1:
            shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, x):
        return (self.bn1(self.conv1(x)) + (self.downsample(x) if self.downsample else x)).relu()


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer1 = nn.Sequential(Block(1, 1, 1), Block(1, 2, 2))
        self.fc = nn.Linear(2, 2)

    def forward(self, x):
        return self.fc(self.layer1(x).mean((2, 3)))


class Language(nn.Module):
    """A ModuleList with one layer in it twice, a ModuleDict, and a head tied to the embedding."""

    def __init__(self):
        super().__init__()
        self.token_embedding = nn.Embedding(3, 4)
        self.blocks = nn.ModuleList([nn.MultiheadAttention(4, 2, batch_first=True)] * 2)
        self.norms = nn.ModuleDict({"final_norm": nn.LayerNorm(4)})
        self.lm_head = nn.Linear(4, 3, bias=False)
        self.lm_head.weight = self.token_embedding.weight

    def forward(self, ids):
        x = self.token_embedding(ids)
        for block in self.blocks:
            x = x + block(x, x, x)[0]
        return self.lm_head(self.norms["final_norm"](x))


def case(model, *inputs, run=lambda model, *inputs: model(*inputs)):
    for name, tensor in model.state_dict().items():
        values = torch.randn(tensor.shape).round(decimals=2)
        tensor.copy_(values.abs() + 1 if "running_var" in name or "num_batches" in name else values)
    return {
        "state": {name: describe(tensor) for name, tensor in model.state_dict().items()},
        "in": [describe(it) for it in inputs],
        "out": describe(run(model.eval(), *inputs)),
    }


def first(model, *inputs):
    return model(*inputs)[0]


inner = nn.Sequential(nn.Conv1d(2, 2, 2), nn.GroupNorm(1, 2))
x, state = normal(2, 3), normal(2, 2)
cases = {
    "Sequential": case(nn.Sequential(nn.BatchNorm1d(2), nn.Tanh(), inner), normal(2, 2, 3)),
    "ResNet": case(ResNet(), normal(2, 1, 4, 4)),
    "Language": case(Language(), torch.tensor([[0, 2, 1]])),
    "RNNCell": case(nn.RNNCell(3, 2), x, state),
    "GRUCell": case(nn.GRUCell(3, 2), x, state),
    "LSTMCell": case(nn.LSTMCell(3, 2), x, state, state, run=lambda m, x, *s: m(x, s)[0]),
    "LSTM": case(nn.LSTM(3, 1, 2, bidirectional=True), x, run=first),
    "GRU": case(nn.GRU(3, 2, bias=False, bidirectional=True), x, run=first),
}
lines = [f'"{name}":{json.dumps(it, separators=(",", ":"))}' for name, it in cases.items()]
(FIXTURES.parent / "state-dicts.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
