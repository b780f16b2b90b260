"""The types of IR values."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, eq=False)
class Scalar:
    """A number type. Each exists once, so `is` compares them."""

    name: str
    kind: Literal["bool", "int", "uint", "float"]
    bits: int

    @property
    def bytes(self) -> int:
        return max(1, self.bits // 8)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()


I1 = Scalar("i1", "bool", 1)
I8, I16, I32, I64 = (Scalar(f"i{bits}", "int", bits) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (Scalar(f"u{bits}", "uint", bits) for bits in (8, 16, 32, 64))
F16, F32, F64 = (Scalar(f"f{bits}", "float", bits) for bits in (16, 32, 64))
BF16 = Scalar("bf16", "float", 16)
F8E4 = Scalar("f8e4", "float", 8)  # e4m3fn
F8E5 = Scalar("f8e5", "float", 8)  # e5m2

SCALARS = {
    s.name: s for s in (I1, I8, I16, I32, I64, U8, U16, U32, U64, F8E4, F8E5, F16, BF16, F32, F64)
}


@dataclass(frozen=True)
class Pointer:
    """A 64-bit address in global memory."""

    pointee: Element
    kind = "pointer"
    bits = 64
    bytes = 8

    @property
    def name(self) -> str:
        return f"*{self.pointee.name}"

    def __repr__(self) -> str:
        return self.name


Element = Scalar | Pointer


@dataclass(frozen=True)
class Type:
    """A tile in tile IR, or one thread's registers in thread IR. A scalar has shape ()."""

    element: Element
    shape: tuple[int, ...] = ()
    layout: Any = None  # see `levels.py`

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.size * self.element.bytes

    @property
    def pointee(self) -> Element:
        assert isinstance(self.element, Pointer)
        return self.element.pointee

    def of(self, element: Element) -> Type:
        """The same shape and layout with other elements."""
        return Type(element, self.shape, self.layout)

    def __repr__(self) -> str:
        shape = f"[{'x'.join(map(str, self.shape))}]" if self.shape else ""
        return f"{self.element.name}{shape}"
