"""What the front end is told about the arguments of one launch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tinytriton.ir.types import Element


@dataclass(frozen=True)
class RuntimeArgument:
    """Becomes one parameter of the kernel. A pointer to bools has the element `Pointer(I1)`."""

    element: Element
    divisor: int = 1  # in bytes for a pointer
    is_one: bool = False  # still a parameter and a runtime value, but read as the constant 1
    read_only: bool = False


@dataclass(frozen=True)
class ConstantArgument:
    value: Any


@dataclass(frozen=True)
class TupleArgument:
    """Its runtime items become parameters, depth first."""

    items: tuple[Argument, ...]
    named: type | None = None  # the class of a named tuple


@dataclass(frozen=True)
class DescriptorArgument:
    """A host tensor descriptor: the parameters are its base, then its shape, then its strides."""

    base: RuntimeArgument
    shape: tuple[RuntimeArgument, ...]
    strides: tuple[RuntimeArgument, ...]
    block_shape: tuple[int, ...]
    padding: str = "zero"
    rounds_to_tf32: bool = False


Argument = RuntimeArgument | ConstantArgument | TupleArgument | DescriptorArgument
