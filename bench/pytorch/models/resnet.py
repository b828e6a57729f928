import torch
from torch import nn
from torch.nn import functional as F

from batches import input_batches, label_batches
from step import Task


class NormedConv(nn.Module):
    def __init__(self, inputs, outputs, kernel, stride=1, groups=1):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, 1, groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, state):
        return self.norm(self.conv(state))


class ResidualBlock(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.first = NormedConv(inputs, outputs, 3, stride)
        self.second = NormedConv(outputs, outputs, 3)
        self.shortcut = NormedConv(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, state):
        return self.second(self.first(state).relu_()).add_(self.shortcut(state)).relu_()


class Resnet(nn.Module):
    def __init__(self, config):
        super().__init__()
        blocks = config["blocks"]
        self.stem = NormedConv(config["colours"], blocks[0]["inputs"], 3)
        self.blocks = nn.Sequential(*(ResidualBlock(**sizes) for sizes in blocks))
        self.head = nn.Linear(blocks[-1]["outputs"], config["classes"])

    def forward(self, images):
        return self.head(self.blocks(self.stem(images).relu_()).mean((2, 3)))


def classify_images(model, config):
    batch, side = config["batch"], config["side"]
    images = input_batches([batch, config["colours"], side, side])
    batches = zip(images, label_batches([batch], config["classes"]))
    return Task(model, batches, lambda x, y: F.cross_entropy(model(x), y), torch.optim.Adam)


def task(config):
    return classify_images(Resnet(config), config)
