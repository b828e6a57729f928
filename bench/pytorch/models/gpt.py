"""PyTorch's twin of examples/gpt/model.js, with the same parameter names."""

import torch
from torch import nn
from torch.nn import functional as F

from batches import label_batches, token_batches
from step import Task

MLP_EXPANSION = 4


class CausalAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        # One wide product is PyTorch's fastest way to the query, key and value.
        self.qkv = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)

    def forward(self, state):
        batch, length, width = state.shape
        query, key, value = (
            part.view(batch, length, self.heads, -1).transpose(1, 2)
            for part in self.qkv(self.norm(state)).split(width, dim=2)
        )
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.output(mixed.transpose(1, 2).reshape(batch, length, width))


class Mlp(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, MLP_EXPANSION * width)
        self.down = nn.Linear(MLP_EXPANSION * width, width)

    def forward(self, state):
        return self.down(F.gelu(self.up(self.norm(state))))


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.attention = CausalAttention(width, heads)
        self.mlp = Mlp(width)

    def forward(self, state):
        state = state + self.attention(state)
        return state + self.mlp(state)


class Gpt(nn.Module):
    def __init__(self, config):
        super().__init__()
        width = config["width"]
        self.tokens = nn.Embedding(config["vocabSize"], width)
        self.positions = nn.Embedding(config["context"], width)
        self.blocks = nn.Sequential(
            *(Block(width, config["heads"]) for _ in range(config["layers"]))
        )
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, config["vocabSize"])

    def forward(self, tokens):
        state = self.tokens(tokens) + self.positions.weight[: tokens.shape[1]]
        return self.head(self.norm(self.blocks(state)))

    def loss(self, tokens, targets):
        return F.cross_entropy(self(tokens).flatten(0, 1), targets.flatten())


def task(config):
    model = Gpt(config)
    shape, vocab_size = [config["batch"], config["context"]], config["vocabSize"]
    batches = zip(token_batches(shape, vocab_size), label_batches(shape, vocab_size))
    return Task(model, batches, model.loss, torch.optim.AdamW)
