"""Records PyTorch's linear algebra. A vector's sign is free, so vectors are squared or multiplied.

Usage: python scripts/record-linalg.py
"""

import json

import torch
from recording import leaf, normal, record, write_fixture
from torch import linalg


def case(code, function, orders=2, **inputs):
    """Libraries differ in their last digits, and a second derivative magnifies that."""
    return {**record(code, function, orders, **inputs), "tol": 1e-8}


def systems():
    for a, b in [([3, 3], [3]), ([2, 2, 2], [2, 2]), ([2, 2], [2, 2, 1]), ([0, 0], [0, 2])]:
        yield case("linalg.solve(a, b)", linalg.solve, a=normal(*a, scale=3), b=normal(*b))
    from_right = lambda a, b: linalg.solve(a, b, left=False)
    yield case("linalg.solve(a, b, false)", from_right, a=normal(2, 2, scale=3), b=normal(1, 2))
    for upper, left, unitriangular in [(True, True, False), (False, False, True)]:
        options = {"upper": upper, "left": left, "unitriangular": unitriangular}
        yield case(
            f"linalg.solveTriangular(a, b, {json.dumps(options)})",
            lambda a, b: linalg.solve_triangular(a, b, **options),
            a=normal(2, 2, scale=3),
            b=normal(2, 2),
        )
    for shape in [[3, 3], [3, 2, 2], [0, 0]]:
        yield case("linalg.inv(a)", linalg.inv, a=normal(*shape, scale=3))
        yield case("linalg.slogdet(a)", linalg.slogdet, 1, a=normal(*shape, scale=3))
    yield case("linalg.slogdet(a)", linalg.slogdet, a=torch.tensor([[1.0, 2], [2, 4]]))


def least_squares():
    fit = lambda a, b: linalg.lstsq(a, b, driver="gelsd")
    deficient = torch.tensor([[1.0, 2], [2, 4], [3, 6]])
    for a, b in [(normal(4, 2), normal(4, 2)), (normal(2, 3), normal(2)), (deficient, normal(3))]:
        yield case("linalg.lstsq(a, b)", fit, a=a.detach(), b=b.detach())
        yield case("linalg.lstsq(a, b).solution", lambda a, b: fit(a, b)[0], a=a, b=b)
    cut = lambda a, b: linalg.lstsq(a, b, 0.1, driver="gelsd")
    yield case("linalg.lstsq(a, b, 0.1)", cut, a=torch.diag(torch.tensor([1, 0.01])), b=torch.ones(2))


def symmetric():
    a = leaf([[4, 1, -1], [1, 3, 0.5], [-1, 0.5, 6]])
    yield case("linalg.cholesky(a)", linalg.cholesky, a=a)
    yield case("linalg.cholesky(a, true)", lambda a: linalg.cholesky(a, upper=True), a=a)
    squared = lambda a: [it.square() for it in linalg.eigh(a)]
    for it in [a, normal(0, 0)]:
        yield case("linalg.eigh(a).map((it) => it.square())", squared, a=it)


def orthogonal():
    for shape in [[3, 2], [2, 3], [2, 2, 2], [2, 0], [0, 2]]:
        a = normal(*shape)
        yield case("linalg.qr(a)", linalg.qr, a=a)
        yield case('linalg.qr(a, "complete")', lambda a: linalg.qr(a, "complete"), a=a.detach())
        for full, it in [(False, a), (True, a.detach())]:
            squared = lambda a: [part.square() for part in linalg.svd(a, full)]
            if it.numel() > 0 or not full:
                yield case(f"linalg.svd(a, {json.dumps(full)}).map((it) => it.square())", squared, a=it)
    yield case('linalg.qr(a, "r")', lambda a: linalg.qr(a, "r"), a=normal(3, 2).detach())


write_fixture("linalg", [*systems(), *least_squares(), *symmetric(), *orthogonal()])
