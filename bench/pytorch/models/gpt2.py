import torch
from torch import nn
from torch.nn import functional as F

from batches import label_batches, token_batches
from step import Task

MLP_EXPANSION = 4
MAX_GRAD_NORM = 1


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.first = nn.LayerNorm(width)
        self.inputs = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.second = nn.LayerNorm(width)
        self.up = nn.Linear(width, MLP_EXPANSION * width)
        self.down = nn.Linear(MLP_EXPANSION * width, width)

    def attend(self, state):
        batch, length, width = state.shape
        query, key, value = (
            part.view(batch, length, self.heads, -1).transpose(1, 2)
            for part in self.inputs(state).split(width, dim=2)
        )
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.output(mixed.transpose(1, 2).reshape(batch, length, width))

    def forward(self, state):
        state = state + self.attend(self.first(state))
        return state + self.down(F.gelu(self.up(self.second(state))))


class Gpt2(nn.Module):
    def __init__(self, config):
        super().__init__()
        width = config["width"]
        self.tokens = nn.Embedding(config["vocabSize"], width)
        self.positions = nn.Embedding(config["context"], width)
        self.blocks = nn.Sequential(
            *(Block(width, config["heads"]) for _ in range(config["layers"]))
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens):
        state = self.tokens(tokens) + self.positions.weight[: tokens.shape[1]]
        return F.linear(self.norm(self.blocks(state)), self.tokens.weight)

    def loss(self, tokens, targets):
        return F.cross_entropy(self(tokens).flatten(0, 1), targets.flatten())


def task(config):
    model = Gpt2(config)
    shape, vocab_size = [config["batch"], config["context"]], config["vocabSize"]
    batches = zip(token_batches(shape, vocab_size), label_batches(shape, vocab_size))
    return Task(model, batches, model.loss, torch.optim.AdamW, MAX_GRAD_NORM)
