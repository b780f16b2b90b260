"""Picks elements of a tile: subscripts, `gather` and `flip`."""

from __future__ import annotations

import math
from typing import Any

from tinytriton.language import dtypes
from tinytriton.language.checks import (
    as_axis,
    as_int,
    as_tensor,
    as_tuple,
    describe,
    is_power_of_two,
    within_limit,
)
from tinytriton.language.conversion import convert, with_shape
from tinytriton.language.shapes import permute, positions, split
from tinytriton.language.tiles import emit, tensor
from tinytriton.language.tracing import error

_WHOLE = slice(None)
_MOST_HALVINGS = 2  # beyond it, one gather is cheaper than moving data between threads each time


def gather(src: Any, index: Any, axis: Any) -> Any:
    """NumPy's `take_along_axis`."""
    x, index = as_tensor(src, "the source of tl.gather"), as_tensor(index, "the index of tl.gather")
    axis = as_axis(axis, len(x.shape), "the axis", "gather.values")
    if not index.dtype.is_int():
        raise error("type", f"tl.gather needs integer indices, not {index}", "gather.values")
    if len(index.shape) != len(x.shape) or _resized(x, axis, index.shape[axis]) != index.shape:
        message = f"{x} and its indices {index} may differ in size only along axis {axis}"
        raise error("shape", message, "gather.values")
    return _take(x, index, axis, index.shape[axis])


def flip(x: Any, dim: Any = None) -> Any:
    """Reverses one axis, by default the last."""
    x = as_tensor(x, "what is flipped")
    axis = as_axis(-1 if dim is None else dim, len(x.shape), "dim", "shape.flip")
    return _take(x, x.shape[axis] - 1 - positions(x.shape, axis), axis, x.shape[axis])


def subscript(x: tensor, key: Any) -> tensor:
    """`x[key]`."""
    keys = as_tuple(key)
    spare = len(x.shape) - sum(each is not None and each is not ... for each in keys)
    gaps = [at for at, each in enumerate(keys) if each is ...]
    if len(gaps) > 1 or (spare < 0 and not all(_is_whole(each) or each is None for each in keys)):
        raise error("shape", f"too many indices for {x}", "shape.index")
    if gaps:
        keys = (*keys[: gaps[0]], *[_WHOLE] * spare, *keys[gaps[0] + 1 :])
    shape, axis = [], 0
    for each in keys:
        if each is None:
            shape.append(1)
        elif axis < len(x.shape):  # as in Triton, a `:` too many is ignored
            if not _is_whole(each):
                x = _pick(x, axis, each)
            if isinstance(each, slice):
                shape.append(x.shape[axis])
            axis += 1
    return with_shape(x, within_limit((*shape, *x.shape[axis:])))


def _is_whole(key: Any) -> bool:
    return isinstance(key, slice) and key.start is key.stop is key.step is None


def _resized(x: tensor, axis: int, size: int) -> tuple[int, ...]:
    return (*x.shape[:axis], size, *x.shape[axis + 1 :])


def _take(x: tensor, index: tensor, axis: int, size: int) -> tensor:
    shape = _resized(x, axis, size)
    return emit("gather", (x, convert(index, dtypes.int32, shape)), x.dtype, shape, axis=axis)


def _pick(x: tensor, axis: int, key: Any) -> tensor:
    """Applies one index or slice, keeping the axis."""
    size = x.shape[axis]
    if isinstance(key, tensor):
        if key.shape or key.element.kind not in ("int", "uint"):
            hint = "use tl.gather for a tile of indices, and tl.where for a mask"
            raise error("type", f"a tile cannot be indexed by {key}", "index.element", hint)
        return _take(x, key & (size - 1), axis, 1)  # a negative index counts from the end
    if not isinstance(key, slice):
        if not -size <= (index := as_int(key, "an index")) < size:
            message = f"the index {describe(index)} is outside axis {axis} of {x}"
            raise error("value", message, "index.element")
        return take_range(x, axis, range(index % size, index % size + 1))
    bounds = [key.start, key.stop, key.step]
    start, stop, step = (b if b is None else as_int(b, "a slice's bound") for b in bounds)
    chosen = range(size)[start:stop:step] if step != 0 else range(0)
    if not is_power_of_two(len(chosen)):
        message = f"the slice takes {len(chosen)} elements of {x}, which is not a power of two"
        raise error("shape", message, "index.slice")
    return take_range(x, axis, chosen)


def take_range(x: tensor, axis: int, chosen: range) -> tensor:
    size, count = x.shape[axis], len(chosen)
    step = chosen.step if count > 1 else 1
    if step != 1 or chosen.start % count or size > count << _MOST_HALVINGS:
        index = positions(_resized(x, axis, count), axis) * step + chosen.start
        return _take(x, index, axis, count)
    while size > count:
        size //= 2
        halves = with_shape(
            x, (math.prod(x.shape[:axis]), 2, size * math.prod(x.shape[axis + 1 :]))
        )
        half = split(permute(halves, 0, 2, 1))[bool(chosen.start & size)]
        x = with_shape(half, _resized(x, axis, size))
    return x


tensor.__getitem__ = subscript  # type: ignore[assignment]
