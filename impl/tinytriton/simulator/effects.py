"""Assertions, prints and special registers."""

from __future__ import annotations

import time

import numpy as np

from tinytriton.errors import KernelError
from tinytriton.ir.core import Op
from tinytriton.numerics import numpy_dtype
from tinytriton.simulator.machine import Crew, handles
from tinytriton.simulator.ordering import Array


@handles("assert")
def _assert(crew: Crew, op: Op, condition: Array) -> None:
    if not condition.all():
        raise KernelError("run", "assert", op.attrs["message"], op.location)


@handles("print")
def _print(crew: Crew, op: Op, *operands: Array) -> None:
    registers = max(value.type.size for value in op.operands)
    mask, *columns = (crew.spread(value, registers) for value in operands)
    indices, *values, x, y, z = (column[mask] for column in columns)
    for row in np.argsort(indices, kind="stable"):
        index = tuple(map(int, np.unravel_index(indices[row], op.attrs["shape"])))
        print((x[row], y[row], z[row]), index, op.attrs["prefix"], *(v[row] for v in values))


@handles("special")
def _special(crew: Crew, op: Op) -> Array:
    value = time.time_ns() if op.attrs["register"] == "globaltimer" else 0
    return np.array([[value]], numpy_dtype(op.result.type.element))
