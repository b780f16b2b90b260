"""Evaluates inline PTX."""

from __future__ import annotations

from collections.abc import Sequence

from tinytriton.errors import KernelError
from tinytriton.ir.core import Op
from tinytriton.numerics.casts import Array


def evaluate_asm(op: Op, operands: Sequence[Array]) -> list[Array]:
    raise KernelError("run", "unsupported", "inline PTX cannot run on the CPU", op.location)
