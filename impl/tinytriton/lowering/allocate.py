"""Gives shared buffers their offsets. Buffers that are never live together share memory."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from itertools import count

from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.lowering.touches import SharedAccess, touches
from tinytriton.options import Context

_UNSHARED_BYTES = 4096


@dataclass
class _Lifetime:
    start: int
    end: int
    depth: int  # of the block that declares the buffer


def allocate_shared(kernel: Kernel, context: Context) -> None:
    """Sets each `shared_buffer`'s offset, and the bytes that the kernel needs."""
    lifetimes = _lifetimes(kernel.body)
    spare = _UNSHARED_BYTES * all(op.attrs["bytes"] <= _UNSHARED_BYTES for op in lifetimes)
    for buffer, life in lifetimes.items():  # reuse would cost a barrier to save a few bytes
        if (spare := spare - buffer.attrs["bytes"]) >= 0:
            life.end = sys.maxsize
    placed: list[tuple[int, int, _Lifetime]] = []
    for buffer in sorted(lifetimes, key=lambda op: (-op.attrs["align"], -op.attrs["bytes"])):
        life, size, align = lifetimes[buffer], buffer.attrs["bytes"], buffer.attrs["align"]
        taken = [
            (a, b) for a, b, other in placed if other.start <= life.end and life.start <= other.end
        ]
        offset = 0
        for start, end in sorted(taken):
            if start < offset + size and offset < end:
                offset = -(-end // align) * align
        buffer.attrs["offset"] = offset
        placed.append((offset, offset + size, life))
    kernel.require(shared_bytes=max((end for _, end, _ in placed), default=0))


def _lifetimes(body: Block) -> dict[Op, _Lifetime]:
    lifetimes: dict[Op, _Lifetime] = {}
    by_number: dict[int, Op] = {}
    clock, started = count(), set[Op]()  # a buffer lives from its first use

    def visit(block: Block, depth: int) -> set[Op]:
        """Gives the buffers of enclosing blocks that this one uses."""
        outer: set[Op] = set()
        for op in block.ops:
            now = next(clock)
            if op.name == "shared_buffer":
                lifetimes[op] = _Lifetime(now, now, depth)
                by_number[op.attrs["number"]] = op
            used = {by_number[a.buffer] for a in touches(op) if isinstance(a, SharedAccess)}
            if op.name == "roles":  # they run at once, so nothing declared before them is free
                used.update(lifetimes)
            for region in op.regions:
                used |= visit(region, depth + 1)
            for buffer in used:  # one used in a loop lives until the loop ends
                lifetimes[buffer].end = next(clock)
                if lifetimes[buffer].depth < depth:
                    outer.add(buffer)
                elif buffer not in started and op.name != "roles":
                    lifetimes[buffer].start = now
                    started.add(buffer)
        return outer

    visit(body, 0)
    producers = [region for op in body.ops if op.name == "roles" for region in op.regions[1:]]
    for op in (each for region in producers for each in region.walk()):
        if op in lifetimes:  # the producer may be anywhere, whatever the consumers are doing
            lifetimes[op].start, lifetimes[op].end = 0, sys.maxsize
    return lifetimes
