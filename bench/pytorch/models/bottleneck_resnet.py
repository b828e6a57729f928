from torch import nn

from .resnet import NormedConv, classify_images

NARROWING = 4


class Bottleneck(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        width = outputs // NARROWING
        self.first = NormedConv(inputs, width, 1)
        self.second = NormedConv(width, width, 3, stride)
        self.third = NormedConv(width, outputs, 1)
        changes_shape = inputs != outputs
        self.shortcut = NormedConv(inputs, outputs, 1, stride) if changes_shape else nn.Identity()

    def forward(self, state):
        narrow = self.second(self.first(state).relu_()).relu_()
        return self.third(narrow).add_(self.shortcut(state)).relu_()


class BottleneckResnet(nn.Module):
    def __init__(self, config):
        super().__init__()
        blocks = config["blocks"]
        self.stem = NormedConv(config["colours"], blocks[0]["inputs"], 7, 2)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.blocks = nn.Sequential(*(Bottleneck(**sizes) for sizes in blocks))
        self.head = nn.Linear(blocks[-1]["outputs"], config["classes"])

    def forward(self, images):
        return self.head(self.blocks(self.pool(self.stem(images).relu_())).mean((2, 3)))


def task(config):
    return classify_images(BottleneckResnet(config), config)
