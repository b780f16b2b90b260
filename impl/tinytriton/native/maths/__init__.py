"""The `math` op: vectorised functions, and NVIDIA's libdevice on the C library."""

from __future__ import annotations

from collections.abc import Sequence

from tinytriton.errors import KernelError
from tinytriton.ir.core import Op
from tinytriton.ir.tile_ops import MATH_FUNCTIONS
from tinytriton.ir.types import F32
from tinytriton.native.casts import cast
from tinytriton.native.maths.libdevice import ROUTINES
from tinytriton.native.maths.library import link_symbols
from tinytriton.native.maths.polynomials import POLYNOMIALS
from tinytriton.native.vectors import Vector
from tinytriton.options import Context

__all__ = ["call_function", "link_symbols"]


def call_function(op: Op, operands: Sequence[Vector], context: Context) -> Vector:
    name = op.attrs["function"]
    symbol = f"__nv_{name.removesuffix('_rn')}" if name in MATH_FUNCTIONS else name
    if symbol not in ROUTINES:
        message = f"the external function {name} has no definition on the CPU"
        raise KernelError("compile", "unsupported", message, op.location, hint="run it on a GPU")
    function = ROUTINES[symbol]
    if name in POLYNOMIALS and operands[0].element is F32 and context.enabled("vector-math"):
        function = POLYNOMIALS[name]
        context.applied("vector-math", op.location, f"{name} is a polynomial on whole vectors")
    return cast(function(*operands), op.result.type.element)
