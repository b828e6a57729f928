"""Turns a model's task into the step that is timed, as ../catniff/step.js does."""

from typing import Callable, Iterator, NamedTuple, Optional

import torch

from seeded import seed_weights


class Task(NamedTuple):
    model: torch.nn.Module
    batches: Iterator[tuple]
    # Gives the loss of a batch, or else an inference's result.
    forward: Callable[..., torch.Tensor]
    # None for inference.
    optimizer_class: Optional[type] = None
    max_grad_norm: Optional[float] = None
    # The layers to store as bfloat16.
    narrowed: tuple = ()


def step_of(task, compiled, mixes_precision=False):
    model, batches, forward, optimizer_class, max_grad_norm, narrowed = task
    seed_weights(model)
    for layer in narrowed:
        layer.bfloat16()
    # Its products take operands of one dtype only.
    if mixes_precision or narrowed:
        forward = torch.autocast(next(model.parameters()).device.type, torch.bfloat16)(forward)
    # oneDNN takes channels-last images as they are, and reorders any others on every call.
    model.to(memory_format=torch.channels_last)
    if optimizer_class is None:
        model.eval()
        if compiled:
            model.compile()  # Not the loop around it, which would be unrolled.
        return torch.inference_mode()(lambda: forward(*next(batches)))

    if compiled:
        forward = torch.compile(forward)
    parameters = list(model.parameters())
    optimizer = optimizer_class(parameters, fused=True)

    def step():
        loss = forward(*next(batches))
        loss.backward()
        if max_grad_norm:
            torch.nn.utils.clip_grad_norm_(parameters, max_grad_norm)
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step
