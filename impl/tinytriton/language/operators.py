"""Python's operators on tensors, and `where`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from tinytriton.ir.types import F64, I1
from tinytriton.language import dtypes
from tinytriton.language.checks import as_flag, describe
from tinytriton.language.conversion import (
    Operand,
    bitcast,
    common_shape,
    constant,
    convert,
    dtype_of,
    holds,
    operand,
    shape_of,
    stretch,
    to_tensor,
)
from tinytriton.language.dtypes import dtype
from tinytriton.language.promotion import narrower, promote, promote_weakly
from tinytriton.language.tiles import emit, emit_effect, emit_like, tensor
from tinytriton.language.tracing import current, error

_ON_BOOLS = {"add": "or", "sub": "xor", "mul": "and", "min": "and", "max": "or"}
_BITWISE = ("and", "or", "xor")


def apply(name: str, a: Operand, b: Operand, type: dtype, **attrs: Any) -> tensor:
    """An elementwise op on two operands, both converted to `type`."""
    element, shape = type.element, common_shape(a, b)
    if element is I1 and name not in _BITWISE:
        if name not in _ON_BOOLS:
            return convert(apply(name, a, b, dtypes.uint8), type, shape)
        name, attrs = _ON_BOOLS[name], {}
    refuse_fp8(type)
    return emit(name, (convert(a, type, shape), convert(b, type, shape)), type, shape, **attrs)


def refuse_fp8(type: dtype) -> None:
    if type.primitive_bitwidth == 8 and type.is_fp8():
        message = f"there is no arithmetic or comparison within {type}"
        raise error("type", message, "float.fp8", "cast to tl.float16 or tl.float32 first")


def _is_pointer(value: Operand) -> bool:
    return isinstance(value, tensor) and value.element.kind == "pointer"


def _move(pointer: Any, offset: Operand, backward: bool = False) -> tensor:
    source = dtype_of(offset)
    if source.element.kind in ("float", "pointer"):
        hint = "divide with // and not /, or cast the offset with .to(tl.int32)"
        if source.is_ptr():
            hint = "read a pointer's value with tl.load, or cast its address to tl.int64"
        message = f"a pointer moves by an integer, but the offset is {describe(offset)}"
        raise error("type", message, "pointer.arithmetic", hint)
    bits = source.primitive_bitwidth + source.is_int_unsigned()
    type, shape = dtypes.int32 if bits <= 32 else dtypes.int64, common_shape(pointer, offset)
    if backward:
        offset = -convert(offset, type, offset.shape) if isinstance(offset, tensor) else -offset
    steps = convert(offset, type, shape)
    return emit("addptr", (stretch(pointer, shape), steps), pointer.dtype, shape)


def _arithmetic(name: str, a: Operand, b: Operand, sanitize: Any) -> tensor:
    type = promote_weakly(a, b)
    result = apply(name, a, b, type)
    options = current().options
    if options.debug and as_flag(sanitize, "sanitize_overflow") and options.sanitize_overflow:
        bits = type.primitive_bitwidth
        if type.is_int() and 1 < bits < 64:
            narrow = (convert(each, type, shape_of(each)) for each in (a, b))
            exact = apply(name, next(narrow), next(narrow), dtypes.int64)
            emit_effect("assert", exact == result, message=f"{type} overflow in {name}")
    return result


def add(x: Any, y: Any, sanitize_overflow: Any = True) -> Any:
    """`x + y`. With `debug=True`, integer overflow asserts unless `sanitize_overflow` is off."""
    a, b = operand(x), operand(y)
    if _is_pointer(a):
        return _move(a, b)
    return _move(b, a) if _is_pointer(b) else _arithmetic("add", a, b, sanitize_overflow)


def sub(x: Any, y: Any, sanitize_overflow: Any = True) -> Any:
    """`x - y`."""
    a, b = operand(x), operand(y)
    return _move(a, b, True) if _is_pointer(a) else _arithmetic("sub", a, b, sanitize_overflow)


def mul(x: Any, y: Any, sanitize_overflow: Any = True) -> Any:
    """`x * y`."""
    return _arithmetic("mul", operand(x), operand(y), sanitize_overflow)


def _true_divide(x: Any, y: Any) -> tensor:
    a, b = operand(x), operand(y)
    if promote_weakly(a, b, dividing=True).element is F64:
        return apply("div", a, b, dtypes.float64)
    return apply("div_approx", a, b, dtypes.float32)


def _remainder(x: Any, y: Any) -> tensor:
    a, b = operand(x), operand(y)
    return apply("rem", a, b, promote_weakly(a, b, dividing=True))


def _on_integers(name: str, symbol: str, x: Any, y: Any) -> tensor:
    a, b = operand(x), operand(y)
    type = promote_weakly(a, b, dividing=name == "div")
    if type.element.kind == "float":
        hint = "use tl.floor(a / b)"
        if name != "div":
            hint = "put comparisons in brackets, as in (a < b) & (c < d), or bitcast to an integer"
        message = f"{symbol} takes integers, but got {describe(a)} and {describe(b)}"
        raise error("type", message, "int.bitwise", hint)
    if name == "shr" and type.element.kind == "uint" and _is_signed_tensor(a):
        signed = dtypes.get_int_dtype(type.primitive_bitwidth, signed=True)
        return bitcast(apply(name, a, b, signed), type)
    return apply(name, a, b, type)


def _is_signed_tensor(value: Operand) -> bool:
    return isinstance(value, tensor) and value.element.kind == "int"


def _compare(name: str, x: Any, y: Any) -> tensor:
    a, b = operand(x), operand(y)
    type, shape = promote(dtype_of(a), dtype_of(b)), common_shape(a, b)
    if isinstance(a, tensor) and isinstance(b, int) and a.element.kind != "float":
        if holds(a.dtype, b):
            type = a.dtype
        elif b < 0 and a.element.kind != "int":
            return constant(getattr(operator, name)(0, b), dtypes.int1, shape)
    if type.is_floating() and isinstance(a, tensor) != isinstance(b, tensor):
        type = narrower(type, a, b) or type
    if type.element is I1 and name not in ("eq", "ne"):
        type = dtypes.uint8
    refuse_fp8(type)
    return emit(name, (convert(a, type, shape), convert(b, type, shape)), dtypes.int1, shape)


def _negate(x: tensor) -> tensor:
    refuse_fp8(promote(x.dtype, x.dtype))
    if x.element is I1:
        return x
    return sub(0, x) if current().options.debug and x.element.kind == "int" else emit_like("neg", x)


def _invert(x: tensor) -> tensor:
    if not x.dtype.is_int():
        raise error("type", f"~ takes an integer or a bool, but got {x}", "int.bitwise")
    return emit_like("xor", x, constant(-1, x.dtype, x.shape))


def _logical(name: str, x: Any, y: Any) -> tensor:
    a, b = operand(x), operand(y)
    if not dtype_of(a).element is dtype_of(b).element is I1:
        message = f"`{name}` takes bools, but got {describe(a)} and {describe(b)}"
        raise error("type", message, "logic.operators", "compare first, as in x != 0")
    return apply(name, a, b, dtypes.int1)


def logical_and(x: Any, other: Any) -> tensor:
    return _logical("and", x, other)


def logical_or(x: Any, other: Any) -> tensor:
    return _logical("or", x, other)


def where(condition: Any, x: Any, y: Any) -> Any:
    """`x` where `condition` holds, else `y`. Both are evaluated everywhere."""
    test, a, b = operand(condition), operand(x), operand(y)
    same = isinstance(a, tensor) and isinstance(b, tensor) and a.element == b.element
    type, shape = dtype_of(a) if same else promote_weakly(a, b), common_shape(test, a, b)
    if type.is_fp8():
        a, b = (float(each) if isinstance(each, int) else each for each in (a, b))
    operands = convert(test, dtypes.int1, shape), convert(a, type, shape), convert(b, type, shape)
    return emit("select", operands, type, shape)


def truth(value: Any) -> tensor:
    """Whether each element is nonzero."""
    x = to_tensor(value)
    return convert(x, dtypes.int1, x.shape)


def _install(name: str, function: Callable[[Any, Any], tensor], reflects: bool = True) -> None:
    setattr(tensor, f"__{name}__", lambda self, other: function(self, other))
    if reflects:
        setattr(tensor, f"__r{name}__", lambda self, other: function(other, self))


for _name, _function in {"add": add, "sub": sub, "mul": mul}.items():
    _install(_name, _function)
_install("truediv", _true_divide)
_install("mod", _remainder)
for _name, _op, _symbol in (
    *(("floordiv", "div", "//"), ("lshift", "shl", "<<"), ("rshift", "shr", ">>")),
    *(("and", "and", "&"), ("or", "or", "|"), ("xor", "xor", "^")),
):
    _install(_name, partial(_on_integers, _op, _symbol))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _install(_name, partial(_compare, _name), reflects=False)
for _name, _unary in {"neg": _negate, "invert": _invert, "pos": to_tensor}.items():
    setattr(tensor, f"__{_name}__", _unary)
