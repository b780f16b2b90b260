"""Leaves in shared memory an operand that a loop's `mma` reuses, if registers could not hold it.

    %fragments = convert %slot              for ... {
    for ... {                       ->        %fragments = convert %slot
      %s = dot %fragments, ...                %s = dot %fragments, ...
    }                                       }

Warps that share the rows of a product each hold a copy of its left operand, so even sixteen wide
queries can take half of a thread's registers. `ldmatrix` costs less than a spill.
"""

from __future__ import annotations

from dataclasses import replace

from tinytriton.analysis.pressure import register_limit
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.views import Dot
from tinytriton.layout.shared import SharedLayout
from tinytriton.options import Context
from tinytriton.passes.dce import remove_unused
from tinytriton.schedule.structure import Structure
from tinytriton.targets import WARP_SIZE

_PASSING_REGISTERS = 32  # for the fragments of the other operands
_MOST_KEPT_REGISTERS = 96  # beside more, ptxas spills whatever the accumulators take
_FEW_REGISTERS = 16  # an operand this small is not the cause of a spill


def reread_operands(kernel: Kernel, context: Context) -> None:
    if not any(map(_is_mma, kernel.body.walk())):
        return
    structure, has_moved = Structure(kernel, context), False
    dots = [op for op in structure.ops if _is_mma(op) and structure.loops_around(op)]
    for loop in dict.fromkeys(structure.loops_around(op)[0] for op in dots):
        own, inner = loop.defined_inside(), [op for op in loop.inside() if op in dots]
        factors = dict.fromkeys(factor for op in inner for factor in Dot(op).factors)
        kept = sorted((factor for factor in factors if factor not in own), key=_registers)
        left = _limit(kernel, context) - structure.registers - _PASSING_REGISTERS
        room = min(left, _MOST_KEPT_REGISTERS)
        while kept and sum(map(_registers, kept)) > room and _registers(kept[-1]) > _FEW_REGISTERS:
            _reread(kept.pop(), inner, structure, context)
            has_moved = True
    if has_moved:
        remove_unused(kernel.body)


def _is_mma(op: Op) -> bool:
    return op.name == "dot" and op.attrs["instruction"] == "mma" and len(op.result.type.shape) == 2


def _registers(fragments: Value) -> int:
    return int(fragments.type.layout.count * fragments.type.element.bytes // 4)


def _limit(kernel: Kernel, context: Context) -> int:
    """The most registers that a thread which runs dots can have."""
    options = context.options
    for op in kernel.body.ops:
        if op.name == "roles" and op.attrs.get("registers"):
            return int(op.attrs["registers"][0])
    warps = kernel.launch.threads // WARP_SIZE or options.num_warps
    return register_limit(warps, options)


def _reread(factor: Value, dots: list[Op], structure: Structure, context: Context) -> None:
    users = [op for op in dots if factor in Dot(op).factors]
    before = Builder(Block(), users[0].location)
    tile = _in_shared(before, factor, int(factor is Dot(users[0]).a), context)
    around = structure.loops_around(users[0])
    outermost = [op for op in around if factor not in op.defined_inside()][-1]
    structure.blocks[outermost].insert_before(outermost, before.block.ops)
    for dot in users:
        builder = Builder(Block(), dot.location)
        fragments = builder.value("convert", [tile], factor.type)
        dot.operands[:2] = [fragments if each is factor else each for each in Dot(dot).factors]
        structure.blocks[dot].insert_before(dot, builder.block.ops)
        context.applied(
            "reread", dot.location, "each iteration reads an operand from shared memory"
        )


def _in_shared(builder: Builder, factor: Value, depth_axis: int, context: Context) -> Value:
    op, type = factor.op, factor.type
    if op and op.name == "convert" and isinstance(op.operands[0].type.layout, SharedLayout):
        return op.operands[0]
    swizzle = context.enabled("swizzle")
    layout = SharedLayout.along(type.shape, type.element.bytes, depth_axis, swizzle)
    source = op.operands[0] if op and op.name == "convert" else factor
    return builder.value("convert", [source], replace(type, layout=layout))
