"""Ops that touch only registers. Elementwise ones come straight from `numerics`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tinytriton.ir.core import Op
from tinytriton.ir.types import Pointer
from tinytriton.numerics import definition, evaluate_asm, numpy_dtype
from tinytriton.simulator.global_memory import untagged
from tinytriton.simulator.machine import WarpSet, handles
from tinytriton.simulator.ordering import Array
from tinytriton.simulator.shared_memory import BASE
from tinytriton.targets import WARP_SIZE

_COMMUTING = ("add", "mul", "min", "max")


def elementwise(op: Op) -> Callable[..., Array]:
    """NumPy keeps the bits of one of two NaNs, which would tell `a + b` from `b + a`."""
    function = definition(op)
    if op.name not in _COMMUTING or op.result.type.element.kind != "float":
        return function

    def with_one_nan(*operands: Array) -> Array:
        result: Array = function(*operands)
        is_nan = np.isnan(result)
        return np.where(is_nan, result.dtype.type(np.nan), result) if is_nan.any() else result

    return with_one_nan


def constant(value: Any, dtype: np.dtype[Any]) -> Array:
    """One number, or a tuple with one per register, in every thread."""
    values = value if isinstance(value, tuple) else (value,)
    if dtype.kind in "iu":
        return np.array([[int(v) % 2**64 for v in values]], np.uint64).astype(dtype)
    return np.array([values], np.float64).astype(dtype)


@handles("const")
def _const(warpset: WarpSet, op: Op) -> Array:
    return constant(op.attrs["value"], numpy_dtype(op.result.type.element))


@handles("thread_id", "warp_id")
def _thread_id(warpset: WarpSet, op: Op) -> Array:
    ids = (warpset.threads - warpset.role.start * WARP_SIZE).astype(np.int32)[:, None]
    return ids if op.name == "thread_id" else ids // WARP_SIZE


@handles("program_id", "num_programs")
def _grid(warpset: WarpSet, op: Op) -> Array:
    source = warpset.block.index if op.name == "program_id" else warpset.block.launch.grid
    return np.array([[source[op.attrs["axis"]]]], np.int32)


@handles("shared_buffer")
def _shared_buffer(warpset: WarpSet, op: Op) -> Array:
    return np.array([[warpset.block.shared.origin + BASE + op.attrs["offset"]]], np.int32)


@handles("pick")
def _pick(warpset: WarpSet, op: Op, *arrays: Array) -> Array:
    if len(arrays) == 1:
        (joined,) = arrays
        return joined if joined.shape[1] == 1 else joined.take(op.attrs["indices"], axis=1)
    sizes = [operand.type.size for operand in op.operands]
    joined = np.empty((max(map(len, arrays)), sum(sizes)), arrays[0].dtype)
    start = 0
    for array, size in zip(arrays, sizes, strict=True):
        joined[:, start : start + size] = array
        start += size
    return joined.take(np.array(op.attrs["indices"]), axis=1)


@handles("bitcast")
def _bitcast(warpset: WarpSet, op: Op, value: Array) -> Array:
    source, target = op.operands[0].type, op.result.type
    if isinstance(source.element, Pointer) and not isinstance(target.element, Pointer):
        value = untagged(value)
    if source.element.bits != target.element.bits:
        registers = target.size * target.element.bits // source.element.bits
        value = np.ascontiguousarray(np.broadcast_to(value, (len(value), registers)))
    return value.view(numpy_dtype(target.element))


@handles("shuffle")
def _shuffle(warpset: WarpSet, op: Op, value: Array, lane: Array) -> Array:
    if len(value) == 1:
        return value
    thread = np.arange(warpset.size)[:, None]
    own, lane = thread % WARP_SIZE, lane % WARP_SIZE  # the hardware reads five bits
    match op.attrs["mode"]:
        case "idx":
            source = lane
        case "xor":
            source = own ^ lane
        case "up":
            source = own - lane
        case _:
            source = own + lane
    source = np.where((source >= 0) & (source < WARP_SIZE), thread - own + source, thread)
    if source.shape[1] == 1:
        return value.take(source[:, 0], axis=0)
    return np.take_along_axis(warpset.spread(value, source.shape[1]), source, axis=0)


@handles("variable", "get")
def _read_cell(warpset: WarpSet, op: Op, value: Array) -> Array:
    return value


@handles("set")
def _set(warpset: WarpSet, op: Op, old: Array, new: Array) -> None:
    warpset.values[op.operands[0]] = new


@handles("asm")
def _asm(warpset: WarpSet, op: Op, *operands: Array) -> list[Array]:
    registers = max(value.type.size for value in (*op.operands, *op.results))
    spread = [warpset.spread(value, registers) for value in operands]
    for position, operand in enumerate(op.operands):
        if isinstance(operand.type.element, Pointer):
            spread[position] = untagged(spread[position])
    results = evaluate_asm(op, spread, warpset.block.index, warpset.block.launch.grid)
    return [np.atleast_2d(result) for result in results]
