"""The `math` op: vectorised functions, and NVIDIA's libdevice on the C library."""

from __future__ import annotations

from collections.abc import Sequence

from tinytriton.ir.core import Op
from tinytriton.ir.types import F32
from tinytriton.native.maths.polynomials import POLYNOMIALS
from tinytriton.native.vectors import Vector
from tinytriton.options import Context


def call_function(op: Op, operands: Sequence[Vector], context: Context) -> Vector:
    """The operands have one width."""
    name = op.attrs["function"].removesuffix("_rn")
    if name in POLYNOMIALS and operands[0].element is F32:
        return POLYNOMIALS[name](*operands)
    return 1 / operands[0].intrinsic("sqrt") if name == "rsqrt" else operands[0].intrinsic(name)


def link_symbols(symbols: Sequence[str]) -> dict[str, int]:
    """Of the functions that some code calls, the addresses of those outside the C library."""
    return {}
