"""Arithmetic and conversions in each rounding mode, as `numerics/rounding.py` defines them."""

from __future__ import annotations

import operator

from tinytriton.ir.types import F32, F64, I64, U32, U64, Element
from tinytriton.native.arithmetic import fused_multiply_add, in_f32
from tinytriton.native.casts import bits_of, cast, is_narrow, widen
from tinytriton.native.maths.library import Function
from tinytriton.native.vectors import Vector

TO_INTEGRAL = {"rn": "rint", "rz": "trunc", "rd": "floor", "ru": "ceil"}  # LLVM's intrinsics
OPERATIONS: dict[str, Function] = {
    **{name: in_f32(getattr(operator, name)) for name in ("add", "sub", "mul")},
    "div": in_f32(operator.truediv),
    "rcp": in_f32(lambda a: 1 / a),
    "sqrt": in_f32(lambda a: a.intrinsic("sqrt")),
    "fma": fused_multiply_add,
}
_LLVM_MODES = {"rz": 0, "rn": 1, "ru": 2, "rd": 3}


def rounded(operation: str, mode: str, *operands: Vector) -> Vector:
    if mode == "rn":
        return OPERATIONS[operation](*operands)
    result = _in_mode(mode, OPERATIONS[operation], *map(widen, operands))
    return converted(result, operands[0].element, mode)


def converted(x: Vector, target: Element, mode: str) -> Vector:
    """Rounding twice in one direction gives what rounding once would."""
    if x.element is target:
        return x
    x = widen(x)
    if target.kind != "float":
        return cast(x.intrinsic(TO_INTEGRAL[mode]) if x.element.kind == "float" else x, target)
    if mode == "rn":
        return cast(x, target)
    if x.element.kind != "float":
        x = x.resize(I64 if x.is_signed else U64)
        high, low = cast(x >> 32, F64) * 2**32, cast(x.resize(U32), F64)  # both exact
        x = _in_mode(mode, operator.add, high, low)
    if x.element is F64 and target is not F64:
        x = _in_mode(mode, lambda wide: cast(wide, F32), x)
    if not is_narrow(target):
        return cast(x, target)
    inner = cast(x, target, "rtz")
    if mode == "rz":
        return inner
    short = x > widen(inner) if mode == "ru" else x < widen(inner)
    outward = short & (x > 0 if mode == "ru" else x < 0)
    return (bits_of(inner) + outward.resize(bits_of(inner).element)).view(target)


def _in_mode(mode: str, operation: Function, *operands: Vector) -> Vector:
    """Switches the processor's rounding for one operation."""
    code = operands[0].code
    code.call("void", "llvm.set.rounding", ("i32", _LLVM_MODES[mode]))
    result = _pinned(operation(*map(_pinned, operands)))
    code.call("void", "llvm.set.rounding", ("i32", _LLVM_MODES["rn"]))
    return result


def _pinned(x: Vector) -> Vector:
    """LLVM neither folds arithmetic nor moves it across a volatile copy."""
    cell = x.code.alloca(x.type)
    x.code.do(f"store volatile {x}, ptr {cell}")
    return Vector(x.code, x.code.value(f"load volatile {x.type}, ptr {cell}"), x.element, x.width)
