"""Writes the safetensors, NumPy and PyTorch files that test/io reads and compares its own with.

Usage: python scripts/record-files.py
"""

import argparse
import collections
import json
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from numpy.lib.format import write_array
from safetensors.torch import save_file

FOLDER = Path(__file__).parent.parent / "test" / "fixtures" / "files"
DTYPES = ["float64", "float32", "float16", "int32", "int16", "int8", "uint32", "uint16", "uint8"]
FLOAT8 = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"]


def extremes(dtype):
    """Six values in two rows. test/io/support.js has the same."""
    if dtype.startswith("float"):
        return np.array([[0.1, -0.0, 65504], [np.inf, -np.inf, 2.0**-24]], dtype)
    limits = np.iinfo(dtype)
    return np.array([[0, 1, 2], [100, limits.min, limits.max]], dtype)


def save_safetensors():
    tensors = {dtype: torch.from_numpy(extremes(dtype)) for dtype in DTYPES}
    tensors["scalar"] = torch.tensor(2.5)
    tensors["empty"] = torch.zeros(0, 3)
    tensors['名前 "quoted"\n'] = torch.tensor([1.0])
    save_file(tensors, FOLDER / "dtypes.safetensors", {"format": "pt"})

    foreign = {
        "bf16": torch.tensor([1.5, -0.0, 2.0**127, float("nan"), 2.0**-133], dtype=torch.bfloat16),
        "bool": torch.tensor([[True, False], [False, True]]),
        "i64": torch.tensor([-(2**31), -1, 0, 2**31 - 1]),
        "u64": torch.tensor([0, 2**32 - 1], dtype=torch.uint64),
    }
    save_file(foreign, FOLDER / "foreign.safetensors")


def save_npy():
    cube = np.arange(24).reshape(2, 3, 4)
    arrays = {
        "float16": extremes("float16"),
        "int8": extremes("int8"),
        "scalar": np.array(2.5),
        "vector": np.array([1, 2, 3], "float32"),
        "empty": np.zeros((0, 3), "uint32"),
        "bool": np.array([True, False]),
        "fortran": np.asfortranarray(cube.astype("<f4")),
        "big-endian": cube.astype(">f2"),
        "fortran-big-endian-int64": np.asfortranarray(cube.astype(">i8")),
        "structured": np.zeros(2, [("x", "f4"), ("y", "i2")]),
        "text": np.array(["a", "bc"]),
    }
    for name, array in arrays.items():
        np.save(FOLDER / f"{name}.npy", array)
    for version in (2, 3):
        with open(FOLDER / f"version-{version}.npy", "wb") as file:
            write_array(file, cube.astype(">u4"), (version, 0))


def save_float8():
    """Every byte of each format, and what PyTorch widens it to."""
    tensors = {name: torch.arange(256).byte().view(getattr(torch, name)) for name in FLOAT8}
    widened = {f"{name} widened": tensor.float() for name, tensor in tensors.items()}
    save_file(tensors | widened, FOLDER / "float8.safetensors")


def save_npz():
    arrays = {
        "fortran": np.asfortranarray(np.arange(6).reshape(2, 3)),
        "layer/名前": np.array([0.5, -2], ">f2"),
        "__proto__": np.array(True),
    }
    np.savez(FOLDER / "stored.npz", **arrays)
    np.savez_compressed(FOLDER / "deflated.npz", **arrays)
    # Python then writes every size and position as it would past 4 GB.
    with mock.patch.multiple(zipfile, ZIP64_LIMIT=0, ZIP_FILECOUNT_LIMIT=0):
        np.savez_compressed(FOLDER / "zip64.npz", **arrays)
    np.savez(FOLDER / "objects.npz", x=np.arange(2), notes=np.array([{}]))


def described(value):
    """As test/io/torch.test.js describes what it loads."""
    if isinstance(value, torch.Tensor):
        values = value.detach().double().flatten().tolist()
        return {"shape": list(value.shape), "values": [x if np.isfinite(x) else None for x in values]}
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    return [described(item) for item in value] if isinstance(value, (list, tuple)) else value


def training_run():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    optimizer = torch.optim.AdamW(model[0].parameters())
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 4])
    model(torch.randn(4, 2)).pow(3).sum().backward()
    optimizer.step()
    parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
    states = {name: part.state_dict() for name, part in parts.items()}
    return model, states | {"epoch": 3, "loss": 0.25, "name": "名前", "best": None}


def views():
    cube = torch.arange(24.0).reshape(2, 3, 4)
    noted = torch.ones(2)
    noted.note = "dropped"
    return {
        "cube": cube,
        "tied": cube.detach(),
        "row": cube[1, 1],
        "scalar": cube[1, 2, 3],
        "permuted": cube.permute(2, 0, 1),
        "stepped": cube[:, 1:, ::2],
        "windows": cube.flatten()[3:9].unfold(0, 3, 1),
        "expanded": torch.arange(3).expand(2, 3),
        "halves": cube.bfloat16()[0].t(),
        "empty": cube[:, 3:],
        "nothing": torch.zeros(0, 2, dtype=torch.int32),
        "parameter": torch.nn.Parameter(torch.ones(2)),
        "noted": noted,
    }


def save_torch():
    folder = FOLDER / "torch"
    folder.mkdir(exist_ok=True)
    model, run = training_run()
    dtypes = {dtype: torch.from_numpy(extremes(dtype)) for dtype in DTYPES}
    for name in ["bfloat16", "int64", "uint64", "bool", *FLOAT8]:
        dtypes[name] = torch.tensor([1, 2, 4]).to(getattr(torch, name))
    contents = {"state-dict": model.state_dict(), "run": run, "views": views(), "dtypes": dtypes}
    for name, value in contents.items():
        torch.save(value, folder / f"{name}.pt")
    for name in ("run", "views"):
        torch.save(contents[name], folder / f"{name}-legacy.pt", _use_new_zipfile_serialization=False)
    (folder / "expected.json").write_text(json.dumps(described(contents)) + "\n")

    plain = {
        "numbers": [True, None, -1, 300, 70000, -(2**40), 2**70, float("inf")],
        "__proto__": {"polluted": 1},
        "sets": ({1}, frozenset("a")),
        "bytes": [b"\xff\x00", b"", bytearray(b"a")],
        "pairs": {(1, 2): "tuple", None: "none"},
        "alike": {1: "number", "1": "text"},
        "ordered": collections.OrderedDict(b=1, a=2),
        "torch": [torch.Size([2, 3]), torch.float16, torch.device("cuda", 1)],
    }
    for protocol in (2, 5):
        torch.save(plain, folder / f"plain-{protocol}.pt", pickle_protocol=protocol)

    refused = {
        "module": torch.nn.ReLU(),
        "namespace": {"args": argparse.Namespace(lr=1)},
        "numpy": {"accuracy": np.float64(1)},
        "complex": torch.ones(1, dtype=torch.complex64),
        "sparse": torch.ones(1).to_sparse(),
        "negated": torch.ones(1)._neg_view(),
    }
    for name, value in refused.items():
        torch.save(value, folder / f"{name}.pt")


FOLDER.mkdir(exist_ok=True)
save_safetensors()
save_float8()
save_npy()
save_npz()
save_torch()
