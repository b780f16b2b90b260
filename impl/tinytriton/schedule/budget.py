"""Shares a multiprocessor's shared memory and registers among blocks, rings and roles."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tinytriton.ir.core import Block, Op
from tinytriton.layout.dots import WARPGROUP
from tinytriton.layout.linear import WARP_SIZE
from tinytriton.options import Context
from tinytriton.schedule.structure import Structure

REGISTER_FILE = 65536
MAX_THREAD_REGISTERS = 255
PRODUCER_REGISTERS = 40
_BLOCK_OVERHEAD_BYTES = 1024  # what the hardware keeps per block
_MBARRIER_BYTES = 256
_ENOUGH_WARPS = 16


class Budget(NamedTuple):
    blocks: int  # that should fit on a multiprocessor
    at_launch: int | None = None  # registers per thread, if the producer gives its own away
    consumer: int = 0


def share_out(inner: list[Op], outer: list[Op], structure: Structure, context: Context) -> Budget:
    """Takes slots away from the rings of innermost loops, and of the rest, until they fit."""
    warps = context.options.num_warps
    accumulators: Counter[Block] = Counter()
    dots: Counter[Block] = Counter()
    for op in structure.ops:
        if op.name == "dot":
            accumulators[structure.blocks[op]] += op.result.type.size // (warps * WARP_SIZE)
            dots[structure.blocks[op]] += 1
    registers = max(accumulators.values()) * 9 // 8 + 20  # fitted to what ptxas reports
    staging = max(
        (op.attrs["staging"] for op in structure.ops if op.name == "box_store"), default=0
    )
    fixed = _BLOCK_OVERHEAD_BYTES + _MBARRIER_BYTES + staging * warps
    capacity = context.options.target.shared_bytes + _BLOCK_OVERHEAD_BYTES

    def size(slots: dict[Op, int]) -> int:
        return fixed + sum(count * int(ring.attrs["bytes"]) for ring, count in slots.items())

    slots = {ring: ring.attrs["slots"] for ring in inner + outer}
    least = {ring: min(slots[ring], 2 if ring in inner else 1) for ring in slots}
    # A lone dot waits for memory, and wants its slots. Several wait for each other, and want
    # other blocks to fill the gaps.
    wanted = least if max(dots.values()) > 1 else least | {ring: slots[ring] for ring in inner}
    most = max(1, min(capacity // size(wanted), _ENOUGH_WARPS // warps))
    budget = next(
        budget
        for blocks in range(most, 0, -1)
        if (budget := _with_blocks(blocks, registers, context))
    )
    while size(slots) > capacity // budget.blocks and slots != least:
        spare = [ring for ring in reversed(slots) if slots[ring] > least[ring]]
        ring = max(spare, key=lambda ring: (ring in outer, slots[ring]))
        slots[ring] -= 1
    for ring, count in slots.items():
        if ring in inner and count < ring.attrs["slots"]:
            goal = f"{budget.blocks} blocks" if budget.blocks > 1 else "the tiles"
            reason = f"num_stages is lowered to {count}, so that {goal} fit in shared memory"
            context.missed("pipeline", ring.location, reason)
        ring.attrs["slots"] = count
    return budget


def _registers_each(warps: int) -> int:
    """With that many warps on a multiprocessor, whose four schedulers have a file each."""
    per_scheduler = -(-warps // 4) * WARP_SIZE
    return min(MAX_THREAD_REGISTERS, REGISTER_FILE // 4 // per_scheduler // 8 * 8)


def _with_blocks(blocks: int, registers: int, context: Context) -> Budget | None:
    warps = context.options.num_warps
    plain = _registers_each(blocks * (warps + 1))
    at_launch, groups = _registers_each(blocks * (warps + WARPGROUP)), warps // WARPGROUP
    is_tight = plain < min(MAX_THREAD_REGISTERS, registers * 3 // 2)
    if groups and is_tight and not context.options.maxnreg:
        consumer = (at_launch * (groups + 1) - PRODUCER_REGISTERS) // groups // 8 * 8
        if consumer > plain and (blocks == 1 or registers + 32 <= consumer):
            return Budget(blocks, at_launch, consumer)
    return Budget(blocks) if blocks == 1 or registers <= plain else None
