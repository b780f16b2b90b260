"""Loop-invariant code motion."""

from __future__ import annotations

from tinytriton.analysis.effects import is_plain_load, is_pure, may_write
from tinytriton.analysis.flow import holds_dot
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.views import LOOPS, Loop
from tinytriton.options import Context
from tinytriton.passes.emit import in_range, restrict_mask


def hoist_invariants(kernel: Kernel, context: Context) -> None:
    _visit(kernel.body, context)


def can_speculate(op: Op) -> bool:
    """Whether it is harmless to run the op where the program would not have."""
    if op.name in ("div", "rem") and op.result.type.element.kind != "float":
        return constant_of(op.operands[1]) not in (None, 0, -1)
    if op.regions:
        return is_pure(op) and all(map(can_speculate, op.regions[0].ops[:-1]))
    return is_pure(op) and op.name != "gather"


def _visit(block: Block, context: Context) -> None:
    ops, block.ops = block.ops, []
    for op in ops:
        for region in op.regions:
            _visit(region, context)
        if op.name in LOOPS:
            before = len(block.ops)
            if op.attrs.get("disable_licm"):
                context.missed("licm", op.location, "the loop asks for disable_licm")
            else:
                for region in op.regions:
                    _hoist(op, region, block)
            if moved := len(block.ops) - before:
                context.applied("licm", op.location, f"moved {moved} operations out of the loop")
        block.ops.append(op)


def _hoist(loop: Op, region: Block, outside: Block) -> None:
    varying = set(region.args)
    # A dot's operands stay, for the passes that copy them to shared memory.
    moves_loads = (
        loop.name == "for"
        and bool(constant_of(Loop(loop).step))
        and not may_write(loop)
        and not holds_dot(loop)
    )
    kept = []
    for op in region.ops:
        if varying.isdisjoint(_inputs(op)):
            if can_speculate(op):
                outside.ops.append(op)
                continue
            if moves_loads and is_plain_load(op):
                builder = Builder(outside, op.location)
                restrict_mask(builder, op, in_range(builder, Loop(loop), Loop(loop).start))
                outside.ops.append(op)
                continue
        varying.update(op.results)
        kept.append(op)
    region.ops = kept


def _inputs(op: Op) -> list[Value]:
    if op.name in ("reduce", "scan"):
        return op.operands + [value for inner in op.regions[0].ops for value in inner.operands]
    return op.operands
