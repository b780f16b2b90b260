"""The ops that make tiles, compute on their elements, or rearrange them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tinytriton import numerics
from tinytriton.interpreter.state import Action, Batch, action_for
from tinytriton.interpreter.values import (
    Pointers,
    Tile,
    collapsed,
    constant,
    numbers,
    rearranged,
    spread,
    typed,
)
from tinytriton.ir.core import Op
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.ir.types import I1, Pointer
from tinytriton.numerics.casts import Array


@action_for("const")
def _const(op: Op) -> Action:
    tile = constant(op.attrs["value"], op.result.type)
    return lambda batch: tile


@action_for("arange")
def _arange(op: Op) -> Action:
    tile = (np.arange(op.result.type.size) + op.attrs["start"]).astype(np.int32)[None]
    return lambda batch: tile


@action_for("program_id")
def _program_id(op: Op) -> Action:
    axis = op.attrs["axis"]
    return lambda batch: collapsed(batch.launch.coordinates(batch.programs)[axis].astype(np.int32))


@action_for("num_programs")
def _num_programs(op: Op) -> Action:
    return lambda batch: np.array([batch.launch.grid[op.attrs["axis"]]], np.int32)


@action_for(*ELEMENTWISE)
def _elementwise(op: Op) -> Action:
    if any(isinstance(value.type.element, Pointer) for value in (*op.operands, op.result)):
        return _on_pointers(op)
    if op.name == "and" and op.result.type.element is I1 and len(op.result.type.shape) > 1:
        return _both
    function = numerics.definition(op)
    return lambda batch, *operands: function(*operands)


def _both(batch: Batch, a: Array, b: Array) -> Array:
    """Most masks of rows and columns are all true, and then need not be multiplied out."""
    return b if a.all() else a if b.all() else a & b


def _on_pointers(op: Op) -> Action:
    type = op.result.type
    if op.name == "addptr":
        return lambda batch, pointers, offsets: pointers.moved(offsets)
    if op.name == "select":
        return _select_pointers
    if op.name == "bitcast" and type.element.kind == op.operands[0].type.element.kind:
        return lambda batch, pointers: Pointers.at(pointers.addresses, type, pointers.origin)
    function = numerics.definition(op)
    return lambda batch, *operands: typed(function(*map(numbers, operands)), type)


def _select_pointers(batch: Batch, condition: Array, a: Pointers, b: Pointers) -> Tile:
    return rearranged(lambda x, y: np.asarray(np.where(condition, x, y)), a, b)


@action_for("hint")
def _hint(op: Op) -> Action:
    return lambda batch, tile: tile


@action_for("broadcast", "reshape", "permute", "join")
def _shape(op: Op) -> Action:
    move = movement(op)
    return lambda batch, *tiles: rearranged(move, *tiles)


def movement(op: Op) -> Callable[..., Array]:
    """What a `broadcast`, `reshape`, `permute` or `join` does to arrays."""
    source, shape = op.operands[0].type.shape, op.result.type.shape
    if op.name == "permute":
        order = (0, *(axis + 1 for axis in op.attrs["order"]))
        return lambda array: array.transpose(order)
    if op.name == "join":
        return lambda a, b: np.stack(np.broadcast_arrays(a, b), axis=-1)
    if op.name == "broadcast" and source:
        return lambda array: array
    unit = (1,) * len(shape)
    same_axes = [n for n in source if n > 1] == [n for n in shape if n > 1]

    def reshape(array: Array) -> Array:
        if array.size == len(array):
            return array.reshape(-1, *unit)
        if not same_axes:
            return spread(array, source).reshape(-1, *shape)
        stored = (length for length, n in zip(array.shape[1:], source, strict=True) if n > 1)
        return array.reshape(-1, *(next(stored) if n > 1 else 1 for n in shape))

    return reshape


@action_for("split")
def _split(op: Op) -> Action:
    return lambda batch, tile: [
        rearranged(lambda array: array[..., 0], tile),
        rearranged(lambda array: array[..., -1], tile),
    ]


@action_for("gather")
def _gather(op: Op) -> Action:
    return lambda batch, source, indices: rearranged(lambda a: gathered(op, a, indices), source)


def gathered(op: Op, source: Array, indices: Array) -> Array:
    """An index outside the axis gives an undefined value, and no error."""
    axis, shape = op.attrs["axis"], op.operands[0].type.shape
    return np.take_along_axis(spread(source, shape), indices & (shape[axis] - 1), axis + 1)


@action_for("histogram")
def _histogram(op: Op) -> Action:
    shape, bins = op.operands[0].type.shape, op.result.type.size

    def histogram(batch: Batch, tile: Array) -> Array:
        values = spread(tile, shape)
        places = values + np.arange(len(values))[:, None] * bins
        counts = np.bincount(places[(values >= 0) & (values < bins)], minlength=len(values) * bins)
        return counts.astype(np.int32).reshape(-1, bins)

    return histogram


@action_for("dot")
def _dot(op: Op) -> Action:
    left, right = (operand.type.shape for operand in op.operands[:2])
    precision = op.attrs.get("precision")
    return lambda batch, a, b, acc: numerics.dot(spread(a, left), spread(b, right), acc, precision)


@action_for("asm")
def _asm(op: Op) -> Action:
    shape = next((value.type.shape for value in (*op.results, *op.operands)), ())

    def asm(batch: Batch, *operands: Tile) -> Tile:
        flat = [spread(numbers(x), shape, len(batch)).reshape(len(batch), -1) for x in operands]
        rows = (len(batch), int(np.prod(shape)))
        ids = [axis[:, None] for axis in batch.launch.coordinates(batch.programs)]
        arrays = numerics.evaluate_asm(op, flat, ids, batch.launch.grid)
        results = [
            typed(np.broadcast_to(array, rows).reshape(-1, *shape), value.type)
            for array, value in zip(arrays, op.results, strict=True)
        ]
        return results[0] if len(results) == 1 else results

    return asm
