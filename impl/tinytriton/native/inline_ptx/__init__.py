"""Translates inline PTX: straight-line code that computes on registers."""

from __future__ import annotations

from collections.abc import Sequence

from tinytriton.errors import KernelError
from tinytriton.ir.core import Op
from tinytriton.native.vectors import Code, Vector


def translate_asm(
    op: Op,
    operands: Sequence[Sequence[Vector]],
    block: Sequence[Vector],
    grid: Sequence[Vector],
    code: Code,
) -> list[list[Vector]]:
    raise KernelError("compile", "unsupported", "inline PTX cannot run on the CPU", op.location)
