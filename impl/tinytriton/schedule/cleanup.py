"""Removes the address arithmetic that scheduling has made unnecessary.

%p = addptr %base, %offsets
%a = box_load %x, %y            ->      %a = box_load %x, %y
"""

from __future__ import annotations

from tinytriton.ir.core import Kernel
from tinytriton.options import Context
from tinytriton.passes.dce import remove_unused


def drop_unused(kernel: Kernel, context: Context) -> None:
    if any(op.name in ("for", "while", "box_store") for op in kernel.body.walk()):
        remove_unused(kernel.body)
