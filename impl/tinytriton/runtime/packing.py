"""How launchers hand a kernel's arguments to machine code."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from tinytriton.ir.types import SCALARS
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.preconditions import Grid

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel

NARROW_FLOATS = ("f16", "bf16", "f8e4", "f8e5")  # these are packed as their bits
_CODES = {"i1": "?", "f32": "f", "f64": "d", "f16": "H", "bf16": "H", "f8e4": "B", "f8e5": "B"}
_CODES |= dict(zip(("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"), "bhiqBHIQ", strict=True))

Start = Callable[..., "CompiledKernel"]


class Repeat(NamedTuple):
    """A launch that later ones will differ from only in their addresses and floats."""

    sizes: Grid
    values: Sequence[Any]
    varying: Mapping[int, str]  # by position, the expressions for the values that may differ
    stream: str  # likewise
    quote: Callable[[Any], str]  # gives an expression for any object


class Launcher(Protocol):
    start: Start  # takes the grid's three sizes, the stream and the values

    def repeating(self, launch: Repeat) -> list[str]:
        """Lines in the binder's notation. They return the variant only if they have launched it."""


def struct_code(type_name: str) -> str:
    return _CODES.get(type_name, "Q")


def numbers_of(parameters: Sequence[str], values: Sequence[Any]) -> list[Any]:
    """The values as a launcher packs them. `parameters` are the names of their IR types."""
    numbers = [value.address if type(value) is Array else value for value in values]
    for at, name in enumerate(parameters):
        if name in NARROW_FLOATS or (name == "f32" and abs(numbers[at]) > 3e38):
            import numpy as np

            from tinytriton.numerics.casts import bits_of, convert

            rounded = convert(np.array(numbers[at], np.float64), SCALARS["f64"], SCALARS[name])
            numbers[at] = (rounded if name == "f32" else bits_of(rounded)).item()
    return numbers
