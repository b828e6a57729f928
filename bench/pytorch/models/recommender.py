import torch
from torch import nn
from torch.nn import functional as F

from batches import cycle, label_batches
from seeded import seeded_uniform
from step import Task


class Recommender(nn.Module):
    def __init__(self, rows, width, hidden):
        super().__init__()
        # Sparse gradients need SparseAdam, another algorithm: it leaves unused rows as they are.
        self.users = nn.Embedding(rows, width)
        self.items = nn.Embedding(rows, width)
        self.first = nn.Linear(2 * width, hidden)
        self.second = nn.Linear(hidden, width)
        self.head = nn.Linear(2 * width, 1)

    def forward(self, users, items):
        user, item = self.users(users), self.items(items)
        deep = self.second(self.first(torch.cat([user, item], 1)).relu_()).relu_()
        return self.head(torch.cat([user * item, deep], 1)).squeeze(1)


def task(config):
    batch, rows = config["batch"], config["rows"]
    model = Recommender(rows, config["width"], config["hidden"])

    def loss(users, items, clicks):
        return F.binary_cross_entropy_with_logits(model(users, items), clicks)

    batches = zip(
        label_batches([batch], rows, "users"),
        label_batches([batch], rows, "items"),
        cycle(lambda index: (seeded_uniform(f"clicks.{index}", [batch]) > 0).float()),
    )
    return Task(model, batches, loss, torch.optim.Adam)
