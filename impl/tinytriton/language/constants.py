"""Values that are known at compile time."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from tinytriton.language.dtypes import constexpr_type

TRITON_MAX_TENSOR_NUMEL = 1 << 20


class PropagateNan(enum.Enum):
    """Whether `maximum`, `minimum` and `clamp` give NaN when one operand is NaN."""

    NONE = 0
    ALL = 0xFFFF


class const:
    """Annotates a pointer parameter that the kernel only reads."""


class constexpr:
    """Annotates a compile-time parameter or variable, and wraps a global that kernels may read.

    Inside the compiler a constant is the plain Python value, so the wrapper lives only on the host.
    """

    def __init__(self, value: Any) -> None:
        self.value: Any = value.value if isinstance(value, constexpr) else value

    @property
    def type(self) -> constexpr_type:
        return constexpr_type(self.value)

    def logical_and(self, other: Any) -> constexpr:
        return constexpr(self.value and other)

    def logical_or(self, other: Any) -> constexpr:
        return constexpr(self.value or other)

    def __repr__(self) -> str:
        return f"constexpr[{self.value}]"

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __iter__(self) -> Iterator[Any]:
        yield from self.value

    def __getitem__(self, index: Any) -> Any:
        return self.value[unwrap(index)]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.value(*args, **kwargs)


def _lifted(function: Callable[..., Any], swapped: bool = False) -> Callable[..., constexpr]:
    def apply(*operands: Any) -> constexpr:
        values = [each.value if isinstance(each, constexpr) else each for each in operands]
        return constexpr(function(*(values[::-1] if swapped else values)))

    return apply


for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split():  # noqa: SIM905
    setattr(constexpr, f"__{_name}__", _lifted(getattr(operator, f"__{_name}__")))
    setattr(constexpr, f"__r{_name}__", _lifted(getattr(operator, f"__{_name}__"), swapped=True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "invert"):
    setattr(constexpr, f"__{_name}__", _lifted(getattr(operator, _name)))


def like(model: Any, items: Any) -> tuple[Any, ...]:
    """A tuple of `items`, named if `model` is."""
    return model._make(items) if hasattr(model, "_fields") else tuple(items)


def unwrap(value: Any) -> Any:
    """The value as kernels see it: without `constexpr` wrappers, and with tuples for lists.

    A Python function that was wrapped may be called at compile time.
    """
    if isinstance(value, constexpr):
        value = value.value
        if isinstance(value, FunctionType) and not value.__module__.startswith(__package__):
            return constexpr_function(value)
    if isinstance(value, tuple | list):
        return like(value, [unwrap(item) for item in value])
    return value


class constexpr_function:
    """Marks a Python function that kernels may call, at compile time, on constants."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        self.fn = fn
        functools.update_wrapper(self, fn)

    def __eq__(self, other: object) -> bool:
        return self.fn == getattr(other, "fn", other)

    def __hash__(self) -> int:
        return hash(self.fn)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else constexpr_function(self.fn.__get__(instance))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        def bare(value: Any) -> Any:
            return value.value if isinstance(value, constexpr) else value

        return self.fn(*map(bare, args), **{name: bare(each) for name, each in kwargs.items()})
