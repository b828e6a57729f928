"""Weights and data that depend only on a name. ../catniff/seeded.js makes the same numbers."""

import math
import re

import torch

VECTOR_BOUND = 0.1
LOW_32_BITS = 0xFFFFFFFF
# Hashing in pieces keeps its 64-bit temporaries out of the peak RSS.
PIECE_LENGTH = 1 << 16

# Parameters that PyTorch stacks, and the catniff parameters that each holds, in order.
STACKED = {
    "qkv.weight": ["query.weight", "key.weight", "value.weight"],
    "qkv.bias": ["query.bias", "key.bias", "value.bias"],
    "weight_ih": ["weightII", "weightIF", "weightIG", "weightIO"],
    "weight_hh": ["weightHI", "weightHF", "weightHG", "weightHO"],
    "bias_ih": ["biasII", "biasIF", "biasIG", "biasIO"],
    "bias_hh": ["biasHI", "biasHF", "biasHG", "biasHO"],
}


def _fill(out, name, low, high):
    seed = 0
    for byte in name.encode():
        seed = (seed * 65599 + byte) & LOW_32_BITS
    for number, piece in enumerate(out.view(-1).split(PIECE_LENGTH)):
        index = torch.arange(len(piece)) + number * PIECE_LENGTH
        bits = (seed + index * 0x3C6EF35F) & LOW_32_BITS
        bits = ((bits ^ (bits >> 16)) * 0x45D9F3B) & LOW_32_BITS
        bits = ((bits ^ (bits >> 16)) * 0x45D9F3B) & LOW_32_BITS
        piece.copy_(low + (high - low) * ((bits >> 8).double() / 2**24))
    return out


def seeded_uniform(name, shape, low=-1, high=1):
    return _fill(torch.empty(shape, dtype=torch.float32), name, low, high)


def seeded_integers(name, shape, limit):
    return _fill(torch.empty(shape, dtype=torch.int64), name, 0, limit)


def _seeded_parameter(name, shape):
    if len(shape) > 1:
        bound = 1 / math.sqrt(math.prod(shape[1:]))
        return seeded_uniform(name, shape, -bound, bound)
    # A vector called "weight" is a norm's gain; the others are biases.
    centre = 1 if name.endswith("weight") else 0
    return seeded_uniform(name, shape, centre - VECTOR_BOUND, centre + VECTOR_BOUND)


def _catniff_names(name):
    for suffix, parts in STACKED.items():
        if name.endswith(suffix):
            return [name[: -len(suffix)] + part for part in parts]
    name = re.sub(r"_[ih]h_l", lambda match: match[0].replace("_", "").upper(), name)
    return [re.sub(r"_(\w)", lambda match: match[1].upper(), name)]


@torch.no_grad()
def seed_weights(model):
    """Overwrites each parameter with the values that its catniff counterpart gets."""
    for name, parameter in model.named_parameters():
        names = _catniff_names(name)
        for part_name, part in zip(names, parameter.chunk(len(names))):
            part.copy_(_seeded_parameter(part_name, part.shape))
