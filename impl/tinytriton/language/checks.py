"""Checks on the arguments of the language's functions."""

from __future__ import annotations

import math
from collections.abc import Collection
from types import ModuleType
from typing import Any

from tinytriton.language.constants import TRITON_MAX_TENSOR_NUMEL, unwrap
from tinytriton.language.dtypes import dtype
from tinytriton.language.tiles import Composite, Shape, tensor
from tinytriton.language.tracing import error

MAX_RANK = 24


def describe(value: Any) -> str:
    """A value as an error message shows it."""
    if isinstance(value, tuple):
        return f"({', '.join(map(describe, value[:8]))}{', ...' * (len(value) > 8)})"
    if isinstance(value, tensor | Composite):
        return repr(value)
    if isinstance(value, dtype):
        return f"the dtype {value}"
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    if isinstance(value, type):
        return f"{value.__module__}.{value.__name__}".removeprefix("builtins.")
    if hasattr(value, "__name__"):
        return f"the {'module' if isinstance(value, ModuleType) else 'function'} {value.__name__}"
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def known(value: Any, what: str) -> Any:
    """`value`, which must not be a runtime one."""
    if not isinstance(value, tensor):
        return value
    name, op = value.handle.name, value.handle.op
    if name is None:
        hint = "compute it from literals and tl.constexpr values alone"
    elif op is None:
        hint = f"if {name} is a parameter, declare it as `{name}: tl.constexpr`"
    else:
        hint = f"plain assignment makes a runtime value: write `{name}: tl.constexpr = ...`"
    message = f"{what} must be known at compile time, but {name or 'it'} is a runtime {value}"
    raise error("type", message, "const.evaluate", hint)


def as_int(value: Any, what: str) -> int:
    value = known(unwrap(value), what)
    if not isinstance(value, int):
        message = f"{what} must be an integer, not {describe(value)}"
        raise error("type", message, "const.evaluate")
    return int(value)


def as_flag(value: Any, what: str) -> bool:
    return bool(known(value, what))


def as_choice(value: Any, choices: Collection[Any], what: str, clause: str) -> Any:
    if known(value, what) not in tuple(choices):
        listed = ", ".join(repr(choice) for choice in choices if choice)
        raise error("value", f"{what} is one of {listed}, not {describe(value)}", clause)
    return value


def as_dtype(value: Any, what: str) -> dtype:
    value = unwrap(value)
    if not isinstance(value, dtype) or not value.scalar.primitive_bitwidth:
        message = f"{what} must be a dtype of the language, not {describe(value)}"
        raise error("type", message, "errors.operand", "write one like tl.float32, or x.dtype")
    return value.scalar


def as_tensor(value: Any, what: str) -> tensor:
    if not isinstance(value, tensor):
        raise error("type", f"{what} must be a tensor, not {describe(value)}", "errors.operand")
    return value


def as_tuple(value: Any) -> tuple[Any, ...]:
    """A lone item stands for a tuple of one."""
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def spread(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """`f(a, b)` and `f((a, b))` mean the same."""
    return as_tuple(arguments[0]) if len(arguments) == 1 else arguments


def is_power_of_two(size: int) -> bool:
    return size > 0 and not size & (size - 1)


def as_shape(value: Any) -> Shape:
    shape = tuple(as_int(size, "a tile's size") for size in as_tuple(value))
    for size in shape:
        if not is_power_of_two(size):
            message = f"a tile's sizes must be powers of two, but the shape is {describe(shape)}"
            hint = "round up with triton.next_power_of_2, and mask off the rest"
            raise error(
                "shape", message, "shape.dimensions", hint if size > 0 else "write every size out"
            )
    return within_limit(shape)


def within_limit(shape: Shape) -> Shape:
    if len(shape) > MAX_RANK:
        message = f"a tile has {len(shape)} axes, and the limit is {MAX_RANK}"
        raise error("shape", message, "limits.tile", "drop axes of size 1 with tl.reshape")
    if (count := math.prod(shape)) > TRITON_MAX_TENSOR_NUMEL:
        message = (
            f"a tile of shape {describe(shape)} has {describe(count)} elements, "
            f"and the limit is {TRITON_MAX_TENSOR_NUMEL}"
        )
        raise error("shape", message, "limits.tile", "loop over smaller tiles")
    return shape


def as_axis(value: Any, rank: int, what: str, clause: str) -> int:
    axis = as_int(value, what)
    if not -rank <= axis < rank:
        raise error("shape", f"{what} is {describe(axis)}, but the tile has rank {rank}", clause)
    return axis % rank
