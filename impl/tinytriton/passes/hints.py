"""Makes a hint hold from where it stands, also when its result is thrown away.

    %p = ...                                %p = ...
    %h = hint %p {kind='multiple_of'}   ->  %h = hint %p {kind='multiple_of'}
    %x = load %p                            %x = load %h

It holds to the end of its block, as code outside may run when the hint does not.
"""

from __future__ import annotations

from tinytriton.analysis.axes import maker_of
from tinytriton.ir.core import Block, Kernel, Value
from tinytriton.options import Context


def apply_hints(kernel: Kernel, context: Context) -> None:
    if any(op.name == "hint" for op in kernel.body.walk()):
        _visit(kernel.body, {})


def _visit(block: Block, outer: dict[Value, Value]) -> None:
    hinted = dict(outer)

    def latest(value: Value) -> Value:
        while value in hinted:
            value = hinted[value]
        return value

    for op in block.ops:
        op.operands = list(map(latest, op.operands))
        for region in op.regions:
            _visit(region, hinted)
        if op.name == "hint":
            hinted[op.operands[0]] = op.result
            if op.result.type.shape and maker_of(op.operands[0]) == "load":
                op.attrs["loaded"] = True
