"""Makes tiles and rearranges them."""

from __future__ import annotations

import math
from typing import Any

from tinytriton.ir.types import Type
from tinytriton.language import dtypes
from tinytriton.language.checks import (
    as_axis,
    as_dtype,
    as_int,
    as_shape,
    as_tensor,
    as_tuple,
    describe,
    is_power_of_two,
    spread,
    within_limit,
)
from tinytriton.language.conversion import (
    common_shape,
    constant,
    convert,
    dtype_of,
    fits,
    operand,
    stretch,
    to_tensor,
    with_shape,
)
from tinytriton.language.tiles import emit, tensor
from tinytriton.language.tracing import current, error


def arange(start: Any, end: Any) -> Any:
    """The int32 tile start, start + 1, ..., end - 1."""
    start, end = as_int(start, "the start of tl.arange"), as_int(end, "the end of tl.arange")
    call = f"tl.arange({describe(start)}, {describe(end)})"
    if not 0 <= start < end:
        raise error("value", f"{call} needs 0 <= start < end", "arange.values")
    if not is_power_of_two(length := end - start):
        message = f"the length of {call} is {describe(length)}, which is not a power of two"
        hint = f"use {describe(1 << length.bit_length())} elements, and mask off the rest"
        raise error("shape", message, "arange.length", hint)
    shape = within_limit((length,))
    if end > 2**31:
        raise error("value", f"{call} does not fit in int32", "arange.values")
    return emit("arange", (), dtypes.int32, shape, start=start)


def positions(shape: tuple[int, ...], axis: int) -> tensor:
    """Each element's index along `axis`, in a tile that broadcasts to `shape`."""
    thin = tuple(size if each == axis else 1 for each, size in enumerate(shape))
    return with_shape(arange(0, shape[axis]), thin)


def full(shape: Any, value: Any, dtype: Any) -> Any:
    """A tile with `value` in every element."""
    shape, value, type = as_shape(shape), operand(value), as_dtype(dtype, "the tile's dtype")
    if not isinstance(value, tensor):
        dtype_of(value)  # refuses what no type holds
        return constant(value, type, shape)
    if value.numel != 1:
        message = f"tl.full takes one value, but got {value}"
        raise error("shape", message, "shape.full", "use tl.broadcast_to")
    return convert(with_shape(value, ()), type, shape)


def zeros(shape: Any, dtype: Any) -> Any:
    return full(shape, 0, dtype)


def zeros_like(input: Any) -> Any:
    x = as_tensor(input, "the argument of tl.zeros_like")
    return constant(0, x.dtype, x.shape)


def broadcast(input: Any, other: Any) -> Any:
    """Both, in their common shape."""
    a, b = operand(input), operand(other)
    shape = common_shape(a, b)
    return convert(a, dtype_of(a), shape), convert(b, dtype_of(b), shape)


def broadcast_to(input: Any, *shape: Any) -> Any:
    x, target = to_tensor(input), as_shape(spread(shape))
    if len(x.shape) not in (0, len(target)) or not fits(x.shape, target):
        hint = "the ranks must be equal, and only axes of size 1 grow; x[:, None] adds one"
        raise error(
            "shape", f"{x} does not broadcast to {list(target)}", "broadcast.explicit", hint
        )
    return stretch(x, target)


def reshape(input: Any, *shape: Any, can_reorder: Any = False) -> Any:
    """The same elements, in row-major order, in another shape."""
    x, target = to_tensor(input), as_shape(spread(shape))
    if math.prod(target) != x.numel:
        message = f"{x} has {x.numel} elements, but {list(target)} has {math.prod(target)}"
        raise error("shape", message, "shape.reshape")
    return with_shape(x, target)


def view(input: Any, *shape: Any) -> Any:
    return reshape(input, *shape)


def ravel(x: Any, can_reorder: Any = False) -> Any:
    x = to_tensor(x)
    return with_shape(x, (x.numel,))


def item(input: Any) -> Any:
    """The only element of a tile, as a scalar."""
    return reshape(input, ())


