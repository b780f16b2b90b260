"""Assertions, prints and special registers."""

from __future__ import annotations

import math
import sys
import time

import numpy as np

from tinytriton.errors import KernelError
from tinytriton.interpreter.effects import format_tile
from tinytriton.ir.core import Op
from tinytriton.numerics import numpy_dtype
from tinytriton.simulator.global_memory import untagged
from tinytriton.simulator.machine import WarpSet, handles
from tinytriton.simulator.ordering import Array


@handles("assert")
def _assert(warpset: WarpSet, op: Op, condition: Array) -> None:
    if not condition.all():
        message = ": ".join(filter(None, ["assertion failed", op.attrs["message"]]))
        raise KernelError("run", "assert", f"{message} (in {warpset.block.name})", op.location)


@handles("print")
def _print(warpset: WarpSet, op: Op, *operands: Array) -> None:
    registers = max(value.type.size for value in op.operands)
    mask, *columns = (warpset.spread(value, registers) for value in operands)
    indices, *values, x, y, z = (column[mask] for column in columns)
    if not len(indices):
        return
    shape, words = op.attrs["shape"], [f"pid ({x[0]}, {y[0]}, {z[0]})", op.attrs["prefix"].strip()]
    for operand, held in zip(op.operands[2:], values, strict=False):
        tile = np.zeros(math.prod(shape), held.dtype)
        tile[indices] = untagged(held) if operand.type.element.kind == "pointer" else held
        words.append(format_tile(tile.reshape(shape), operand.type, op.attrs["hex"]))
    sys.stdout.write(" ".join(filter(None, words)).replace(" \n", "\n") + "\n")


@handles("special")
def _special(warpset: WarpSet, op: Op) -> Array:
    is_clock = op.attrs["register"] == "globaltimer"
    value = time.monotonic_ns() if is_clock else 0
    warpset.block.launch.memory.changes += is_clock  # waiting for the clock is no deadlock
    return np.array([[value]], numpy_dtype(op.result.type.element))
