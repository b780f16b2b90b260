"""Tuples, slices and user-defined records, under the names that Triton gives them."""

from __future__ import annotations

import builtins
from inspect import Parameter, Signature, get_annotations
from typing import Any

from tinytriton.language.checks import as_tuple, describe
from tinytriton.language.constants import unwrap
from tinytriton.language.tiles import Composite

slice = builtins.slice


class _AnyTuple(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, builtins.tuple)


class tuple(metaclass=_AnyTuple):
    """In a kernel, tuples and lists are Python's own tuples. This makes and recognises them."""

    def __new__(cls, args: Any, type: Any = None) -> Any:
        return as_tuple(args)


class Aggregate(Composite):
    """The base of every class that `aggregate` makes."""

    __aggregate_fields__: builtins.tuple[str, ...] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Takes the fields in order or by name. A field's default is the class's attribute."""
        kind, fields = type(self), self.__aggregate_fields__
        parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in fields]
        given = Signature(parameters).bind_partial(*args, **kwargs).arguments
        for name in fields:
            if name not in given and not hasattr(kind, name):
                raise TypeError(f"{kind.__name__} needs a value for its field {name}")
            setattr(self, name, unwrap(given[name] if name in given else getattr(kind, name)))


def aggregate(cls: type) -> Any:
    """Lets kernels build instances of a class, pass them around and call their jit methods."""
    bases = [base for base in cls.__bases__ if base is not object]
    if strangers := [base.__name__ for base in bases if not issubclass(base, Aggregate)]:
        raise TypeError(f"an aggregate inherits only from aggregates, and {strangers[0]} is none")
    inherited = [name for base in reversed(bases) for name in vars(base)["__aggregate_fields__"]]
    members = {"__init__": Aggregate.__init__} | dict(vars(cls))
    members["__aggregate_fields__"] = (*dict.fromkeys([*inherited, *get_annotations(cls)]),)
    for name in ("__dict__", "__weakref__"):
        members.pop(name, None)
    return type(cls.__name__, (*bases,) or (Aggregate,), members)


def aggregate_replace(instance: Any, **changes: Any) -> Any:
    """A new aggregate, made from the fields of `instance` and the `changes` to them."""
    if not isinstance(instance, Aggregate):
        raise TypeError(f"tl.aggregate_replace takes an aggregate, not {describe(instance)}")
    fields = {name: getattr(instance, name) for name in instance.__aggregate_fields__}
    if unknown := sorted(changes.keys() - fields.keys()):
        raise TypeError(f"{type(instance).__name__} has no field {unknown[0]}")
    return type(instance)(**fields | changes)
