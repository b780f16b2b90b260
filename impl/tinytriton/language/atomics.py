"""Atomic accesses to global memory. Each update gives the old values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytriton.ir.core import Block
from tinytriton.ir.types import I1
from tinytriton.language import dtypes, memory, reductions
from tinytriton.language.checks import as_choice, describe
from tinytriton.language.conversion import (
    bitcast,
    cast,
    common_shape,
    dtype_of,
    operand,
    shape_of,
    stretch,
)
from tinytriton.language.extra.cuda import globaltimer
from tinytriton.language.memory import as_mask, as_pointer, fitted
from tinytriton.language.operators import where
from tinytriton.language.tiles import emit, tensor
from tinytriton.language.tracing import current, error

_SEMANTICS = (None, "", "acq_rel", "acquire", "release", "relaxed")
_SCOPES = (None, "", "gpu", "cta", "sys")


def _ordering(sem: Any, scope: Any, strongest: str = "acq_rel") -> dict[str, str]:
    allowed = _SEMANTICS if strongest == "acq_rel" else (None, "", strongest, "relaxed")
    return {
        "sem": as_choice(sem, allowed, "sem", "atomic.order") or strongest,
        "scope": as_choice(scope, _SCOPES, "scope", "atomic.order") or "gpu",
    }


def check_type(op: str, type: dtypes.dtype) -> None:
    bits, is_float = type.primitive_bitwidth, type.is_floating()
    narrowest = 16 if op == "cas" or (op == "add" and is_float) else 32
    if bits < narrowest or type.is_ptr() or (is_float and op in ("and", "or", "xor")):
        hint = "use an array of 32- or 64-bit elements" if bits < narrowest else None
        raise error("type", f"tl.atomic_{op} does not work on {type}", "atomic.types", hint)


def _emit(op: str, pointer: tensor, value: tensor, mask: tensor, ordering: Any) -> tensor:
    return emit("atomic", (pointer, value, mask), value.dtype, value.shape, op=op, **ordering)


def _float_extreme(op: str, pointer: tensor, value: tensor, mask: tensor, ordering: Any) -> Any:
    """Positive floats order as signed integers, and negative ones in reverse as unsigned ones."""
    signed, unsigned = (dtypes.get_int_dtype(value.element.bits, sign) for sign in (True, False))
    negative = bitcast(value, signed) < 0

    def apply(op: str, type: dtypes.dtype, lanes: tensor) -> tensor:
        words = bitcast(pointer, dtypes.pointer_type(type))
        return bitcast(_emit(op, words, bitcast(value, type), mask & lanes, ordering), value.dtype)

    old = apply(op, signed, ~negative)
    return where(negative, apply("min" if op == "max" else "max", unsigned, negative), old)


def _operands(pointer: tensor, val: Any, mask: Any) -> tuple[tensor, tensor, tensor]:
    value, test = operand(val), as_mask(mask, "atomic.mask")
    shape = common_shape(pointer, value, test) if pointer.shape else ()
    value = fitted(value, pointer.dtype.element_ty, shape, "the value", "atomic.update")
    test = fitted(test, dtypes.int1, shape, "the mask", "atomic.mask")
    return stretch(pointer, shape), value, test


def update(op: str, pointer: Any, val: Any, mask: Any, sem: Any, scope: Any = None) -> Any:
    """An atomic update, whatever the type."""
    pointer, ordering = as_pointer(pointer, f"tl.atomic_{op}", True), _ordering(sem, scope)
    orders_floats = op in ("min", "max") and pointer.dtype.element_ty.is_floating()
    emitter = _float_extreme if orders_floats else _emit
    return emitter(op, *_operands(pointer, val, mask), ordering)


def _atomic(op: str) -> Callable[..., Any]:
    def function(
        pointer: Any, val: Any, mask: Any = None, sem: Any = None, scope: Any = None
    ) -> Any:
        check_type(op, as_pointer(pointer, f"tl.atomic_{op}", True).dtype.element_ty)
        return update(op, pointer, val, mask, sem, scope)

    function.__name__ = function.__qualname__ = f"atomic_{op}"
    return function


atomic_add, atomic_min, atomic_max, atomic_xchg = map(_atomic, ("add", "min", "max", "xchg"))
atomic_and, atomic_or, atomic_xor = map(_atomic, ("and", "or", "xor"))


def atomic_cas(pointer: Any, cmp: Any, val: Any, sem: Any = None, scope: Any = None) -> Any:
    """Stores `val` where memory holds the bits of `cmp`."""
    pointer = as_pointer(pointer, "tl.atomic_cas", writes=True)
    type, shape = pointer.dtype.element_ty, pointer.shape
    check_type("cas", type)
    values = [fitted(operand(each), type, shape, "the value", "atomic.cas") for each in (cmp, val)]
    return emit("atomic_cas", (pointer, *values), type, shape, **_ordering(sem, scope))


def _to_numbers(pointer: Any, function: str, writes: bool = False) -> tensor:
    checked = as_pointer(pointer, function, writes)
    if checked.dtype.element_ty.is_ptr():
        message = f"{function} does not work on {checked.dtype.element_ty}"
        raise error("type", message, "atomic.access", "keep addresses as tl.int64")
    return checked


def atomic_load(pointer: Any, mask: Any = None, sem: Any = None, scope: Any = None) -> Any:
    """Reads each element indivisibly, and by default acquires."""
    pointer, ordering = _to_numbers(pointer, "tl.atomic_load"), _ordering(sem, scope, "acquire")
    return memory.load(pointer, mask, None, None, None, True, **ordering)


def atomic_store(
    pointer: Any, val: Any, mask: Any = None, sem: Any = None, scope: Any = None
) -> None:
    """Writes each element indivisibly, and by default releases."""
    pointer, value, test = _operands(_to_numbers(pointer, "tl.atomic_store", True), val, mask)
    value = cast(value, dtypes.int8) if value.element is I1 else value
    word = dtypes.get_int_dtype(value.element.bits, signed=False)
    pointer, value = bitcast(pointer, dtypes.pointer_type(word)), bitcast(value, word)
    _emit("xchg", pointer, value, test, _ordering(sem, scope, "release") | {"as_store": True})


def _deadline(timeout_ns: Any) -> Callable[[], Any]:
    """Starts the clock, and gives a test of whether any time is left."""
    if timeout_ns is None:
        return lambda: True
    limit = operand(timeout_ns)
    if shape_of(limit) or not dtype_of(limit).is_int():
        raise error("type", f"timeout_ns is a scalar integer, not {describe(limit)}", "atomic.poll")
    if not isinstance(limit, tensor) and limit < 0:
        raise error("value", f"timeout_ns cannot be negative, but is {limit}", "atomic.poll")
    start = globaltimer()
    return lambda: cast(globaltimer() - start, dtypes.uint64) < cast(limit, dtypes.uint64)


def atomic_poll(
    pointer: Any, expected_value: Any, sem: Any = None, scope: Any = None, timeout_ns: Any = None
) -> Any:
    """Waits until each element has been seen to hold its value. False where time ran out."""
    pointer = as_pointer(pointer, "tl.atomic_poll")
    type, shape, trace = pointer.dtype.element_ty, pointer.shape, current()
    if not type.is_int() or type.primitive_bitwidth < 16:
        message = f"tl.atomic_poll takes integers of 16 bits or more, not {type}"
        raise error("type", message, "atomic.poll")
    expected = fitted(operand(expected_value), type, shape, "the value", "atomic.poll")
    has_time = _deadline(timeout_ns)
    waiting = (atomic_load(pointer, None, sem, scope) != expected).handle
    with trace.nested(Block([waiting.type])) as head:
        lanes = tensor(head.args[0], dtypes.int1)
        any_lane = reductions.max(lanes) != 0 if shape else lanes
        trace.op("yield", [(any_lane & has_time()).handle])
    with trace.nested(Block([waiting.type])) as body:
        lanes = tensor(body.args[0], dtypes.int1)
        trace.op("yield", [(lanes & (atomic_load(pointer, lanes, sem, scope) != expected)).handle])
    return ~tensor(trace.op("while", [waiting], [waiting.type], [head, body]).result, dtypes.int1)
