import torch
from torch import nn
from torch.nn import functional as F

from batches import input_batches, target_batches
from step import Task


class DoubleConv(nn.Module):
    def __init__(self, inputs, outputs, groups):
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(each, outputs, 3, 1, 1) for each in (inputs, outputs))
        self.norms = nn.ModuleList(nn.GroupNorm(groups, outputs) for _ in self.convs)

    def forward(self, state):
        for conv, norm in zip(self.convs, self.norms):
            state = F.silu(norm(conv(state)))
        return state


class Up(nn.Module):
    def __init__(self, narrow, wide, groups):
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(wide, narrow, 4, 2, 1)
        self.merge = DoubleConv(2 * narrow, narrow, groups)

    def forward(self, state, skip):
        return self.merge(torch.cat([self.enlarge(state), skip], 1))


class Unet(nn.Module):
    def __init__(self, config):
        super().__init__()
        colours, channels, groups = config["colours"], config["channels"], config["groups"]
        self.stem = DoubleConv(colours, channels[0], groups)
        levels = list(zip(channels, channels[1:]))
        self.down = nn.ModuleList(DoubleConv(*level, groups) for level in levels)
        self.up = nn.ModuleList(Up(*level, groups) for level in reversed(levels))
        self.head = nn.Conv2d(channels[0], colours, 1)

    def forward(self, images):
        state = self.stem(images)
        skips = []
        for block in self.down:
            skips.append(state)
            state = block(F.max_pool2d(state, 2))
        for block in self.up:
            state = block(state, skips.pop())
        return self.head(state)


def task(config):
    model = Unet(config)
    shape = [config["batch"], config["colours"], config["side"], config["side"]]
    batches = zip(input_batches(shape), target_batches(shape))
    return Task(model, batches, lambda x, y: F.mse_loss(model(x), y), torch.optim.AdamW)
