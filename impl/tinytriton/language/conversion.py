"""Makes tensors of constants, and gives tensors another type or a larger shape."""

from __future__ import annotations

import math
import struct
from typing import Any

from tinytriton.ir.core import constant_of
from tinytriton.ir.types import F8E4, F32, F64, I1, Element, Scalar
from tinytriton.language import dtypes
from tinytriton.language.checks import as_choice, as_dtype, as_flag, describe, within_limit
from tinytriton.language.constants import constexpr, like
from tinytriton.language.dtypes import dtype
from tinytriton.language.readings import Rule
from tinytriton.language.tiles import Shape, emit, tensor
from tinytriton.language.tracing import current, error

Number = bool | int | float
Operand = tensor | Number

_SMALLEST_NORMAL_F32 = 2.0**-126
_LARGEST_F32 = (2 - 2.0**-23) * 2.0**127


def operand(value: Any) -> Operand:
    """`value`, which must be a tensor or a number."""
    if isinstance(value, (tensor, int, float)):
        return value
    if isinstance(value, constexpr):
        return operand(value.value)
    hint = "test for it first, with `if x is not None:`" if value is None else None
    message = f"expected a tensor or a number, but got {describe(value)}"
    raise error("type", message, "errors.operand", hint)


def dtype_of(value: Operand) -> dtype:
    """A tensor's element type, or a literal's own type."""
    if isinstance(value, tensor):
        found: dtype = value.dtype
        return found
    if isinstance(value, bool):
        return dtypes.int1
    if isinstance(value, float):
        fits = _SMALLEST_NORMAL_F32 <= abs(value) <= _LARGEST_F32
        return dtypes.float32 if fits or not value or not math.isfinite(value) else dtypes.float64
    for candidate in (dtypes.int32, dtypes.uint32, dtypes.int64, dtypes.uint64):
        if holds(candidate, value):
            return candidate
    raise error("value", f"{describe(value)} does not fit in 64 bits", "type.literal")


def shape_of(value: Operand) -> Shape:
    return value.shape if isinstance(value, tensor) else ()


def holds(integer: dtype, value: int) -> bool:
    bits = integer.primitive_bitwidth
    if integer.element.kind == "int":
        return -1 << bits - 1 <= value < 1 << bits - 1
    return 0 <= value < 1 << bits


def _represent(value: Number, element: Element) -> Number:
    """What a cast to `element` makes of a number."""
    assert isinstance(element, Scalar)
    if element is I1:
        return bool(value)
    if element.kind == "float":
        if element is F64 or value in (0, 1) or (element.bits > 8 and not math.isfinite(value)):
            return float(value)
        if element is F32 and abs(value) <= 2**53:
            return float(struct.unpack("f", struct.pack("f", value))[0])
    elif isinstance(value, int):
        half = (element.kind == "int") << element.bits - 1
        return (value + half) % (1 << element.bits) - half

    import numpy as np

    from tinytriton.numerics import casts

    with np.errstate(all="ignore"):
        result = casts.cast(np.array([value]), element)[0]
    return float(result) if element.kind == "float" else int(result)


def constant(value: Number, type: dtype, shape: Shape = ()) -> tensor:
    if type.element.kind == "pointer":
        return emit("bitcast", [constant(value, dtypes.int64, shape)], type, shape)
    return emit("const", (), type, shape, value=_represent(value, type.element))


def to_tensor(x: Any, _semantic: Any = None) -> tensor:
    """A tensor as it is, and a number as a scalar of its own type."""
    value = operand(x)
    return value if isinstance(value, tensor) else constant(value, dtype_of(value))


def as_runtime(value: Any) -> Any:
    """What assignment makes of a value: numbers, in tuples too, become tensors."""
    if isinstance(value, (int, float)):
        return to_tensor(value)
    return like(value, map(as_runtime, value)) if isinstance(value, tuple) else value


def has_numbers(value: Any) -> bool:
    """Whether `as_runtime` would change it."""
    if isinstance(value, tuple):
        return any(map(has_numbers, value))
    return isinstance(value, (int, float))


def returned(value: Any) -> Any:
    """What the caller gets of a value that a function returns."""
    is_kept = has_numbers(value) and current().follows(Rule.RETURNED_CONSTANTS)
    return value if is_kept else as_runtime(value)


def convert(value: Operand, type: dtype, shape: Shape) -> tensor:
    """Casts and then broadcasts. A constant is made in its final type and shape at once."""
    if not isinstance(value, tensor):
        _check_cast(dtype_of(value), type)
        return constant(value, type, shape)
    if value.element is not type.element:
        value = _cast(value, type)
    return value if value.shape == shape else stretch(value, shape)


