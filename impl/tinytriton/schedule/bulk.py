"""Chooses the loads and stores that become bulk tensor copies (TMA).

%p = addptr %base, %offsets
%a = load %p, %mask, %zero      ->      %a = box_load %x, %y {array=...}
...                                     ...
store %q, %sum, %inside                 box_store %sum, %x, %y {array=..., buffers=2}
"""

from __future__ import annotations

from tinytriton.analysis.axes import AxisFacts, analyse_axes
from tinytriton.analysis.effects import (
    effects_of,
    is_pure,
    sees_its_block,
)
from tinytriton.analysis.flow import control_flows
from tinytriton.analysis.slices import backward_slice, flows_of
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.tile_ops import ELEMENTWISE, MEMORY
from tinytriton.ir.types import Type
from tinytriton.ir.views import Access
from tinytriton.layout.dots import is_large_product
from tinytriton.layout.shared import BANK_ROW_BYTES, CHUNK_BYTES, is_vector
from tinytriton.options import Context
from tinytriton.passes.boxes import Box, apply_boxes, match_boxes
from tinytriton.schedule.budget import crowds_out_a_block
from tinytriton.schedule.structure import Structure
from tinytriton.targets import Feature

MAX_BOX_SIDE = 256
MAX_CONSUMER_WARPS = 16
MIN_ROWS = 8


def use_bulk_copies(kernel: Kernel, context: Context) -> None:
    if not context.options.target.has(Feature.BULK_COPIES):
        return
    structure = Structure(kernel, context)
    boxes = _find_boxes(kernel, _candidates(structure, context), context)
    matrices = [op for op in boxes if op.name == "load" and structure.is_multiplied(op)]
    if not any(map(structure.loops_around, matrices)):  # the loads are not worth a producer
        boxes = {op: box for op, box in boxes.items() if op.name != "load"}
    if not boxes:
        return
    stores = [op for op in boxes if op.name == "store"]
    for op in boxes:
        context.applied(_name(op), op.location, f"the {op.name} is a bulk copy")
        if op.name == "load":
            steering_loads = [each for each in _steering_ops(op, structure) if each.name == "load"]
            structure.assume_apart("tma", steering_loads, structure.ops)
            structure.assume_apart("tma", [op], _overtaken(op, structure))
    structure.assume_apart("tma-store", stores, structure.ops)
    is_one_box = all(_is_one_box(Access(op).values.type, context) for op in stores)
    apply_boxes(kernel, boxes)
    for op in stores:
        op.attrs["buffers"] = 1 if is_one_box else 2


def _candidates(structure: Structure, context: Context) -> dict[Op, str | None]:
    """The accesses that a bulk copy would speed up, and why the schedule cannot allow it."""
    obstacles: dict[Op, str | None] = {}
    if context.enabled("tma") and context.enabled("pipeline"):
        loads = [op for op in structure.ops if op.name == "load" and structure.is_multiplied(op)]
        if loops := {structure.blocks[op] for op in loads if structure.loops_around(op)}:
            loads += _vectors_in(loops, structure)
            obstacles |= {op: _load_obstacle(op, structure, context) for op in loads}
    if context.enabled("tma-store"):
        products = _find_products(structure.kernel.body, context.options.num_warps, set())
        for op in structure.ops:
            if op.name == "store" and Access(op).values in products:
                obstacles[op] = _store_obstacle(op, structure, context)
    return obstacles


def _find_boxes(kernel: Kernel, obstacles: dict[Op, str | None], context: Context) -> dict[Op, Box]:
    if not obstacles:
        return {}
    facts = analyse_axes(kernel)
    for op in obstacles:  # the launch would only find the same, and have to compile again
        if not obstacles[op] and not _is_aligned(facts[Access(op).pointers]):
            obstacles[op] = "its rows are not known to start on 16-byte boundaries"
    matches = match_boxes(kernel, [op for op, reason in obstacles.items() if reason is None])
    boxes = {}
    for op, reason in obstacles.items():
        match = reason or matches[op]
        if isinstance(match, str):
            context.missed(_name(op), op.location, match)
        elif reason := _shape_obstacle(op, match):
            context.missed(_name(op), op.location, reason)
        else:
            boxes[op] = match
    return boxes


def _is_one_box(type: Type, context: Context) -> bool:
    rows, columns = type.shape
    return rows <= 16 * context.options.num_warps and columns * type.element.bytes <= BANK_ROW_BYTES


