"""Marks each dot with the instruction that will run it.

%sum = dot %a, %b, %acc     ->      %sum = dot %a, %b, %acc {instruction='wgmma'}
"""

from __future__ import annotations

from tinytriton.ir.core import Kernel
from tinytriton.layout.dots import choose_instruction
from tinytriton.options import Context


def choose_instructions(kernel: Kernel, context: Context) -> None:
    for op in kernel.body.walk():
        if op.name != "dot":
            continue
        instruction, reason = choose_instruction(op, context)
        op.attrs["instruction"] = instruction
        if instruction != "fma":
            context.applied("tensor-cores", op.location, f"the dot runs on {instruction}")
        if instruction == "wgmma":
            context.applied("wgmma", op.location, "the dot runs asynchronously on warpgroups")
        elif reason:
            context.missed("tensor-cores" if instruction == "fma" else "wgmma", op.location, reason)
