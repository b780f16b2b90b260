"""Step 12: starting a loop's loads several turns before their tiles are needed."""

from __future__ import annotations

from .ir import BYTES, I32, PURE, Builder, Op, Type, walk
from .language import stretch
from .lowering import Layout, Lowering, Registers, rule
from .machine import Lanes, Warp, instruction, require_aligned
from .step05_shared import write_cell
from .step06_registers import runs
from .step09_tiles import SharedTile, read_tile


def pipeline_loop(code: Builder, loop: Op, rings: dict[Op, Op], stages: int) -> None:
    """Emit `loop`, so that each load in `rings` comes through its ring of `stages` slots."""
    # BEGIN ANSWER
    start, step = loop.args[0], loop.attr

    def start_turn(counter: Op) -> None:
        for load, ring in rings.items():
            start_copy(code, loop, load, counter, ring, slot(counter))
        code.emit("commit", [])

    def slot(counter: Op) -> Op:
        turn = code.arithmetic("idiv", code.arithmetic("sub", counter, start), step)
        return code.arithmetic("rem", turn, stages)

    for turn in range(stages - 1):
        start_turn(code.arithmetic("add", start, turn * step))
    top: list[Op] = []
    with code.inside(top):
        code.emit("wait", [], attr=stages - 2)
        code.emit("barrier", [])
        start_turn(code.arithmetic("add", loop, (stages - 1) * step))
        now = slot(loop)
    for load, ring in rings.items():
        load.name, load.args, load.attr = "read", [ring, now], None
    loop.body = top + loop.body
    code.ops.append(loop)
    code.emit("wait", [], attr=0)
    # END ANSWER


def start_copy(code: Builder, loop: Op, load: Op, counter: Op, ring: Op, slot: Op) -> None:
    """Start to copy what `load` reads when the loop's counter is `counter`, if it ever is."""
    inside, copies = set(loop.body), {loop: counter}

    def then(op: Op) -> Op:
        if op in inside and op not in copies:
            copies[op] = code.emit(op.name, [then(arg) for arg in op.args], op.type, op.attr)
        return copies.get(op, op)

    happens = stretch(code, code.arithmetic("lt", counter, loop.args[1]), load.type.shape)
    mask = code.arithmetic("and", then(load.args[1]), happens)
    code.emit("copy", [then(load.args[0]), mask, ring, slot], attr=load.attr)


def _early_loads(loop: Op) -> list[Op]:
    """The loads for a dot that move 16 bytes of a row at a time, from addresses known early."""
    unknown = set(loop.carried)
    for op in walk(loop.body):
        if op.name not in PURE or not unknown.isdisjoint(op.args):
            unknown.add(op)
    operands = [arg for op in loop.body if op.name == "dot" for arg in op.args[:2]]
    operands = [op.args[0] if op.name == "trans" else op for op in operands]
    return [
        op
        for op in loop.body
        if op in operands and op.name == "load_wide" and op.attr == (8, 1)
        if unknown.isdisjoint(op.args) and repr(op.args[2].attr) == "0.0"  # a copy fills with 0
    ]


def pipeline(ops: list[Op], stages: int) -> list[Op]:
    code = Builder()
    for op in ops:
        op.body = pipeline(op.body, stages) if op.body else []
        if stages > 1 and (loads := _early_loads(op)):
            rings = {load: code.emit("ring", [], I32, (load.type, stages)) for load in loads}
            code.emit("barrier", [])  # a ring may lie where an earlier tile is still being read
            pipeline_loop(code, op, rings, stages)
        else:
            code.ops.append(op)
    return code.ops


def _shared_tile(low: Lowering, ring: Op) -> SharedTile:
    return SharedTile(ring.attr[0], 0 if "padding" in low.off else 8)


def _slot_address(low: Lowering, ring: Op, slot: Op) -> Op:
    within = low.arithmetic("mul", low.scalar(slot), _shared_tile(low, ring).bytes)
    return low.arithmetic("add", low.scalar(ring), within)


@rule("ring")
def lower_ring(low: Lowering, op: Op, layout: Layout) -> Registers:
    size = _shared_tile(low, op).bytes * op.attr[1]
    base = low.scratch(size)
    low.reserved_bytes += size
    return {0: low.const(base)}


@rule("copy")
def lower_copy(low: Lowering, op: Op, layout: Layout) -> Registers:
    pointers, masks = (low.registers(arg, layout) for arg in op.args[:2])
    shared = _shared_tile(low, op.args[2])
    mine = low.arithmetic("add", _slot_address(low, *op.args[2:]), shared.mine(low, layout))
    for first, *_ in runs(layout, op.attr.width):
        low.emit("copy", [pointers[first], masks[first], mine], attr=shared.address(first))
    return {}


@rule("read")
def lower_read(low: Lowering, op: Op, layout: Layout) -> Registers:
    return read_tile(low, _shared_tile(low, op.args[0]), _slot_address(low, *op.args), layout)


@rule("commit", "wait", "barrier")
def lower_unchanged(low: Lowering, op: Op, layout: Layout) -> Registers:
    return {0: low.emit(op.name, [], attr=op.attr)}


@rule("dot")
def lower_plain_dot(low: Lowering, op: Op, layout: Layout) -> Registers:
    """Without tensor cores, a thread reads the whole row and column of each of its elements."""
    (rows, depth), columns = op.args[0].type.shape, op.type.shape[1]
    a = low.registers(op.args[0], layout.mapped(rows * depth, lambda i: i // columns * depth))
    b = low.registers(op.args[1], layout.mapped(depth * columns, lambda i: i % columns))
    a, b = ({at: low.emit("cast", [x], Type("f32")) for at, x in t.items()} for t in (a, b))
    acc = dict(low.registers(op.args[2], layout))
    for k in range(depth):
        for at in acc:
            row, column = divmod(at, columns)
            product = low.arithmetic("mul", a[row * depth + k], b[k * columns + column])
            acc[at] = low.arithmetic("add", acc[at], product)
    return acc


@instruction("copy")
def copy(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    size = BYTES[op.args[0].type.element]
    for pointer, on, start in zip(*args, strict=True):
        require_aligned(start + op.attr, 16)
        require_aligned(pointer.address, 16)
        for i, address in enumerate(range(start + op.attr, start + op.attr + 16, size)):
            write_cell(warp.shared, address, (pointer + i).read() if on else 0.0)
            warp.shared.in_flight.add(address)
            warp.copies[-1].append(address)
    return []


@instruction("commit")
def commit(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    warp.copies.append([])
    return []


@instruction("wait")
def wait(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    """Copies arrive at the last moment that they may, so a missing wait always shows."""
    while len(warp.copies) - 1 > op.attr:
        arrived = warp.copies.pop(0)
        warp.shared.in_flight.difference_update(arrived)
        warp.shared.was_written.update(arrived)
    return []
