"""The type in which two operands are combined."""

from __future__ import annotations

from functools import reduce

from tinytriton.errors import KernelError
from tinytriton.ir.types import BF16, F16, F32, F64
from tinytriton.language import dtypes
from tinytriton.language.checks import describe
from tinytriton.language.conversion import Operand, dtype_of, holds
from tinytriton.language.dtypes import dtype
from tinytriton.language.readings import Rule
from tinytriton.language.tiles import tensor
from tinytriton.language.tracing import current, error

_KIND_ORDER = {"bool": 0, "int": 1, "uint": 1, "float": 2, "pointer": -1}


def promote(a: dtype, b: dtype, dividing: bool = False) -> dtype:
    """The common type of two runtime operands."""
    x, y = both = a.element, b.element
    if x.kind == "pointer" or y.kind == "pointer":
        hint = "read a pointer's value with tl.load, or cast its address to tl.int64"
        raise error("type", f"{a} and {b} cannot be combined", "pointer.arithmetic", hint)
    if x is y and not dividing:
        return a
    if F64 in both:
        return dtypes.float64
    if F32 in both or (dividing and "float" in (x.kind, y.kind)):
        return dtypes.float32
    if F16 in both:
        return dtypes.float16
    if BF16 in both:
        return dtypes.float32
    if x.kind == "float" or y.kind == "float":
        if x.kind == y.kind:
            return dtypes.float16
        message = f"{a} and {b} have no common type here"
        raise error("type", message, "promote.tiles", "cast 8-bit floats to tl.float16 first")
    if (x.kind == "int") == (y.kind == "int"):
        return a if x.bits > y.bits else b
    if dividing:
        message = f"a division cannot mix signed and unsigned operands: {a} and {b}"
        raise error("type", message, "promote.divide", "cast one of them to the other's type")
    signed, unsigned = (a, b) if x.kind == "int" else (b, a)
    return signed if signed.primitive_bitwidth > unsigned.primitive_bitwidth else unsigned


def promote_weakly(a: Operand, b: Operand, dividing: bool = False) -> dtype:
    """As `promote`, but a constant takes the tensor's type unless it is of a higher kind."""
    if isinstance(a, tensor) == isinstance(b, tensor):
        return promote(dtype_of(a), dtype_of(b), dividing)
    x, number = (a, b) if isinstance(a, tensor) else (b, a)
    type, own = dtype_of(x), dtype_of(number)
    if _KIND_ORDER[own.element.kind] > _KIND_ORDER[type.element.kind]:
        return promote(type, own, dividing)
    if isinstance(number, int) and type.element.kind != "float" and not holds(type, number):
        message = f"the constant {describe(number)} does not fit in {type}"
        raise error("value", message, "promote.constant-range", "cast the tensor to a wider type")
    return promote(type, type, dividing)


def weak_type(*values: Operand) -> dtype:
    """As `promote_weakly`, for any number of operands. A constant that does not fit widens it."""
    type, *others = map(dtype_of, [x for x in values if isinstance(x, tensor)] or values)
    type = reduce(promote, others, type)
    for number in (x for x in values if not isinstance(x, tensor)):
        own = dtype_of(number)
        if _KIND_ORDER[own.element.kind] > _KIND_ORDER[type.element.kind]:
            type = promote(type, own)
        elif isinstance(number, int) and type.is_int() and not holds(type, number):
            type = _widened(type, number)
    return type


def _widened(type: dtype, number: int) -> dtype:
    needed = number, type.get_int_min_value(), type.get_int_max_value()
    for wide in (dtypes.int32, dtypes.int64, dtypes.uint64):
        if all(holds(wide, each) for each in needed):
            return wide
    message = f"no type holds both the constant {describe(number)} and every {type}"
    raise error("value", message, "promote.constant-range", "cast the tensor")


def narrower(type: dtype, *values: Operand) -> dtype | None:
    """What stands for `type` if the kernel is read as Triton 3.9 does, and that is another type."""
    try:
        weak = weak_type(*values)
    except KernelError:  # Triton 3.9 has no type for them, but earlier releases have
        return None
    differs = weak != type and not weak.is_fp8()
    return weak if differs and current().follows(Rule.WEAK_CONSTANTS) else None