def _is_aligned(pointers: AxisFacts) -> bool:
    _, divisor = max(zip(pointers.contiguity, pointers.divisibility, strict=True))
    return divisor >= CHUNK_BYTES


def _vectors_in(bodies: set[Block], structure: Structure) -> list[Op]:
    """Short vectors, such as scales, whose latency the loop's dots would otherwise wait for."""
    return [
        op
        for op in structure.ops
        if op.name == "load"
        and structure.blocks[op] in bodies
        and structure.users[op.result]
        and 1 < op.result.type.size == max(op.result.type.shape) <= MAX_BOX_SIDE
    ]


def _name(op: Op) -> str:
    return "tma" if op.name == "load" else "tma-store"


def _load_obstacle(load: Op, structure: Structure, context: Context) -> str | None:
    """The producer runs ahead of everything before the load, with a copy of its control flow."""
    if not context.enabled("warp-specialize"):
        return "bulk loads need a producer warp, and warp-specialize is off"
    if context.options.num_warps > MAX_CONSUMER_WARPS:
        return "the block has no room for a producer warp"
    if crowds_out_a_block(structure, context):
        return "4 warps with accumulators this large get no producer warp; try num_warps=8"
    if any(op.name == "while" for op in structure.ops):
        return "the kernel has a while loop"
    if any(map(sees_its_block, structure.ops)):
        return "the kernel's inline PTX would notice an extra warp or a persistent block"
    overtaken = _overtaken(load, structure)
    return structure.obstacle(load, overtaken) or _control_obstacle(load, structure)


def _overtaken(load: Op, structure: Structure) -> list[Op]:
    """The ops that a bulk load is not ordered after."""
    loops = structure.loops_around(load)
    ops = structure.ops[: structure.position[load]]
    if loops:
        ops += loops[-1].inside()
    return ops + [op for op in structure.ops if op.name == "store"]  # they use another memory proxy


def _control_obstacle(load: Op, structure: Structure) -> str | None:
    """The producer must take the consumers' path, though it may be far ahead or far behind."""
    for op in _steering_ops(load, structure):
        if any(value.type.shape for value in op.operands):
            return "whether it runs depends on a tile"
        if op.name == "load":
            if reason := structure.obstacle(op, structure.ops):
                return f"whether it runs depends on a load, and {reason}"
        elif op.name == "asm" or not is_pure(op):
            return f"whether it runs depends on the result of {op.name}"
    return None


def _steering_ops(load: Op, structure: Structure) -> list[Op]:
    """The ops that decide whether and how often `load` runs, control flow aside."""
    flows = flows_of(structure.ops, with_steering=True)
    return list(backward_slice(structure.steering_around(load), lambda op: True, flows).ops)


def _find_products(block: Block, warps: int, products: set[Value]) -> set[Value]:
    """Adds the results of large dots, and what elementwise work and control flow make of them."""
    for op in block.ops:
        for region in op.regions:
            _find_products(region, warps, products)
        is_derived = op.name in ELEMENTWISE and not products.isdisjoint(op.operands)
        if is_derived or is_large_product(op, warps):
            products.add(op.result)
        products.update([target for source, target in control_flows(op) if source in products])
    return products


def _store_obstacle(store: Op, structure: Structure, context: Context) -> str | None:
    """Nothing waits for a bulk store to land, so nothing may depend on it."""
    if not context.enabled("swizzle"):
        return "its staging buffer needs swizzle, which is off"
    if structure.loops_around(store):
        return "it is in a loop"
    for op in structure.ops:
        if effects_of(op).orders:
            return f"the kernel's {op.name} orders its accesses"
        if op is not store and op.name in MEMORY and structure.share_argument(store, op):
            return "the kernel has another access through the same argument"
    return None


def _shape_obstacle(op: Op, box: Box) -> str | None:
    shape, axis = Access(op).pointers.type.shape, box.array.axes[0]
    if op.name == "load" and axis is not None and is_vector(shape):
        return None
    if len(shape) != 2 or axis is None or shape[1 - axis] < MIN_ROWS:
        return f"the tile is not a matrix of at least {MIN_ROWS} rows"
    if op.name == "store" and (axis != 1 or box.array.element.bytes == 1):
        return "it does not store rows of elements of 2 bytes or more"
    return None
