"""Elementwise mathematics, also spelled `tl.math`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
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
    shape_of,
    to_tensor,
)
from tinytriton.language.dtypes import dtype
from tinytriton.language.operators import apply, refuse_fp8
from tinytriton.language.promotion import narrower, promote, weak_type
from tinytriton.language.readings import Rule
from tinytriton.language.tiles import emit, emit_like, tensor
from tinytriton.language.tracing import current, error

_WIDE = (dtypes.float32, dtypes.float64)


def _require(type: dtype, allowed: tuple[dtype, ...], function: str) -> dtype:
    if type not in allowed:
        message = f"tl.{function} takes {' or '.join(map(str, allowed))}, but got {type}"
        hint = f"cast first, with .to(tl.{allowed[0].codegen_name()})"
        raise error("type", message, "math.types", hint)
    return type


def _function(name: str, allowed: tuple[dtype, ...] = _WIDE) -> Callable[[Any], Any]:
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


def sigmoid(x: Any) -> Any:
    x = to_tensor(x)
    _require(x.dtype, _WIDE, "sigmoid")
    return 1 / (1 + exp(-x))


def abs(x: Any) -> Any:
    x = to_tensor(x)
    if x.dtype.is_fp8():
        return bitcast(bitcast(x, dtypes.uint8) & 0x7F, x.dtype)
    return x if promote(x.dtype, x.dtype).is_int_unsigned() else emit_like("abs", x)


def div_rn(x: Any, y: Any) -> Any:
    """`x / y`, correctly rounded."""
    a, b = operand(x), operand(y)
    for each in (a, b):
        if isinstance(each, tensor):
            _require(each.dtype, (dtypes.float32,), "div_rn")
    return apply("div", a, b, dtypes.float32)


def fdiv(x: Any, y: Any, ieee_rounding: Any = False, approx: Any = False) -> Any:
    """`x / y` for floats: approximate in fp32, unless `ieee_rounding`."""
    a, b = operand(x), operand(y)
    exact, type = as_flag(ieee_rounding, "ieee_rounding"), promote(dtype_of(a), dtype_of(b), True)
    if as_flag(approx, "approx"):
        if exact:
            message = "tl.fdiv takes approx or ieee_rounding, not both"
            raise error("argument", message, "math.divide")
        return apply("div_approx", a, b, _require(type, (dtypes.float32,), "fdiv with approx"))
    _require(type, _WIDE, "fdiv")
    quotient = apply("div" if exact or type.element is not F32 else "div_approx", a, b, type)
    if not all(dtype_of(each).is_standard_floating() for each in (a, b)):
        return quotient
    own = promote(dtype_of(a), dtype_of(b))
    is_wide = own == type or current().follows(Rule.WEAK_CONSTANTS)
    return quotient if is_wide else convert(quotient, own, quotient.shape)


def umulhi(x: Any, y: Any) -> Any:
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


def fma(x: Any, y: Any, z: Any) -> Any:
    """`x * y + z`, rounded once."""
    values = [operand(each) for each in (x, y, z)]
    type, shape = _float_type("fma", *values), common_shape(*values)
    type = narrower(type, *values) or type
    return emit("fma", [convert(each, type, shape) for each in values], type, shape)


def _is_bf16(x: Operand) -> bool:
    return isinstance(x, tensor) and x.element is BF16


def _without_bf16(x: Operand) -> Operand:
    return convert(x, dtypes.float32, shape_of(x)) if _is_bf16(x) else x


def _ordering(function: Callable[..., tensor], *operands: Any) -> tensor:
    """Applies a function that picks one of its operands, and widens bf16 to do so."""
    values = [operand(each) for each in operands]
    wide = reduce(promote, (dtypes.float32 if _is_bf16(x) else dtype_of(x) for x in values))
    if (type := narrower(wide, *values)) is None:
        return function(*map(_without_bf16, values))
    result = function(*(_without_bf16(convert(x, type, shape_of(x))) for x in values))
    return convert(result, type, result.shape)


def _extreme(name: str, propagate_nan: Any, a: Operand, b: Operand) -> tensor:
    type = promote(dtype_of(a), dtype_of(b))
    as_choice(propagate_nan, tuple(PropagateNan), "propagate_nan", "math.extrema")
    if propagate_nan is PropagateNan.ALL and type.is_floating():
        return apply(name, a, b, type, nan=True)
    return apply(name, a, b, type)


def minimum(x: Any, y: Any, propagate_nan: Any = PropagateNan.NONE) -> Any:
    return _ordering(partial(_extreme, "min", propagate_nan), x, y)


def maximum(x: Any, y: Any, propagate_nan: Any = PropagateNan.NONE) -> Any:
    return _ordering(partial(_extreme, "max", propagate_nan), x, y)


def clamp(x: Any, min: Any, max: Any, propagate_nan: Any = PropagateNan.NONE) -> Any:
    """`x`, raised to `min` and then lowered to `max`."""

    def between(x: Operand, low: Operand, high: Operand) -> tensor:
        x = convert(x, reduce(promote, map(dtype_of, (x, low, high))), shape_of(x))
        return _extreme("min", propagate_nan, _extreme("max", propagate_nan, x, low), high)

    values = [operand(each) for each in (x, min, max)]
    if (type := weak_type(*values)).is_int():
        return between(*(convert(each, type, shape_of(each)) for each in values))
    return _ordering(between, *values)
