"""Seeded data, round and round, as in ../catniff/batches.js."""

import itertools

from seeded import seeded_integers, seeded_uniform

INPUT_BATCHES = 4
LABEL_BATCHES = 61


def cycle(make, count=INPUT_BATCHES):
    return itertools.cycle([make(index) for index in range(count)])


def input_batches(shape):
    return cycle(lambda index: seeded_uniform(f"input.{index}", shape))


def token_batches(shape, vocab_size):
    return cycle(lambda index: seeded_integers(f"input.{index}", shape, vocab_size))


def label_batches(shape, classes, name="labels"):
    return cycle(lambda index: seeded_integers(f"{name}.{index}", shape, classes), LABEL_BATCHES)


def target_batches(shape):
    return cycle(lambda index: seeded_uniform(f"targets.{index}", shape), LABEL_BATCHES)
