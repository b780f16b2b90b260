"""Compares constants exactly, where `==` would take 1 for True, and 0.0 for -0.0.

There are four kinds of constant:

- a *value*, such as a number, a string or a dtype, is compared by type and content;
- a *definition*, such as a function, a class, a module or an enum's member, by identity;
- a *structure*, such as a tuple, by its type and its parts;
- an *object*, which is anything else, by its type alone. `reads.py` checks what was read from it.
"""

from __future__ import annotations

import enum
import functools
import struct
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

from tinytriton.frontend.function import MISSING, KernelFunction
from tinytriton.language.constants import constexpr, constexpr_function
from tinytriton.language.dtypes import dtype
from tinytriton.language.tiles import Composite, tensor

_EXACT = frozenset({int, bool, str, bytes, NoneType, type(...)})
_DEFINITIONS = (type, ModuleType, FunctionType, KernelFunction, enum.Enum)
_bits = struct.Struct("d").pack


def key_of(constant: Any, objects: list[Any] | None = None) -> tuple[Any, ...]:
    """Equal only for constants that differ in nothing but their objects, which join `objects`."""
    kind = type(constant)
    if kind in _EXACT:
        return kind, constant
    if kind is float:
        return kind, _bits(constant)
    if isinstance(constant, dtype):
        return kind, constant.name
    if kind is tensor:
        return kind, id(constant)
    if is_definition(constant):
        return kind, constant
    objects = [] if objects is None else objects
    parts = parts_of(constant)
    if parts is None and is_value(constant):  # a scalar of NumPy's
        return kind, constant.tobytes()
    content = _built_in_part(constant) if parts is None else parts
    keys: list[Any] = [key_of(part, objects) for part in content]
    if parts is None or (callable(constant) and _is_bound_to_object(constant)):
        if (place := place_of(constant, objects)) is None:
            place = len(objects)
            objects.append(constant)
        keys.append(place)
    return kind, *keys


def place_of(constant: Any, objects: list[Any]) -> int | None:
    return next((place for place, each in enumerate(objects) if each is constant), None)


def is_value(constant: Any) -> bool:
    return _is_value_type(type(constant))  # type: ignore[arg-type]


def is_definition(constant: Any) -> bool:
    if isinstance(constant, _DEFINITIONS) or constant is MISSING:
        return True
    if type(constant) is BuiltinFunctionType:
        return isinstance(constant.__self__, ModuleType | type | NoneType)
    return type(constant).__name__ == "dtype" and type(constant).__module__ == "torch"


def parts_of(constant: Any) -> tuple[Any, ...] | None:
    """What a structure holds; None for anything else."""
    if isinstance(constant, tuple | list):
        return tuple(constant)
    if isinstance(constant, constexpr):
        return (constant.value,)
    if isinstance(constant, Composite):
        return (*vars(constant), *vars(constant).values())
    if isinstance(constant, constexpr_function):
        return (constant.fn,)
    if type(constant) is MethodType:
        return constant.__func__, constant.__self__
    return None


def within(constant: Any) -> Iterator[Any]:
    """The constant, and its parts at any depth."""
    yield constant
    for part in parts_of(constant) or ():
        yield from within(part)


def _is_bound_to_object(structure: Any) -> bool:
    """Such a method is an object too: it is made anew whenever it is looked up."""
    return isinstance(structure, MethodType | constexpr_function) and not all(
        is_value(each) or is_definition(each) or parts_of(each) is not None
        for each in within(structure)
    )


def _built_in_part(constant: Any) -> tuple[Any, ...]:
    """The number or the text that an instance of a subclass is used as."""
    if isinstance(constant, int):
        return (int.__int__(constant),)
    if isinstance(constant, float):
        return (float.__float__(constant),)
    return (str.__str__(constant),) if isinstance(constant, str) else ()


@functools.lru_cache(maxsize=256)
def _is_value_type(kind: type) -> bool:
    if kind in _EXACT or kind is float or issubclass(kind, dtype | tensor):
        return True
    bases = {base.__name__ for base in kind.__mro__}
    return kind.__module__ == "numpy" and not bases.isdisjoint({"number", "bool", "bool_", "str_"})
