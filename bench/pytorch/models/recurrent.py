import torch
from torch import nn

from .llama import predict_tokens


class RecurrentModel(nn.Module):
    def __init__(self, config):
        super().__init__()
        inputs, width = config["inputs"], config["width"]
        self.tokens = nn.Embedding(config["vocabSize"], inputs)
        self.rnn = getattr(nn, config["layer"])(inputs, width, config["layers"], batch_first=True)
        self.head = nn.Linear(width, config["vocabSize"])

    def forward(self, tokens):
        states, _ = self.rnn(self.tokens(tokens))
        return self.head(states)


def task(config):
    shape = [config["batch"], config["length"]]
    return predict_tokens(RecurrentModel(config), shape, config["vocabSize"], torch.optim.Adam)
