"""Loads and stores through pointers."""

from __future__ import annotations

from typing import Any

from tinytriton.ir.types import I1
from tinytriton.language import dtypes
from tinytriton.language.checks import as_choice, as_flag, describe
from tinytriton.language.conversion import (
    Operand,
    bitcast,
    common_shape,
    convert,
    dtype_of,
    fits,
    operand,
    shape_of,
    stretch,
)
from tinytriton.language.tiles import Shape, emit, emit_effect, tensor
from tinytriton.language.tracing import error

_BYTES = dtypes.pointer_type(dtypes.int8)
_LOAD_CACHES = ("", None, ".ca", ".cg", ".cs", ".cv")
_STORE_CACHES = ("", None, ".wb", ".cg", ".cs", ".wt")
_EVICTIONS = ("", None, "evict_first", "evict_last")


def as_pointer(value: Any, function: str, writes: bool = False) -> tensor:
    if not isinstance(value, tensor) or value.element.kind != "pointer":
        hint = "its first argument is an array parameter plus offsets"
        if value is None:
            hint = "test for it first, with `if pointer is not None:`"
        message = f"{function} needs a pointer, but got {describe(value)}"
        raise error("type", message, "store.values" if writes else "load.values", hint)
    if writes and value.dtype.const:
        message = f"{function} cannot write through a tl.const pointer"
        raise error("type", message, "arg.const", "remove the parameter's annotation")
    return value


def as_mask(mask: Any, clause: str) -> Operand:
    test = True if mask is None else operand(mask)
    if dtype_of(test).element is not I1:
        message = f"a mask must be int1, but got {describe(test)}"
        raise error("type", message, clause, "write a comparison, such as offsets < n")
    return test


def fitted(value: Operand, type: dtypes.dtype, shape: Shape, what: str, clause: str) -> tensor:
    """`value` as one `type` for each pointer."""
    if not fits(shape_of(value), shape):
        pointers = f"pointers of shape {list(shape)}" if shape else "a scalar pointer"
        hint = "add offsets to the pointer, so that each element has an address"
        raise error("shape", f"{what} {value} does not broadcast to {pointers}", clause, hint)
    return convert(value, type, shape)


def _hints(cache: Any, caches: tuple[Any, ...], evict: Any) -> dict[str, Any]:
    if isinstance(cache, str) and cache:
        cache = f".{cache.removeprefix('.')}".removesuffix(".none")
    if isinstance(evict, str) and evict == "evict_normal":
        evict = None
    hints = {
        "cache": as_choice(cache, caches, "cache_modifier", "hint.cache"),
        "evict": as_choice(evict, _EVICTIONS, "eviction_policy", "hint.cache"),
    }
    return {name: value for name, value in hints.items() if value}


def load(
    pointer: Any,
    mask: Any = None,
    other: Any = None,
    cache_modifier: Any = "",
    eviction_policy: Any = "",
    volatile: Any = False,
    **ordering: str,
) -> tensor:
    pointer, test = as_pointer(pointer, "tl.load"), as_mask(mask, "load.mask")
    attrs = _hints(cache_modifier, _LOAD_CACHES, eviction_policy) | ordering
    if as_flag(volatile, "volatile"):
        attrs["volatile"] = True
    if other is None:
        attrs["undefined_other"] = True
    elif mask is None:
        message = "`other` fills masked-off lanes, but this load has no mask"
        raise error("argument", message, "load.other", "pass mask=..., or leave `other` out")
    fill = 0.0 if other is None else operand(other)
    shape = common_shape(pointer, test, fill) if pointer.shape else ()
    type = wanted = pointer.dtype.element_ty
    if type.is_ptr() and other is None:
        fill = convert(0, dtypes.int64, ())
    if type.element is I1:
        pointer, type = bitcast(pointer, _BYTES), dtypes.int8
        fill = convert(fill, wanted, fill.shape) if isinstance(fill, tensor) else bool(fill)
    operands = (
        stretch(pointer, shape),
        fitted(test, dtypes.int1, shape, "the mask", "load.values"),
        fitted(fill, type, shape, "`other`", "load.values"),
    )
    return convert(emit("load", operands, type, shape, **attrs), wanted, shape)


def store(
    pointer: Any, value: Any, mask: Any = None, cache_modifier: Any = "", eviction_policy: Any = ""
) -> None:
    pointer, test = as_pointer(pointer, "tl.store", writes=True), as_mask(mask, "store.mask")
    attrs, shape = _hints(cache_modifier, _STORE_CACHES, eviction_policy), pointer.shape
    data = fitted(operand(value), pointer.dtype.element_ty, shape, "the value", "store.values")
    if data.element is I1:
        pointer, data = bitcast(pointer, _BYTES), convert(data, dtypes.int8, shape)
    test = fitted(test, dtypes.int1, shape, "the mask", "store.values")
    emit_effect("store", pointer, data, test, **attrs)
