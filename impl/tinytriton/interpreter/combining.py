"""Reductions and scans. The user's function combines whole slices at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tinytriton import numerics
from tinytriton.interpreter.memory import UFUNCS
from tinytriton.interpreter.state import Action, Batch, action_for
from tinytriton.interpreter.values import Tile, numbers, spread, typed
from tinytriton.ir.core import Block, Op, Value
from tinytriton.numerics.casts import Array

Combine = Callable[[list[Array], list[Array]], list[Array]]


@action_for("reduce", "scan")
def _combining(op: Op) -> Action:
    axis, shape = op.attrs["axis"] + 1, op.operands[0].type.shape
    ufunc = _plain_ufunc(op.regions[0])

    def run(batch: Batch, *tiles: Tile) -> Tile:
        arrays = [np.moveaxis(spread(numbers(tile), shape), axis, -1) for tile in tiles]
        combine = _combiner(op.regions[0], batch)
        if op.name == "reduce":
            arrays = _reduce(arrays, combine, ufunc)
        else:
            direction = slice(None, None, -1 if op.attrs["reverse"] else 1)
            arrays = _scan([array[..., direction] for array in arrays], combine, ufunc)
            arrays = [np.moveaxis(array[..., direction], -1, axis) for array in arrays]
        results = [typed(a, value.type) for a, value in zip(arrays, op.results, strict=True)]
        return results[0] if len(results) == 1 else results

    return run


def _plain_ufunc(region: Block) -> np.ufunc | None:
    """The NumPy function that the region is, NaN and signed zeros aside."""
    if len(region.ops) != 2 or len(region.args) != 2:
        return None
    op, element = region.ops[0], region.args[0].type.element
    if set(op.operands) != set(region.args) or region.yielded != op.results:
        return None
    return None if element.kind == "float" and element.bits < 32 else UFUNCS.get(op.name)


def _reduce(arrays: list[Array], combine: Combine, ufunc: np.ufunc | None) -> list[Array]:
    if ufunc:
        result = ufunc.reduce(arrays[0], axis=-1, dtype=arrays[0].dtype)
        if result.dtype.kind != "f" or (np.abs(result) > 0).all():
            return [result]
    while arrays[0].shape[-1] > 1:
        arrays = combine([a[..., 0::2] for a in arrays], [a[..., 1::2] for a in arrays])
    return [array[..., 0] for array in arrays]


def _scan(arrays: list[Array], combine: Combine, ufunc: np.ufunc | None) -> list[Array]:
    if ufunc and (ufunc is np.add or arrays[0].dtype.kind != "f"):
        return [ufunc.accumulate(arrays[0], axis=-1, dtype=arrays[0].dtype)]
    distance = 1
    while distance < arrays[0].shape[-1]:
        tails = combine([a[..., :-distance] for a in arrays], [a[..., distance:] for a in arrays])
        arrays = [
            np.concatenate([spread(a[..., :distance], (*a.shape[1:-1], distance), len(t)), t], -1)
            for a, t in zip(arrays, tails, strict=True)
        ]
        distance *= 2
    return arrays


def _combiner(region: Block, batch: Batch) -> Combine:
    def combine(left: list[Array], right: list[Array]) -> list[Array]:
        values: dict[Value, Any] = dict(zip(region.args, left + right, strict=True))
        unit = (1,) * (left[0].ndim - 1)

        def read(value: Value) -> Any:
            if value in values:
                return values[value]
            return numbers(batch.values[value]).reshape(-1, *unit)

        for op in region.ops[:-1]:
            operands = [read(value) for value in op.operands]
            values.update(zip(op.results, _evaluate(op, operands), strict=True))
        return list(np.broadcast_arrays(left[0], *map(read, region.yielded))[1:])

    return combine


def _evaluate(op: Op, operands: list[Array]) -> list[Array]:
    if op.name == "const":
        return [np.full(1, op.attrs["value"], numerics.numpy_dtype(op.result.type.element))]
    if op.name == "asm":
        return numerics.evaluate_asm(op, np.broadcast_arrays(*operands))
    return [numerics.definition(op)(*operands)]
