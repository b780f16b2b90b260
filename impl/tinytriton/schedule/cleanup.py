"""Removes the address arithmetic that scheduling has made unnecessary.

%p = addptr %base, %offsets
%a = box_load %x, %y            ->      %a = box_load %x, %y
"""

from __future__ import annotations

from tinytriton.analysis.effects import is_plain_load, is_pure
from tinytriton.ir.core import Kernel
from tinytriton.options import Context
from tinytriton.passes.dce import remove_dead


def drop_unused(kernel: Kernel, context: Context) -> None:
    if any(op.name in ("for", "box_store") for op in kernel.body.walk()):
        remove_dead(kernel.body, lambda op: is_pure(op) or is_plain_load(op))
