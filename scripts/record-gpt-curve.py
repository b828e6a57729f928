"""Records PyTorch's loss curve for test/examples/gpt.test.js. Run it with a Python that has PyTorch.

The fixture holds only settings and losses: each side derives the weights and batches from names.
"""

import json
import sys
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "bench" / "pytorch"))

from models.gpt import Gpt
from seeded import seed_weights, seeded_integers

FIXTURE = ROOT / "test" / "fixtures" / "gpt-curve.json"
MODEL = {"vocabSize": 23, "context": 13, "width": 36, "heads": 3, "layers": 2}
OPTIMIZER = {"lr": 0.003, "betas": [0.9, 0.99], "weightDecay": 0.1}
BATCH_SIZE = 5
# Few enough to memorize, so that the loss falls steeply and a wrong gradient shows.
BATCHES = 2
STEPS = 20


def record_losses():
    # The weights start as float32 values, but float64 keeps PyTorch's rounding out of the curve.
    model = Gpt(MODEL).double()
    seed_weights(model)
    optimizer = torch.optim.AdamW(
        model.parameters(),
        lr=OPTIMIZER["lr"],
        betas=tuple(OPTIMIZER["betas"]),
        weight_decay=OPTIMIZER["weightDecay"],
    )
    shape = [BATCH_SIZE, MODEL["context"]]
    losses = []
    for step in range(STEPS):
        tokens, targets = (
            seeded_integers(f"{name}.{step % BATCHES}", shape, MODEL["vocabSize"])
            for name in ("tokens", "targets")
        )
        loss = model.loss(tokens, targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(round(loss.item(), 8))
    return losses


def main():
    fixture = {
        "recordedWith": f"PyTorch {torch.__version__}",
        "model": MODEL,
        "optimizer": OPTIMIZER,
        "batchSize": BATCH_SIZE,
        "batches": BATCHES,
        "losses": record_losses(),
    }
    FIXTURE.write_text(json.dumps(fixture, indent=2) + "\n")
    print(f"Wrote {STEPS} losses to {FIXTURE.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
