"""Atomic updates of global memory. Each gives the old values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytriton.language import dtypes
from tinytriton.language.checks import as_choice
from tinytriton.language.conversion import bitcast, common_shape, operand, stretch
from tinytriton.language.memory import as_mask, as_pointer, fitted
from tinytriton.language.operators import where
from tinytriton.language.tiles import emit, tensor
from tinytriton.language.tracing import error

_SEMANTICS = (None, "", "acq_rel", "acquire", "release", "relaxed")
_SCOPES = (None, "", "gpu", "cta", "sys")


def _ordering(sem: Any, scope: Any) -> dict[str, str]:
    return {
        "sem": as_choice(sem, _SEMANTICS, "sem", "atomic.order") or "acq_rel",
        "scope": as_choice(scope, _SCOPES, "scope", "atomic.order") or "gpu",
    }


def _check_type(op: str, type: dtypes.dtype) -> None:
    bits, is_float = type.primitive_bitwidth, type.is_floating()
    narrowest = 16 if op == "cas" or (op == "add" and is_float) else 32
    if bits < narrowest or type.is_ptr() or (is_float and op in ("and", "or", "xor")):
        hint = "use an array of 32- or 64-bit elements" if bits < narrowest else None
        raise error("type", f"tl.atomic_{op} does not work on {type}", "atomic.types", hint)


def _emit(op: str, pointer: tensor, value: tensor, mask: tensor, ordering: Any) -> tensor:
    return emit("atomic", (pointer, value, mask), value.dtype, value.shape, op=op, **ordering)


def _float_extreme(op: str, pointer: tensor, value: tensor, mask: tensor, ordering: Any) -> tensor:
    """Positive floats order as signed integers, and negative ones in reverse as unsigned ones."""
    signed, unsigned = (dtypes.get_int_dtype(value.element.bits, sign) for sign in (True, False))
    negative = bitcast(value, signed) < 0

    def update(op: str, type: dtypes.dtype, lanes: tensor) -> tensor:
        words = bitcast(pointer, dtypes.pointer_type(type))
        return bitcast(_emit(op, words, bitcast(value, type), mask & lanes, ordering), value.dtype)

    old = update(op, signed, ~negative)
    return where(negative, update("min" if op == "max" else "max", unsigned, negative), old)


def _atomic(op: str) -> Callable[..., tensor]:
    def function(
        pointer: Any, val: Any, mask: Any = None, sem: Any = None, scope: Any = None
    ) -> tensor:
        pointer, ordering = as_pointer(pointer, f"tl.atomic_{op}", True), _ordering(sem, scope)
        value, test, type = operand(val), as_mask(mask, "atomic.mask"), pointer.dtype.element_ty
        _check_type(op, type)
        shape = common_shape(pointer, value, test) if pointer.shape else ()
        value = fitted(value, type, shape, "the value", "atomic.update")
        test = fitted(test, dtypes.int1, shape, "the mask", "atomic.mask")
        update = _float_extreme if op in ("min", "max") and type.is_floating() else _emit
        return update(op, stretch(pointer, shape), value, test, ordering)

    function.__name__ = function.__qualname__ = f"atomic_{op}"
    return function


atomic_add, atomic_min, atomic_max, atomic_xchg = map(_atomic, ("add", "min", "max", "xchg"))
atomic_and, atomic_or, atomic_xor = map(_atomic, ("and", "or", "xor"))


def atomic_cas(pointer: Any, cmp: Any, val: Any, sem: Any = None, scope: Any = None) -> tensor:
    """Stores `val` where memory holds the bits of `cmp`."""
    pointer = as_pointer(pointer, "tl.atomic_cas", writes=True)
    type, shape = pointer.dtype.element_ty, pointer.shape
    _check_type("cas", type)
    values = [fitted(operand(each), type, shape, "the value", "atomic.cas") for each in (cmp, val)]
    return emit("atomic_cas", (pointer, *values), type, shape, **_ordering(sem, scope))
