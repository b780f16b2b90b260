"""Tuples, slices and user-defined records, under the names that Triton gives them."""

from __future__ import annotations

import builtins
from typing import Any

from tinytriton.language.checks import as_tuple
from tinytriton.language.tiles import Composite

slice = builtins.slice


class _AnyTuple(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, builtins.tuple)


class tuple(metaclass=_AnyTuple):
    """In a kernel, tuples and lists are Python's own tuples. This makes and recognises them."""

    def __new__(cls, args: Any, type: Any = None) -> Any:
        return as_tuple(args)


def aggregate(cls: type) -> type:
    """Lets kernels build instances of a class, pass them around and call their jit methods."""
    members = {name: member for name, member in vars(cls).items() if name != "__dict__"}
    members.pop("__weakref__", None)
    return type(cls.__name__, (Composite,), members)
