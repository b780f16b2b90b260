"""Elementwise mathematics, also spelled `tl.math`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytriton.ir.types import BF16, F32
from tinytriton.language import dtypes
from tinytriton.language.checks import as_choice, as_flag
from tinytriton.language.constants import PropagateNan
from tinytriton.language.conversion import (
    Operand,
    bitcast,
    common_shape,
    convert,
    dtype_of,
    operand,
    to_tensor,
)
from tinytriton.language.dtypes import dtype
from tinytriton.language.operators import apply, refuse_fp8
from tinytriton.language.promotion import promote
from tinytriton.language.tiles import emit, emit_like, tensor
from tinytriton.language.tracing import error

_WIDE = (dtypes.float32, dtypes.float64)


def _require(type: dtype, allowed: tuple[dtype, ...], function: str) -> dtype:
    if type not in allowed:
        message = f"tl.{function} takes {' or '.join(map(str, allowed))}, but got {type}"
        hint = f"cast first, with .to(tl.{allowed[0].codegen_name()})"
        raise error("type", message, "math.types", hint)
    return type


def _function(name: str, allowed: tuple[dtype, ...] = _WIDE) -> Callable[[Any], tensor]:
    def function(x: Any) -> tensor:
        x = to_tensor(x)
        _require(x.dtype, allowed, name)
        return emit_like("math", x, function=name)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{name} of each element."
    return function


exp, exp2, log, log2 = map(_function, ("exp", "exp2", "log", "log2"))
sin, cos, erf, floor, ceil = map(_function, ("sin", "cos", "erf", "floor", "ceil"))
sqrt, rsqrt = map(_function, ("sqrt", "rsqrt"))
sqrt_rn = _function("sqrt_rn", (dtypes.float32,))


def sigmoid(x: Any) -> tensor:
    x = to_tensor(x)
    _require(x.dtype, _WIDE, "sigmoid")
    return 1 / (1 + exp(-x))


def abs(x: Any) -> tensor:
    x = to_tensor(x)
    if x.dtype.is_fp8():
        return bitcast(bitcast(x, dtypes.uint8) & 0x7F, x.dtype)
    return x if promote(x.dtype, x.dtype).is_int_unsigned() else emit_like("abs", x)


def div_rn(x: Any, y: Any) -> tensor:
    """`x / y`, correctly rounded."""
    a, b = operand(x), operand(y)
    for each in (a, b):
        if isinstance(each, tensor):
            _require(each.dtype, (dtypes.float32,), "div_rn")
    return apply("div", a, b, dtypes.float32)


def fdiv(x: Any, y: Any, ieee_rounding: Any = False) -> tensor:
    """`x / y` for floats: approximate in fp32, unless `ieee_rounding`."""
    a, b = operand(x), operand(y)
    for each in (a, b):
        _require(dtype_of(each), (*_WIDE, dtypes.float16, dtypes.bfloat16), "fdiv")
    type = promote(dtype_of(a), dtype_of(b), dividing=True)
    exact = as_flag(ieee_rounding, "ieee_rounding") or type.element is not F32
    quotient = apply("div" if exact else "div_approx", a, b, type)
    return convert(quotient, promote(dtype_of(a), dtype_of(b)), quotient.shape)


def umulhi(x: Any, y: Any) -> tensor:
    """The high half of the product of two integers, read as unsigned."""
    a, b = operand(x), operand(y)
    allowed = (dtypes.uint32, dtypes.int32, dtypes.uint64, dtypes.int64)
    type = promote(*(_require(dtype_of(each), allowed, "umulhi") for each in (a, b)))  # type: ignore[arg-type]
    unsigned = dtypes.get_int_dtype(type.primitive_bitwidth, signed=False)
    return bitcast(apply("mulhi", a, b, unsigned), type)


def _float_type(function: str, *values: Operand) -> dtype:
    type = dtype_of(values[0])
    for value in values[1:]:
        type = promote(type, dtype_of(value))
    refuse_fp8(type)
    return _require(type, (*_WIDE, dtypes.float16, dtypes.bfloat16), function)


def fma(x: Any, y: Any, z: Any) -> tensor:
    """`x * y + z`, rounded once."""
    values = [operand(each) for each in (x, y, z)]
    type, shape = _float_type("fma", *values), common_shape(*values)
    return emit("fma", [convert(each, type, shape) for each in values], type, shape)


def _without_bf16(value: Any) -> Operand:
    x = operand(value)
    widens = isinstance(x, tensor) and x.element is BF16
    return convert(x, dtypes.float32, x.shape) if widens else x  # type: ignore[union-attr]


def _extreme(name: str, x: Any, y: Any, propagate_nan: Any) -> tensor:
    a, b = _without_bf16(x), _without_bf16(y)
    type = promote(dtype_of(a), dtype_of(b))
    as_choice(propagate_nan, tuple(PropagateNan), "propagate_nan", "math.extrema")
    if propagate_nan is PropagateNan.ALL and type.is_floating():
        return apply(name, a, b, type, nan=True)
    return apply(name, a, b, type)


def minimum(x: Any, y: Any, propagate_nan: Any = PropagateNan.NONE) -> tensor:
    return _extreme("min", x, y, propagate_nan)


def maximum(x: Any, y: Any, propagate_nan: Any = PropagateNan.NONE) -> tensor:
    return _extreme("max", x, y, propagate_nan)


def clamp(x: Any, min: Any, max: Any, propagate_nan: Any = PropagateNan.NONE) -> tensor:
    """`x`, raised to `min` and then lowered to `max`."""
    x, low, high = (_without_bf16(each) for each in (x, min, max))
    x = convert(x, _float_type("clamp", x, low, high), common_shape(x))
    return minimum(maximum(x, low, propagate_nan), high, propagate_nan)
