from torch import nn
from torch.nn import functional as F

from .resnet import NormedConv, classify_images

EXPANSION = 4


class InvertedResidual(nn.Module):
    def __init__(self, inputs, outputs, kernel, stride):
        super().__init__()
        wide = EXPANSION * inputs
        self.expand = NormedConv(inputs, wide, 1)
        self.depthwise = NormedConv(wide, wide, kernel, stride, wide)
        self.squeeze = nn.Conv2d(wide, inputs, 1)
        self.excite = nn.Conv2d(inputs, wide, 1)
        self.project = NormedConv(wide, outputs, 1)
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, state):
        wide = F.hardswish(self.depthwise(F.hardswish(self.expand(state))))
        squeezed = self.squeeze(F.adaptive_avg_pool2d(wide, 1)).relu_()
        output = self.project(wide * F.hardsigmoid(self.excite(squeezed)))
        return output.add_(state) if self.is_residual else output


class Mobilenet(nn.Module):
    def __init__(self, config):
        super().__init__()
        blocks = config["blocks"]
        self.stem = NormedConv(config["colours"], blocks[0]["inputs"], 3, 2)
        self.blocks = nn.Sequential(*(InvertedResidual(**sizes) for sizes in blocks))
        self.head = nn.Linear(blocks[-1]["outputs"], config["classes"])

    def forward(self, images):
        state = self.blocks(F.hardswish(self.stem(images)))
        return self.head(F.adaptive_avg_pool2d(state, 1).flatten(1))


def task(config):
    return classify_images(Mobilenet(config), config)
