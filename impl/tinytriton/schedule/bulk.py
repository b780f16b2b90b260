"""Chooses the loads and stores that become bulk tensor copies (TMA).

%p = addptr %base, %offsets
%a = load %p, %mask, %zero      ->      %a = box_load %x, %y {array=...}
...                                     ...
store %q, %sum, %inside                 box_store %sum, %x, %y {array=..., buffers=2}
"""

from __future__ import annotations

from tinytriton.analysis.axes import AxisFacts
from tinytriton.analysis.effects import effects_of
from tinytriton.analysis.flow import control_flows, holds_dot
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.tile_ops import ELEMENTWISE, MEMORY
from tinytriton.ir.types import Type
from tinytriton.ir.views import LOOPS, Access
from tinytriton.layout.accesses import Patterns
from tinytriton.layout.dots import is_large_product
from tinytriton.layout.shared import BANK_ROW_BYTES, CHUNK_BYTES, is_vector
from tinytriton.options import Context
from tinytriton.passes.boxes import Box, apply_boxes, match_boxes
from tinytriton.schedule import running_ahead
from tinytriton.schedule.budget import ADDRESSING_PRODUCER, Producer
from tinytriton.schedule.rings import copy_bytes, copy_obstacle
from tinytriton.schedule.structure import Structure
from tinytriton.targets import Feature

MAX_BOX_SIDE = 256
MIN_ROWS = 8


def use_bulk_copies(kernel: Kernel, context: Context) -> None:
    if not context.options.target.has(Feature.BULK_COPIES):
        return
    structure = Structure(kernel, context)
    boxes = _find_boxes(structure, _candidates(structure, context), context)
    matrices = [op for op in boxes if op.name == "load" and structure.is_multiplied(op)]
    if not any(map(structure.loops_around, matrices)):  # the loads are not worth a producer
        boxes = {op: box for op, box in boxes.items() if op.name != "load"}
    if not boxes:
        return
    stores = [op for op in boxes if op.name == "store"]
    for op, box in boxes.items():
        context.applied(_name(op), op.location, f"the {op.name} is a bulk copy")
        if box.guards:
            context.applied("tma-guards", op.location, "the kernel tests that each tile is a box")
        if op.name == "load":  # an overlap rules out any producer, in one step
            for name in filter(context.enabled, ("tma", "producer-copies")):
                running_ahead.assume_order(name, op, structure)
    structure.assume_apart("tma-store", stores, structure.ops)
    is_one_box = all(_is_one_box(Access(op).values.type, context) for op in stores)
    apply_boxes(kernel, boxes)
    for op in stores:
        op.attrs["buffers"] = 1 if is_one_box else 2
    _order_iterations([op for op in stores if structure.loops_around(op)], structure)


def _order_iterations(stores: list[Op], structure: Structure) -> None:
    """Bulk stores land in any order, and the next iteration's may be to the same place."""
    for block, first in {structure.blocks[op]: op for op in reversed(stores)}.items():
        block.ops.insert(block.ops.index(first), Op("stores_landed", location=first.location))


def _candidates(structure: Structure, context: Context) -> dict[Op, str | None]:
    """The accesses that a bulk copy would speed up, and why the schedule cannot allow it."""
    obstacles: dict[Op, str | None] = {}
    if context.enabled("tma") and context.enabled("pipeline"):
        loads = [op for op in structure.ops if op.name == "load" and structure.is_multiplied(op)]
        if loops := {structure.blocks[op] for op in loads if structure.loops_around(op)}:
            loads = [op for op in loads if op not in structure.addressing]
            loads += structure.vectors_in(loops)
            reason = running_ahead.kernel_obstacle(structure, context, Producer())
            obstacles |= {op: reason or running_ahead.load_obstacle(op, structure) for op in loads}
    if context.enabled("tma-store"):
        products = _find_products(structure.kernel.body, context.options.num_warps, set())
        for op in structure.ops:
            if op.name == "store" and Access(op).values in products:
                obstacles[op] = _store_obstacle(op, structure, context)
    return obstacles


def _find_boxes(
    structure: Structure, obstacles: dict[Op, str | None], context: Context
) -> dict[Op, Box]:
    if not obstacles:
        return {}
    patterns = Patterns(structure.kernel, context)
    for op in obstacles:  # the launch would only find the same, and have to compile again
        if not obstacles[op] and not _is_aligned(patterns.claimed[Access(op).pointers]):
            obstacles[op] = "its rows are not known to start on 16-byte boundaries"
    free = [op for op, reason in obstacles.items() if reason is None]
    matches = match_boxes(structure.kernel, free)
    failed = [op for op in free if isinstance(matches[op], str)]
    if retried := [op for op in failed if _may_guard(op, structure, patterns, context)]:
        matches |= match_boxes(structure.kernel, retried, with_guards=True)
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


def _may_guard(op: Op, structure: Structure, patterns: Patterns, context: Context) -> bool:
    """The producer copies a tile that fails its guard in vectors, so those must be possible."""
    if not (op.name == "load" and context.enabled("tma-guards") and structure.is_multiplied(op)):
        return False
    if copy_obstacle(op, patterns) or copy_bytes(op, patterns) < CHUNK_BYTES:
        return False
    if running_ahead.kernel_obstacle(structure, context, ADDRESSING_PRODUCER):
        return False
    return not running_ahead.address_obstacle(op, structure)


def _is_one_box(type: Type, context: Context) -> bool:
    rows, columns = type.shape
    return rows <= 16 * context.options.num_warps and columns * type.element.bytes <= BANK_ROW_BYTES


def _is_aligned(pointers: AxisFacts) -> bool:
    _, divisor = max(zip(pointers.contiguity, pointers.divisibility, strict=True))
    return divisor >= CHUNK_BYTES


def _name(op: Op) -> str:
    return "tma" if op.name == "load" else "tma-store"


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
    loops = structure.loops_around(store)
    if loops and not any(op.name in LOOPS and holds_dot(op) for op in loops[0].inside()):
        return "it is in an innermost loop, which would wait for it to land"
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
