"""The training workloads in PyTorch's fastest eager form, mirroring ../catniff/training.js."""

from itertools import cycle

import torch
from torch import nn
from torch.nn import functional as F

from gpt import Gpt
from seeded import seed_weights, seeded_integers, seeded_uniform

INPUT_BATCHES = 4
LABEL_BATCHES = 61


def input_batches(shape):
    return [seeded_uniform(f"input.{index}", shape) for index in range(INPUT_BATCHES)]


def label_batches(shape, classes):
    return [seeded_integers(f"labels.{index}", shape, classes) for index in range(LABEL_BATCHES)]


def training_step(model, optimizer_class, next_loss):
    seed_weights(model)
    optimizer = optimizer_class(model.parameters(), fused=True)

    def step():
        loss = next_loss()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step


def mlp(config):
    batch, widths = config["batch"], config["widths"]
    *hidden, head = (nn.Linear(inputs, outputs) for inputs, outputs in zip(widths, widths[1:]))
    inputs = cycle(input_batches([batch, widths[0]]))
    labels = cycle(label_batches([batch], widths[-1]))

    def next_loss():
        state = next(inputs)
        for layer in hidden:
            state = layer(state).relu_()
        return F.cross_entropy(head(state), next(labels))

    model = nn.ModuleDict({"hidden": nn.ModuleList(hidden), "head": head})
    return training_step(model, torch.optim.Adam, next_loss)


def cnn(config):
    batch, side = config["batch"], config["side"]
    stages = nn.ModuleList(
        nn.ModuleDict(
            {
                "conv": nn.Conv2d(conv["inputs"], conv["outputs"], 3, conv["stride"], 1),
                "norm": nn.BatchNorm2d(conv["outputs"]),
            }
        )
        for conv in config["convolutions"]
    )
    # oneDNN takes channels-last tensors as they are, and reorders any others on every call.
    stages.to(memory_format=torch.channels_last)
    head = nn.Linear(config["features"], config["classes"])
    inputs = cycle(input_batches([batch, 1, side, side]))
    labels = cycle(label_batches([batch], config["classes"]))

    def next_loss():
        state = next(inputs)
        for stage in stages:
            state = stage.norm(stage.conv(state)).relu_()
        return F.cross_entropy(head(state.flatten(1)), next(labels))

    model = nn.ModuleDict({"stages": stages, "head": head})
    return training_step(model, torch.optim.Adam, next_loss)


class NormedConv(nn.Module):
    def __init__(self, inputs, outputs, stride, kernel):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, state):
        return self.norm(self.conv(state))


class ResidualBlock(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.first = NormedConv(inputs, outputs, stride, 3)
        self.second = NormedConv(outputs, outputs, 1, 3)
        self.shortcut = NormedConv(inputs, outputs, stride, 1) if stride > 1 else nn.Identity()

    def forward(self, state):
        return self.second(self.first(state).relu_()).add_(self.shortcut(state)).relu_()


def resnet(config):
    batch, side, colours, sizes = (config[key] for key in ("batch", "side", "colours", "blocks"))
    stem = NormedConv(colours, sizes[0]["inputs"], 1, 3)
    blocks = nn.Sequential(*(ResidualBlock(**each) for each in sizes))
    head = nn.Linear(sizes[-1]["outputs"], config["classes"])
    model = nn.ModuleDict({"stem": stem, "blocks": blocks, "head": head})
    model.to(memory_format=torch.channels_last)
    inputs = cycle(input_batches([batch, colours, side, side]))
    labels = cycle(label_batches([batch], config["classes"]))

    def next_loss():
        state = blocks(stem(next(inputs)).relu_())
        return F.cross_entropy(head(state.mean((2, 3))), next(labels))

    return training_step(model, torch.optim.Adam, next_loss)


def lstm(config):
    batch, width = config["batch"], config["width"]
    cell = nn.LSTMCell(config["inputs"], width)
    head = nn.Linear(width, config["classes"])
    shape = [batch, config["inputs"]]
    sequences = cycle(
        [
            [seeded_uniform(f"input.{index}.{time}", shape) for time in range(config["length"])]
            for index in range(INPUT_BATCHES)
        ]
    )
    labels = cycle(label_batches([batch], config["classes"]))

    def next_loss():
        hidden, memory = head.weight.new_zeros(batch, width), head.weight.new_zeros(batch, width)
        for item in next(sequences):
            hidden, memory = cell(item, (hidden, memory))
        return F.cross_entropy(head(hidden), next(labels))

    return training_step(nn.ModuleDict({"cell": cell, "head": head}), torch.optim.Adam, next_loss)


def gpt(config):
    model = Gpt(config)
    shape, vocab_size = [config["batch"], config["context"]], config["vocabSize"]
    tokens = cycle(
        [seeded_integers(f"input.{index}", shape, vocab_size) for index in range(INPUT_BATCHES)]
    )
    targets = cycle(label_batches(shape, vocab_size))
    return training_step(model, torch.optim.AdamW, lambda: model.loss(next(tokens), next(targets)))


def xor(_config):
    hidden, head = nn.Linear(2, 3), nn.Linear(3, 1)
    inputs = torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    targets = torch.tensor([[0.0], [1.0], [1.0], [0.0]])
    return training_step(
        nn.ModuleDict({"hidden": hidden, "head": head}),
        torch.optim.Adam,
        lambda: F.mse_loss(head(hidden(inputs).sigmoid()).sigmoid(), targets),
    )


BUILDERS = {"cnn": cnn, "gpt": gpt, "lstm": lstm, "mlp": mlp, "resnet": resnet, "xor": xor}