def expand_dims(input: Any, axis: Any) -> Any:
    """Adds an axis of size 1 at each position of the result that `axis` names."""
    x, given = to_tensor(input), as_tuple(axis)
    rank = len(x.shape) + len(given)
    axes = {as_axis(each, rank, "the new axis", "shape.expand") for each in given}
    if len(axes) != len(given):
        raise error("shape", f"the axes {describe(given)} repeat", "shape.expand")
    sizes = iter(x.shape)
    return with_shape(x, within_limit(tuple(1 if i in axes else next(sizes) for i in range(rank))))


def unsqueeze(x: Any, dim: Any) -> Any:
    """Adds an axis of size 1, which is axis `dim` of the result."""
    return expand_dims(x, as_int(dim, "dim"))


def squeeze(x: Any, dim: Any) -> Any:
    """Drops an axis of size 1."""
    x = as_tensor(x, "what is squeezed")
    axis = as_axis(dim, len(x.shape), "dim", "shape.squeeze")
    if x.shape[axis] != 1:
        raise error("shape", f"axis {axis} of {x} does not have size 1", "shape.squeeze")
    return with_shape(x, x.shape[:axis] + x.shape[axis + 1 :])


def permute(input: Any, *dims: Any) -> Any:
    """Axis i of the result is axis dims[i] of `input`."""
    x = as_tensor(input, "what is permuted")
    order = tuple(as_int(axis, "an axis") for axis in spread(dims))
    unchanged = tuple(range(len(x.shape)))
    if tuple(sorted(order)) != unchanged:
        message = f"{describe(order)} is not an order of the {len(x.shape)} axes of {x}"
        raise error("shape", message, "shape.permute")
    if order == unchanged:
        return x
    return emit("permute", [x], x.dtype, tuple(x.shape[axis] for axis in order), order=order)


def trans(input: Any, *dims: Any) -> Any:
    """As `permute`; by default it swaps the last two axes."""
    if spread(dims):
        return permute(input, *dims)
    rank = len(as_tensor(input, "what is transposed").shape)
    if rank < 2:
        message = f"a transpose needs two axes, but got {input}"
        raise error("shape", message, "shape.permute", "x[:, None] makes a column of a vector")
    return permute(input, (*range(rank - 2), rank - 1, rank - 2))


def transposed(x: tensor) -> Any:
    """`x.T`."""
    return permute(x, 1, 0)


def join(a: Any, b: Any) -> Any:
    """Stacks two tiles along a new last axis."""
    x, y = broadcast(a, b)
    if x.element != y.element:
        message = f"tl.join needs one dtype, but got {x} and {y}"
        raise error("type", message, "shape.join", "cast one of them with .to(...)")
    return emit("join", (x, y), x.dtype, within_limit((*x.shape, 2)))


def split(a: Any) -> Any:
    """Undoes `join`."""
    x = as_tensor(a, "what is split")
    if x.shape[-1:] != (2,):
        message = f"tl.split needs a last axis of size 2, but got {x}"
        raise error("shape", message, "shape.split", "reshape and permute to bring one there")
    low, high = current().op("split", [x.handle], [Type(x.element, x.shape[:-1])] * 2).results
    return tensor(low, x.dtype), tensor(high, x.dtype)


def interleave(a: Any, b: Any) -> Any:
    """Alternates the elements of two tiles along the last axis."""
    pairs = join(a, b)
    return with_shape(pairs, (*pairs.shape[:-2], math.prod(pairs.shape[-2:])))


def cat(input: Any, other: Any, can_reorder: Any = False, dim: Any = 0) -> Any:
    """The elements of one tile, then those of another, along `dim`."""
    a, b = to_tensor(input), to_tensor(other)
    if not a.shape or a.shape != b.shape:
        message = f"tl.cat takes two tiles of one shape, but got {a} and {b}"
        raise error("shape", message, "shape.cat")
    rank = len(a.shape)
    axis = as_axis(dim, rank, "dim", "shape.cat")
    halves = permute(join(a, b), *range(axis), rank, *range(axis, rank))
    return with_shape(halves, (*a.shape[:axis], 2 * a.shape[axis], *a.shape[axis + 1 :]))
