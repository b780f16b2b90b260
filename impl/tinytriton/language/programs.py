"""A program's place in the grid, hints to the compiler, and debugging."""

from __future__ import annotations

from typing import Any

from tinytriton.ir.core import Value, constant_of
from tinytriton.language import dtypes
from tinytriton.language.checks import as_flag, as_int, as_tuple, describe, known
from tinytriton.language.conversion import bitcast, operand, returned, to_tensor
from tinytriton.language.math import minimum
from tinytriton.language.memory import as_mask
from tinytriton.language.operators import truth
from tinytriton.language.tiles import emit, emit_effect, emit_like, tensor
from tinytriton.language.tracing import current, error


def _on_grid(name: str, axis: Any) -> tensor:
    if (axis := as_int(axis, f"the axis of tl.{name}")) not in (0, 1, 2):
        message = f"the axis of tl.{name} is 0, 1 or 2, not {describe(axis)}"
        raise error("value", message, "launch.program-id")
    return emit(name, (), dtypes.int32, (), axis=axis)


def program_id(axis: Any) -> Any:
    return _on_grid("program_id", axis)


def num_programs(axis: Any) -> Any:
    return _on_grid("num_programs", axis)


def cdiv(x: Any, div: Any) -> Any:
    """`(x + div - 1) // div`."""
    x, div = operand(x), operand(div)
    if not isinstance(div, tensor) and not isinstance(x, tensor) and not div:
        raise error("value", "tl.cdiv divides by zero", "int.cdiv")
    return returned((x + div - 1 if isinstance(div, tensor) else x + (div - 1)) // div)


def swizzle2d(i: Any, j: Any, size_i: Any, size_j: Any, size_g: Any) -> Any:
    """Renumbers a row-major grid so that groups of `size_g` rows are walked column by column."""
    index = to_tensor(i) * size_j + j
    group = to_tensor(size_g) * size_j
    top = index // group * size_g
    height, within = minimum(size_i - top, size_g), index % group
    return top + within % height, within // height


def _hint(kind: str, input: Any, values: Any) -> Any:
    x = operand(input)
    claims = tuple(as_int(value, f"the value of tl.{kind}") for value in as_tuple(values))
    if not isinstance(x, tensor) or constant_of(x.handle) is not None:
        return x
    if len(claims) != max(1, len(x.shape)):
        message = f"tl.{kind} needs one value for each axis of {x}, but got {describe(claims)}"
        raise error("shape", message, "hint.values")
    if min(claims) < 1:
        raise error("value", f"tl.{kind} needs positive values", "hint.values")
    if current().branchless:  # both arms of an `if` run, and the claim may hold in only one
        return x
    untried = {"untried": True} if _is_argument(x.handle) else {}
    return emit_like("hint", x, kind=kind, values=claims, **untried)


def _is_argument(value: Value) -> bool:
    """Of the function, or a loop's index. Triton drops a hint on one, so it may be false."""
    given = current().arguments
    while value not in given and value.op is not None and value.op.name == "hint":
        value = value.op.operands[0]
    return value in given or (value.op is None and not value.type.shape)


def multiple_of(input: Any, values: Any) -> Any:
    """Promises that each run of consecutive values starts at a multiple of `values`."""
    return _hint("multiple_of", input, values)


def max_contiguous(input: Any, values: Any) -> Any:
    """Promises that aligned groups of `values` elements count up by one."""
    return _hint("max_contiguous", input, values)


def max_constancy(input: Any, values: Any) -> Any:
    """Promises that aligned groups of `values` elements are equal."""
    return _hint("max_constancy", input, values)


def assume(cond: Any) -> None:
    """Promises that `cond` holds."""
    emit_effect("assume", truth(cond))


def debug_barrier() -> None:
    """Orders all of the program's earlier memory accesses before its later ones."""
    emit_effect("barrier")


def static_assert(cond: Any, msg: Any = "") -> None:
    if not known(cond, "the condition of tl.static_assert"):
        message = f"tl.static_assert failed: {msg}" if msg else "tl.static_assert failed"
        raise error("assert", message, "assert.static")


def device_assert(cond: Any, msg: Any = "", mask: Any = None) -> None:
    """With `debug=True`, stops the kernel where `cond` is false and `mask` true."""
    if current().options.debug:
        holds = truth(cond)
        if mask is not None:
            holds = holds | ~to_tensor(as_mask(mask, "assert.device"))
        emit_effect("assert", holds, message=str(msg))


def expect_zero(x: Any, mask: Any) -> Any:
    """`x`. With `debug=True`, asserts that it is 0 wherever `mask` holds."""
    x, test = operand(x), as_mask(mask, "assert.zero")
    if current().options.debug:
        device_assert(x == 0, "tl.expect_zero got a value that is not 0", test)
    return x


def static_print(
    *values: Any, sep: Any = " ", end: Any = "\n", file: Any = None, flush: Any = False
) -> None:
    """Prints at compile time; a tensor shows as its type."""
    print(*values, sep=str(sep), end=str(end), flush=as_flag(flush, "flush"))


def device_print(prefix: Any, *args: Any, hex: Any = False) -> None:
    """Prints at run time. Python's `print` means this in a kernel."""
    if not isinstance(prefix, str):
        message = f"printing starts with a string, but got {describe(prefix)}"
        raise error("type", message, "print.device", 'write print("x", x)')
    values = [to_tensor(each) for each in args]
    values = [bitcast(each, dtypes.uint64) if each.dtype.is_ptr() else each for each in values]
    emit_effect("print", *values, prefix=prefix, hex=as_flag(hex, "hex"))
