"""What both interpreters compute with: arrays, pointers, and a GPU's arithmetic."""

from __future__ import annotations

import array
import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .ir import BYTES, COMPARISONS, KernelError, Op


@dataclass(eq=False)
class Array:
    """An argument that a kernel gets a pointer to."""

    dtype: str
    values: list[Any]
    address: int = 0  # of the first element, in bytes


@dataclass(slots=True)
class Pointer:
    name: str
    array: Array
    index: int = 0

    def __add__(self, elements: int) -> Pointer:
        return Pointer(self.name, self.array, self.index + elements)

    def __repr__(self) -> str:
        return f"{self.name}+{self.index}"

    @property
    def address(self) -> int:
        return self.array.address + self.index * BYTES[self.array.dtype]

    def read(self) -> Any:
        return self.array.values[self._checked("load")]

    def write(self, value: Any) -> None:
        self.array.values[self._checked("store")] = value

    def _checked(self, access: str) -> int:
        if not 0 <= self.index < len(self.array.values):
            raise KernelError(
                f"{access} of {self.name}[{self.index}] is out of bounds: `{self.name}` has "
                f"{len(self.array.values)} elements. Is the mask obeyed?"
            )
        return self.index


def bind(arguments: dict[str, Any], params: list[Op]) -> dict[Op, Any]:
    """The value of each parameter. An array becomes a pointer to its first element."""
    values = {}
    for param in params:
        name, given = param.attr.name, arguments[param.attr.name]
        is_array = isinstance(given, Array)
        values[param] = Pointer(name, given) if is_array else rounded(param.type.dtype, [given])[0]
    return values


def rounded(dtype: str, numbers: list[Any]) -> list[Any]:
    """Python's numbers, cut down to what fits in a `dtype`."""
    if dtype == "f32":
        return array.array("f", numbers).tolist()
    if dtype == "f16":
        numbers = [x * math.inf if abs(x) >= 65520 else x for x in numbers]
        return list(struct.unpack(f"{len(numbers)}e", struct.pack(f"{len(numbers)}e", *numbers)))
    if dtype == "i32":
        return [(x + 2**31) % 2**32 - 2**31 for x in numbers]
    return numbers


def _quotient(a: int, b: int) -> int:
    """A GPU rounds towards zero, where Python rounds down."""
    return int(a / b) if b else 0


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ["add", "sub", "mul", *COMPARISONS]},
    "div": lambda a, b: a / b if b else a * math.copysign(math.inf, b),
    "idiv": _quotient,
    "rem": lambda a, b: a - b * _quotient(a, b),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shr": operator.rshift,
    "max": lambda a, b: b if b > a or math.isnan(a) else a,
    "min": lambda a, b: b if b < a or math.isnan(a) else a,
    "exp": lambda a: math.inf if a > 700 else math.exp(a),
    "cast": float,
    "where": lambda condition, a, b: a if condition else b,
    "addptr": operator.add,
}


def compute(name: str, dtype: str, args: list[list[Any]]) -> list[Any]:
    """An elementwise instruction on lists: compute("add", "i32", [[1, 2], [5, 5]]) is [6, 7]."""
    return rounded(dtype, list(map(_FUNCTIONS[name], *args)))
