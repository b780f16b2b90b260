"""Lowers the ops that need nothing from other threads, and control flow."""

from __future__ import annotations

from dataclasses import replace

from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.ir.types import I32, Type
from tinytriton.layout.anchors import operand_layout
from tinytriton.layout.linear import Layout, renaming, span
from tinytriton.layout.shared import SharedLayout
from tinytriton.lowering.builder import registers
from tinytriton.lowering.bulk import finish_bulk_stores
from tinytriton.lowering.convert import convert
from tinytriton.lowering.state import Lowering, Rule
from tinytriton.lowering.turns import finish_turns
from tinytriton.targets import WARP_SIZE


def _elementwise(emit: Lowering, op: Op, *operands: Value) -> Value:
    type = registers(op.results[0].type.element, max([value.type.size for value in operands]))
    return emit.value(op.name, operands, type, **op.attrs)


def _unchanged(emit: Lowering, op: Op, *operands: Value) -> list[Value]:
    types = [Type(result.type.element) for result in op.results]
    return emit.op(op.name, operands, types, **op.attrs).results


def _element_indices(emit: Lowering, layout: Layout, start: int = 0) -> Value:
    """The row-major index of each element that this thread holds."""
    offsets = emit.numbers([start + offset for offset in span(layout.registers)])
    return emit.apply("add", emit.by_thread(layout.threads), offsets)


def _arange(emit: Lowering, op: Op) -> Value:
    return _element_indices(emit, emit.layout(op.result), op.attrs["start"])


def _broadcast(emit: Lowering, op: Op, value: Value) -> Value:
    source, shape = op.operands[0], op.result.type.shape
    names = renaming(shape, source.type.shape, [(a, a) for a in range(len(source.type.shape))])
    bases = [names.get(bit, 0) for bit in emit.layout(op.result).registers]
    return emit.ordered(value, emit.layout(source), bases)


def _join(emit: Lowering, op: Op, first: Value, second: Value) -> Value:
    target = emit.layout(op.result)
    half = operand_layout(op, target)
    both = half.renamed({bit: bit << 1 for bit in half.bits})
    both = replace(both, registers=(*both.registers, 1))
    return convert(emit, emit.joined([first, second], half.count), both, target)


def _split(emit: Lowering, op: Op, value: Value) -> list[Value]:
    layout = emit.layout(op.operands[0])
    return [emit.ordered(value, layout, layout.registers[1:], first) for first in (0, 1)]


def _asm(emit: Lowering, op: Op, *operands: Value) -> list[Value]:
    count = max(value.type.size for value in (*operands, *map(Value, emit.types(op.results))))
    # A tile with fewer registers than the assembly packs is repeated to fill it.
    wide = max(count, op.attrs["pack"])
    operands = tuple(
        emit.filled(emit.pick(value, [i % count for i in range(wide)]), wide) for value in operands
    )
    types = [registers(result.type.element, wide) for result in op.results]
    made = emit.op("asm", operands, types, **op.attrs)
    return [emit.pick(result, range(count)) for result in made.results]


def _print(emit: Lowering, op: Op, *values: Value) -> None:
    tile = max(op.operands, key=lambda value: value.type.size, default=Value(Type(I32)))
    layout = emit.layout(tile)
    indices = emit.filled(_element_indices(emit, layout), layout.count)
    programs = [emit.value("program_id", (), Type(I32), axis=axis) for axis in range(3)]
    operands = [emit.has_none_of(layout.copy_mask), indices, *values, *programs]
    emit.op("print", operands, shape=tile.type.shape, **op.attrs)


def _control(emit: Lowering, op: Op, *operands: Value) -> list[Value]:
    assert not any(isinstance(result.type.layout, SharedLayout) for result in op.results)
    initial = emit.all_filled(operands, emit.types(op.operands))
    regions = [emit.region(region) for region in op.regions]
    attrs = {"over_programs": True} if op.attrs.get("over_programs") else {}
    made = emit.op(op.name, initial, emit.types(op.results), regions, **attrs)
    return list(map(emit.without_repeats, op.results, made.results))


def lower_role(emit: Lowering, source: Block, lowered: Block) -> Block:
    with emit.role(lowered):
        emit.inline(source, lowered.args)
        finish_bulk_stores(emit)
        finish_turns(emit)
        emit.op("yield")
    return lowered


def _roles(emit: Lowering, op: Op) -> None:
    emit.op("fence", kind="proxy")  # the copy engine must see the mbarriers initialised
    emit.op("cluster_barrier" if emit.in_cluster else "barrier")
    regions = []
    for region, warps in zip(op.regions, op.attrs["warps"], strict=True):
        emit.warps = warps
        regions.append(lower_role(emit, region, Block()))
    emit.op("roles", (), (), regions, **op.attrs)


def _as_warps(emit: Lowering, op: Op) -> None:
    own, threads, body = emit.thread, emit.warps * WARP_SIZE, Block([Type(I32)])
    with emit.role(body):
        emit.once("thread", lambda: emit.apply("add", own, body.args[0]))
        emit.inline(op.regions[0])
        emit.op("yield")
    bounds = [emit.number(n) for n in (0, op.attrs["warps"] * WARP_SIZE, threads)]
    emit.op("for", bounds, (), [body])


RULES: dict[str, Rule] = {
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys(("const", "program_id", "num_programs", "assert", "barrier"), _unchanged),
    **dict.fromkeys(("copy_commit", "copy_wait", "fence"), _unchanged),
    # The layout has absorbed these.
    **dict.fromkeys(("reshape", "permute", "hint"), lambda emit, op, value: value),
    **dict.fromkeys(("for", "while", "if"), _control),
    "assume": lambda emit, op, condition: None,
    "arange": _arange,
    "broadcast": _broadcast,
    "join": _join,
    "split": _split,
    "asm": _asm,
    "print": _print,
    "roles": _roles,
    "as_warps": _as_warps,
}
