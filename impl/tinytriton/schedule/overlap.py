"""Waits for each wgmma as late as possible, and frees each ring slot as early as possible."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container

from tinytriton.analysis.flow import count_uses
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.layout.dots import is_wgmma
from tinytriton.layout.shared import SharedLayout
from tinytriton.options import Context
from tinytriton.schedule.structure import inputs

_COPIES = ("copy_tile", "copy_commit")
_MAX_IN_FLIGHT = 192  # with more accumulators, the registers that a running dot holds would spill


def overlap_dots(kernel: Kernel, context: Context) -> None:
    if any(op.name in ("dot", "ring") for op in kernel.body.walk()):
        _visit(kernel.body, None, count_uses(kernel.body), context)


def _visit(block: Block, parent: Op | None, uses: Counter[Value], context: Context) -> list[Op]:
    """Gives the ops that must follow `parent`."""
    releases = _releases(block)
    is_stream = parent is not None and _is_stream(parent, uses)
    late = _defer_copies(block) if is_stream else []
    accumulators = sum(op.result.type.layout.count for op in block.ops if is_wgmma(op))
    is_crowded = accumulators > _MAX_IN_FLIGHT
    ops: list[Op] = []
    running: list[Op] = []
    held: dict[Op, list[Op]] = {}  # releases that wait for a dot

    def wait_for(count: int) -> None:
        done, running[:] = running[:count], running[count:]
        continued = {dot.operands[2] for dot in done + running}
        owners = [dot for dot in done if dot.result not in continued]
        ops.append(_wait_on(owners, [0] * len(owners), len(running)))
        ops.extend(release for dot in done for release in held.pop(dot, ()))

    for op in block.ops:
        if op.name == "yield" and is_stream:
            break
        needed = op.operands[:2] if is_wgmma(op) else op.operands
        last = max((i for i, dot in enumerate(running) if dot.result in needed), default=-1)
        is_boundary = op.name in ("for", "while", "if", "yield", "barrier")
        if is_wgmma(op) and uses[op.operands[2]] > 1:  # it would overwrite what others need
            is_boundary = any(dot.result is op.operands[2] for dot in running)
        is_boundary |= is_crowded and not is_stream
        if running and (is_boundary or last >= 0):
            wait_for(len(running) if is_boundary else last + 1)
        ops.append(op)
        for region in op.regions:
            ops += _visit(region, op, uses, context)
        if is_wgmma(op):
            running.append(op)
        for release, readers in releases.get(op, ()):
            reader = next((dot for dot in reversed(running) if dot in readers), None)
            (ops if reader is None else held.setdefault(reader, [])).append(release)
    if not is_stream:
        block.ops = ops
        return []

    # This iteration's dots keep running, and the previous iteration's slots are freed.
    assert parent is not None
    context.applied("wgmma", running[0].location, "it overlaps the next iteration's")
    lagging = [release for dot in running for release in held.get(dot, ())]
    for release in lagging:
        release.attrs["lagging"] = True
    block.ops = [*ops, _wait_on([], [], len(running)), *lagging, *late, block.ops[-1]]
    positions = [i for i, value in enumerate(block.yielded) if value.op in running]
    last_releases = [Op(op.name, op.operands[:1], (), op.attrs, (), op.location) for op in lagging]
    return [_wait_on([parent] * len(positions), positions, 0), *last_releases]


def _wait_on(owners: list[Op], positions: list[int], pending: int) -> Op:
    """A wait that takes over those results, so that their users come to depend on it."""
    wait = Op(
        "dot_wait", attrs={"pending": pending}, location=owners[0].location if owners else None
    )
    for owner, position in zip(owners, positions, strict=True):
        result = owner.results[position]
        owner.results[position] = Value(result.type, owner)
        result.op = wait
        wait.operands.append(owner.results[position])
        wait.results.append(result)
    return wait


def _releases(block: Block) -> dict[Op, list[tuple[Op, list[Op]]]]:
    """By the last op that reads each acquired slot: its release, and all its readers."""
    acquired: dict[Value, Op] = {}
    readers: dict[Op, list[Op]] = {}
    for op in block.ops:
        if op.name == "ring_acquire":
            acquired[op.result], readers[op] = op, [op]
        elif acquired:
            for acquire in {acquired[value] for value in inputs(op) if value in acquired}:
                readers[acquire].append(op)
                if op.name in ("slot", "permute") and _is_shared(op.result):
                    acquired[op.result] = acquire
    releases: dict[Op, list[tuple[Op, list[Op]]]] = {}
    for acquire, ops in readers.items():
        release = Op("ring_release", [*acquire.operands, acquire.result], location=acquire.location)
        if any(_reads_with_loads(op, acquired) for op in ops):
            release.attrs["fenced"] = True
        releases.setdefault(ops[-1], []).append((release, ops))
    return releases


def _reads_with_loads(op: Op, slots: Container[Value]) -> bool:
    """Unlike wgmma's reads, these can still be under way when a bulk copy refills the slot."""
    if any(_reads_with_loads(inner, slots) for region in op.regions for inner in region.ops):
        return True
    is_view = op.name in ("slot", "permute")
    return not (is_view or is_wgmma(op)) and any(value in slots for value in op.operands)


def _is_shared(value: Value) -> bool:
    return isinstance(value.type.layout, SharedLayout)


def _is_stream(loop: Op, uses: Counter[Value]) -> bool:
    """Whether the loop's dots only accumulate, from operands that outlast the iteration."""
    body = loop.regions[0]
    dots = [op for op in body.ops if is_wgmma(op)]
    if loop.name != "for" or not dots or any(op.name in ("for", "while", "if") for op in body.ops):
        return False
    has_ring = "stages" in loop.attrs
    if sum(op.name == "barrier" for op in body.ops) > has_ring:
        return False
    continued = {dot.operands[2]: dot.result for dot in dots}
    accumulated = set()
    for value, yielded in zip(body.args[1:], body.yielded, strict=True):
        chain = []
        while value in continued and uses[value] == 1:
            value = continued[value]
            chain.append(value)
        if value is yielded and uses[value] == 1:
            accumulated.update(chain)
    own = set(body.ops)
    return all(
        dot.result in accumulated and all(_stays(operand, own) for operand in dot.operands[:2])
        for dot in dots
    )


def _stays(operand: Value, loop_ops: set[Op]) -> bool:
    if not _is_shared(operand):
        return False
    op = operand.op
    while op in loop_ops and op is not None and op.name == "permute":
        op = op.operands[0].op
    if op is None or op not in loop_ops:
        return True
    ring = op.operands[0].op if op.name == "slot" else None
    return ring is not None and ring.attrs["slots"] >= (2 if ring.attrs.get("signalled") else 3)


def _defer_copies(block: Block) -> list[Op]:
    """Takes out the copies that refill the slot which the previous iteration's dots still read."""
    copies = [op for op in block.ops if op.name in _COPIES]
    block.ops = [op for op in block.ops if op.name not in _COPIES]
    return [Op("barrier", location=copies[0].location), *copies] if copies else []
