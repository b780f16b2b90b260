"""Reductions and scans: the two general ones, and the library over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.tile_ops import CONTROL, ELEMENTWISE, SHAPES
from tinytriton.ir.types import BF16, Type
from tinytriton.language import dtypes
from tinytriton.language.checks import as_axis, as_dtype, as_flag, as_tensor, as_tuple, describe
from tinytriton.language.conversion import constant, convert, to_tensor, with_shape
from tinytriton.language.math import exp, fdiv, maximum, minimum
from tinytriton.language.operators import add, mul, where
from tinytriton.language.readings import Rule
from tinytriton.language.shapes import positions
from tinytriton.language.tiles import emit_effect, tensor
from tinytriton.language.tracing import current, error


def _is_pure(op: Op) -> bool:
    return op.name in ELEMENTWISE or op.name == "const" or bool(op.attrs.get("pure"))


def _drop_unused(block: Block) -> None:
    """Libraries make a tile of a scalar only to ask for its dtype."""
    used: set[Value] = set()
    kept = []
    for op in reversed(block.ops):
        if used.isdisjoint(op.results) and (_is_pure(op) or op.name in SHAPES):
            continue
        for region in op.regions:
            _drop_unused(region)
            used.update(value for inner in region.walk() for value in inner.operands)
        used.update(op.operands)
        kept.append(op)
    block.ops = kept[::-1]


def trace_elements(
    function: Any, types: Sequence[dtypes.dtype], clause: str, branchless: bool = False
) -> tuple[Block, list[tensor]]:
    """Compiles a function of scalars to a block, and gives what it returns."""
    trace, block = current(), Block(Type(type.element) for type in types)
    outer = trace.branchless, trace.on_statement
    trace.branchless, trace.on_statement = branchless, None
    with trace.nested(block):
        returned = trace.call(function, *map(tensor, block.args, types))
        results = [to_tensor(each) for each in as_tuple(() if returned is None else returned)]
        trace.op("yield", [result.handle for result in results])
    trace.branchless, trace.on_statement = outer
    _drop_unused(block)
    for op in block.walk():
        is_control = op.name == "yield" or (op.name in CONTROL and not branchless)
        if not (_is_pure(op) or is_control or op.name == "assert") or any(
            result.type.shape for result in op.results
        ):
            trace.location = op.location
            message = f"{describe(function)} may only compute with scalars, but uses `{op.name}`"
            raise error("unsupported", message, clause, "do that outside the function")
    return block, results


def _combine(name: str, tiles: list[tensor], function: Any, **attrs: Any) -> list[tensor]:
    clause, shape, axis = f"{name}.custom", tiles[0].shape, attrs["axis"]
    types = [tile.dtype for tile in tiles]
    region, results = trace_elements(function, types * 2, clause, branchless=True)
    if [result.dtype for result in results] != types:
        wanted, got = (", ".join(map(str, each)) for each in (types, results))
        message = f"{describe(function)} must return {wanted}, but returns {got or 'nothing'}"
        raise error("type", message, clause, "cast its result, or the tile beforehand")
    if asserts := _carry_failures(region):
        tiles, types = [*tiles, constant(0, dtypes.int32, shape)], [*types, dtypes.int32]
    kept = shape if name == "scan" else shape[:axis] + shape[axis + 1 :]
    outputs = [Type(tile.element, kept) for tile in tiles]
    op = current().op(name, [tile.handle for tile in tiles], outputs, [region], **attrs)
    results = list(map(tensor, op.results, types))
    for number, check in enumerate(asserts, 1):
        emit_effect("assert", results[-1] != number, **check.attrs)
        current().block.ops[-1].location = check.location
    return results[:-1] if asserts else results


def _carry_failures(region: Block) -> list[Op]:
    """Takes the assertions out of a combine function, which has to be pure.

    It then combines one more value: the highest number of an assertion that has failed, or 0.
    """
    asserts = [op for op in region.ops if op.name == "assert"]
    if asserts:
        left, right = (Value(Type(dtypes.int32.element)) for _ in range(2))
        region.args.insert(len(region.args) // 2, left)
        region.args.append(right)
        *region.ops, end = (op for op in region.ops if op.name != "assert")
        with current().nested(region):
            failed = maximum(tensor(left, dtypes.int32), tensor(right, dtypes.int32))
            for number, check in enumerate(asserts, 1):
                holds = tensor(check.operands[0], dtypes.int1)
                failed = where(holds, failed, maximum(failed, number))
        end.operands.append(failed.handle)
        region.ops.append(end)
    return asserts


def _tiles(input: Any, clause: str) -> list[tensor]:
    tiles = [as_tensor(each, "what is combined") for each in as_tuple(input)]
    if len({tile.shape for tile in tiles}) != 1:
        message = f"tiles combined together need one shape, but got {describe(input)}"
        raise error("shape", message, clause)
    return tiles


def reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False) -> Any:
    """Combines a tile, or a tuple of tiles, along `axis`; None means every axis."""
    tiles = _tiles(input, "reduce.custom")
    shape = tiles[0].shape
    if axis is None:
        tiles, axis, kept = (
            [with_shape(tile, (tile.numel,)) for tile in tiles],
            0,
            (1,) * len(shape),
        )
    else:
        axis = as_axis(axis, len(shape), "the axis", "reduce.axis")
        kept = (*shape[:axis], 1, *shape[axis + 1 :])
    results = _combine("reduce", tiles, combine_fn, axis=axis)
    if as_flag(keep_dims, "keep_dims"):
        results = [with_shape(result, kept) for result in results]
    return tuple(results) if isinstance(input, tuple) else results[0]


def associative_scan(input: Any, axis: Any, combine_fn: Any, reverse: Any = False) -> Any:
    """The inclusive running combination of a tile, or of a tuple of tiles, along `axis`."""
    tiles = _tiles(input, "scan.custom")
    axis = as_axis(axis, len(tiles[0].shape), "the axis", "scan.axis")
    results = _combine("scan", tiles, combine_fn, axis=axis, reverse=as_flag(reverse, "reverse"))
    return tuple(results) if isinstance(input, tuple) else results[0]


def _sum_combine(a: tensor, b: tensor) -> Any:
    return add(a, b, sanitize_overflow=False)


def _prod_combine(a: tensor, b: tensor) -> Any:
    return mul(a, b, sanitize_overflow=False)


def _xor_combine(a: tensor, b: tensor) -> tensor:
    return a ^ b


def _or_combine(x: tensor, y: tensor) -> tensor:
    return x | y


def _as(x: tensor, type: dtypes.dtype) -> tensor:
    return convert(x, type, x.shape)


def _summand(x: tensor, dtype: Any) -> tensor:
    if dtype is not None:
        return _as(x, as_dtype(dtype, "the dtype of a sum"))
    if x.dtype.is_int() and x.element.bits < 32:
        return _as(x, dtypes.get_int_dtype(32, x.dtype.is_int_signed()))
    return x


def sum(input: Any, axis: Any = None, keep_dims: Any = False, dtype: Any = None) -> Any:
    """Narrow integers widen to 32 bits. Narrow floats add in fp32, and keep their type."""
    x = _summand(to_tensor(input), dtype)
    narrow = x.element.kind == "float" and x.element.bits == 16
    total = reduce(_as(x, dtypes.float32) if narrow else x, axis, _sum_combine, keep_dims)
    return _as(total, x.dtype)


def widened(x: tensor) -> tensor:
    if x.element.bits >= 32:
        return x
    return _as(x, dtypes.float32 if x.element.kind == "float" else dtypes.int32)


def _extreme(
    choose: Callable[..., tensor], input: Any, axis: Any, with_index: Any, keep_dims: Any
) -> Any:
    x = widened(original := to_tensor(input))
    if not as_flag(with_index, "return_indices"):
        return reduce(x, axis, choose, keep_dims)
    if axis is None:
        message = "the index of an extreme needs an axis"
        raise error("argument", message, "reduce.index", "pass axis=0, after tl.ravel if need be")
    axis = as_axis(axis, len(x.shape), "the axis", "reduce.axis")
    best, size = reduce(x, axis, choose, keep_dims=True), x.shape[axis]
    # Two plain reductions give the same index in any order. Nothing matches if all are NaN.
    first = reduce(where(x == best, positions(x.shape, axis), size), axis, minimum, keep_dims)
    best = with_shape(best, first.shape)
    if original.element is not BF16 or _keeps_bf16(original):
        best = _as(best, original.dtype)
    return best, first & (size - 1)


def max(
    input: Any,
    axis: Any = None,
    return_indices: Any = False,
    return_indices_tie_break_left: Any = True,
    keep_dims: Any = False,
) -> Any:
    """Skips NaN. Narrow types widen to fp32 or int32."""
    return _extreme(maximum, input, axis, return_indices, keep_dims)


def min(
    input: Any,
    axis: Any = None,
    return_indices: Any = False,
    return_indices_tie_break_left: Any = True,
    keep_dims: Any = False,
) -> Any:
    """Skips NaN. Narrow types widen to fp32 or int32."""
    return _extreme(minimum, input, axis, return_indices, keep_dims)


def argmax(input: Any, axis: Any, tie_break_left: Any = True, keep_dims: Any = False) -> Any:
    """The lowest index of the maximum."""
    return _extreme(maximum, input, axis, True, keep_dims)[1]


def argmin(input: Any, axis: Any, tie_break_left: Any = True, keep_dims: Any = False) -> Any:
    """The lowest index of the minimum."""
    return _extreme(minimum, input, axis, True, keep_dims)[1]


def xor_sum(input: Any, axis: Any = None, keep_dims: Any = False) -> Any:
    return reduce(input, axis, _xor_combine, keep_dims)


def reduce_or(input: Any, axis: Any, keep_dims: Any = False) -> Any:
    return reduce(input, axis, _or_combine, keep_dims)


def _keeps_bf16(x: tensor) -> bool:
    return x.element is BF16 and current().follows(Rule.WEAK_CONSTANTS)


def _running(x: tensor, axis: Any, combine: Any, reverse: Any, dtype: Any, widens: bool) -> Any:
    wide = _as(x, dtypes.float32) if x.element is BF16 else x
    result = associative_scan(_summand(wide, dtype) if widens else wide, axis, combine, reverse)
    return _as(result, x.dtype) if dtype is None and _keeps_bf16(x) else result


def cumsum(input: Any, axis: Any = 0, reverse: Any = False, dtype: Any = None) -> Any:
    return _running(to_tensor(input), axis, _sum_combine, reverse, dtype, widens=True)


def cumprod(input: Any, axis: Any = 0, reverse: Any = False, dtype: Any = None) -> Any:
    x = to_tensor(input)
    is_narrow = x.dtype.is_int() and x.element.bits < 32
    widens = dtype is not None or (is_narrow and current().follows(Rule.WEAK_CONSTANTS))
    return _running(x, axis, _prod_combine, reverse, dtype, widens)


def softmax(x: Any, dim: Any = None, keep_dims: Any = False, ieee_rounding: Any = False) -> Any:
    """Along `dim`, by default the first axis."""
    axis = 0 if dim is None else dim
    weights = exp(x - max(x, axis, keep_dims=True))
    return fdiv(weights, sum(weights, axis, keep_dims=True), ieee_rounding)