def _check_cast(source: dtype, target: dtype) -> None:
    old, new = source.element, target.element
    if old.kind == "pointer" or new.kind == "pointer":
        other = new if old.kind == "pointer" else old
        if (other.bits == 64 and other.kind != "float") or new is I1:
            return
        clause, hint = "cast.pointer", "a pointer casts to and from 64-bit integers"
        if old.kind == "pointer":
            hint = "read the value that it points to with tl.load"
    elif (source.is_fp8() and new.kind != "float") or (
        target.is_fp8() and (old.kind != "float" or old is F64)
    ):
        clause, hint = "cast.fp8", "cast to tl.float32 first, and write a constant as 0.0"
    else:
        return
    raise error("type", f"{source} cannot be cast to {target}", clause, hint)


def _cast(x: tensor, type: dtype) -> tensor:
    _check_cast(x.dtype, type)
    if x.element.kind == "pointer" and type.element is I1:
        return emit("cast", [bitcast(x, dtypes.int64)], type, x.shape)
    if "pointer" in (x.element.kind, type.element.kind):
        return bitcast(x, type)
    if (number := constant_of(x.handle)) is not None:
        return constant(number, type, x.shape)
    return emit("cast", [x], type, x.shape)


def bitcast(x: tensor, type: dtype) -> tensor:
    if x.element == type.element:
        return tensor(x.handle, type)
    if x.element.bits != type.element.bits:
        widths = f"{x.dtype} has {x.element.bits} bits and {type} has {type.element.bits}"
        raise error("type", f"a bitcast keeps the width, but {widths}", "cast.bitcast")
    return emit("bitcast", [x], type, x.shape)


_reinterpret = bitcast  # `cast` has a parameter of that name


def cast(
    input: Any,
    dtype: Any,
    fp_downcast_rounding: Any = None,
    bitcast: Any = False,
    _semantic: Any = None,
) -> tensor:
    """Converts each element to `dtype`, or with `bitcast` reads its bits as one."""
    value, target = operand(input), as_dtype(dtype, "the type to cast to")
    if as_flag(bitcast, "bitcast"):
        return _reinterpret(to_tensor(value), target)
    if fp_downcast_rounding is not None and dtype_of(value) != target:
        x = to_tensor(value)
        as_choice(fp_downcast_rounding, ("rtne", "rtz"), "fp_downcast_rounding", "cast.rtz")
        narrows = x.element.kind == target.element.kind == "float"
        narrows = narrows and x.element.bits > target.element.bits
        if not narrows or (fp_downcast_rounding == "rtz" and target.element is F8E4):
            message = f"a cast from {x.dtype} to {target} cannot round by {fp_downcast_rounding!r}"
            raise error("argument", message, "cast.rtz", "leave fp_downcast_rounding out")
        if fp_downcast_rounding == "rtz":
            _check_cast(x.dtype, target)
            return emit("cast", [x], target, x.shape, rounding="rtz")
    return convert(value, target, shape_of(value))


def common_shape(*values: Operand) -> Shape:
    """The shape that the values broadcast to, by NumPy's rule."""
    common: Shape = ()
    for value in values:
        shape = value.shape if isinstance(value, tensor) else ()
        if not common:
            common = shape
        elif shape and shape != common:
            extra = len(shape) - len(common)
            pairs = list(zip((1,) * extra + common, (1,) * -extra + shape, strict=True))
            if any(a != b and a != 1 and b != 1 for a, b in pairs):
                message = f"the shapes {list(common)} and {list(shape)} do not broadcast"
                hint = "sizes must be equal or 1 on each axis; x[:, None] adds an axis of size 1"
                raise error("shape", message, "broadcast.implicit", hint)
            common = within_limit(tuple(map(max, pairs)))
    return common


def fits(shape: Shape, target: Shape) -> bool:
    """Whether `shape` broadcasts to exactly `target`."""
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(size in (1, wanted) for size, wanted in pairs)


def stretch(x: tensor, shape: Shape) -> tensor:
    """Broadcasts to a shape that `x` fits."""
    if x.shape == shape:
        return x
    if (number := constant_of(x.handle)) is not None:
        return emit("const", (), x.dtype, shape, value=number)
    if 0 < len(x.shape) < len(shape):
        x = with_shape(x, (1,) * (len(shape) - len(x.shape)) + x.shape)
    return x if x.shape == shape else emit("broadcast", [x], x.dtype, shape)


def with_shape(x: tensor, shape: Shape) -> tensor:
    """Reshapes to as many elements."""
    if x.shape == shape:
        return x
    if (number := constant_of(x.handle)) is not None:
        return emit("const", (), x.dtype, shape, value=number)
    return emit("reshape" if x.shape else "broadcast", [x], x.dtype, shape)
