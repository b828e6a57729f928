import math

import torch
from torch import nn
from torch.nn import functional as F

from batches import cycle, label_batches
from seeded import seeded_integers
from step import Task

DROPOUT = 0.1
MLP_EXPANSION = 4


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, MLP_EXPANSION * width)
        self.down = nn.Linear(MLP_EXPANSION * width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(DROPOUT)

    def attend(self, state, is_padding):
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in self.qkv(state).chunk(3, 2)
        )
        scores = query @ key.transpose(-2, -1) / math.sqrt(query.shape[-1])
        weights = self.dropout(scores.masked_fill(is_padding, -math.inf).softmax(-1))
        return self.output((weights @ value).transpose(1, 2).flatten(2))

    def forward(self, state, is_padding):
        state = self.attention_norm(state + self.dropout(self.attend(state, is_padding)))
        return self.mlp_norm(state + self.dropout(self.down(F.gelu(self.up(state)))))


class Bert(nn.Module):
    def __init__(self, config):
        super().__init__()
        width = config["width"]
        self.tokens = nn.Embedding(config["vocabSize"], width)
        self.positions = nn.Embedding(config["context"], width)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(DROPOUT)
        self.blocks = nn.ModuleList(Block(width, config["heads"]) for _ in range(config["layers"]))
        self.pooler = nn.Linear(width, width)
        self.head = nn.Linear(width, config["classes"])

    def forward(self, tokens, is_padding):
        state = self.dropout(self.norm(self.tokens(tokens) + self.positions.weight))
        for block in self.blocks:
            state = block(state, is_padding[:, None, None])
        return self.head(self.pooler(state[:, 0]).tanh())


def task(config):
    batch, context = config["batch"], config["context"]
    model = Bert(config)

    def make_text(index):
        padding = seeded_integers(f"padding.{index}", [batch, 1], context // 2)
        tokens = seeded_integers(f"input.{index}", [batch, context], config["vocabSize"])
        return tokens, torch.arange(context) + padding >= context

    def loss(text, labels):
        return F.cross_entropy(model(*text), labels)

    batches = zip(cycle(make_text), label_batches([batch], config["classes"]))
    return Task(model, batches, loss, torch.optim.AdamW)
