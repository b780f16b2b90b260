"""Shares a multiprocessor's shared memory and registers among blocks, rings and roles."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tinytriton.ir.core import Block, Op
from tinytriton.ir.roles import WARPGROUP
from tinytriton.layout.linear import WARP_SIZE
from tinytriton.options import Context
from tinytriton.schedule.structure import Structure

STAGED_BOX_BYTES = 16 * 128  # the rows of one warp, a panel wide
REGISTER_FILE = 65536
MAX_THREAD_REGISTERS = 255
_PRODUCER_SHARES = ((40, 32), (24, 0))  # its registers, if the consumers can then spare that many
_BLOCK_OVERHEAD_BYTES = 1024  # what the hardware keeps per block
_MBARRIER_BYTES = 256
_ENOUGH_WARPS = 16


class Budget(NamedTuple):
    blocks: int  # that should fit on a multiprocessor
    at_launch: int | None = None  # registers per thread, if the producer gives its own away
    by_role: tuple[int, ...] = ()


def estimate_registers(structure: Structure, context: Context) -> int:
    """Per thread, from the accumulators. The factors are fitted to what ptxas reports."""
    accumulators: Counter[Block] = Counter()
    for op in structure.ops:
        if op.name == "dot":
            accumulators[structure.blocks[op]] += op.result.type.size
    return (
        max(accumulators.values(), default=0) // (context.options.num_warps * WARP_SIZE) * 9 // 8
        + 16
    )


def crowds_out_a_block(structure: Structure, context: Context) -> bool:
    """Two warpgroups can have 255 registers a thread only if there is no other warp."""
    is_one_group = context.options.num_warps == WARPGROUP
    return is_one_group and not _with_blocks(2, estimate_registers(structure, context), context)


def share_out(inner: list[Op], outer: list[Op], structure: Structure, context: Context) -> Budget:
    """Takes slots away from the rings of innermost loops, and of the rest, until they fit."""
    warps, registers = context.options.num_warps, estimate_registers(structure, context)
    dots = Counter(structure.blocks[op] for op in structure.ops if op.name == "dot")
    stores = [op for op in structure.ops if op.name == "box_store"]
    staging = bool(stores) * warps * STAGED_BOX_BYTES  # per buffer
    fixed = _BLOCK_OVERHEAD_BYTES + _MBARRIER_BYTES + staging
    capacity = context.options.target.shared_bytes + _BLOCK_OVERHEAD_BYTES

    def size(slots: dict[Op, int]) -> int:
        return fixed + sum(count * int(ring.attrs["bytes"]) for ring, count in slots.items())

    slots = {ring: ring.attrs["slots"] for ring in inner + outer}
    least = {ring: min(slots[ring], 2 if ring in inner else 1) for ring in slots}
    # A lone dot waits for memory, and wants its slots. Several wait for each other, and want
    # other blocks to fill the gaps.
    wanted = (
        least
        if max(dots.values(), default=0) > 1
        else least | {ring: slots[ring] for ring in inner}
    )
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
    if size(slots) + staging > capacity // budget.blocks:
        for store in stores:
            store.attrs["staging"] = STAGED_BOX_BYTES
    for ring, count in slots.items():
        if ring in inner and count < ring.attrs["slots"]:
            goal = f"{budget.blocks} blocks" if budget.blocks > 1 else "the tiles"
            reason = f"num_stages is lowered to {count}, so that {goal} fit in shared memory"
            context.missed("pipeline", ring.location, reason)
        ring.attrs["slots"] = count
    return budget


def registers_each(warps: int) -> int:
    """With that many warps on a multiprocessor, whose four schedulers have a file each."""
    per_scheduler = -(-warps // 4) * WARP_SIZE
    return min(MAX_THREAD_REGISTERS, REGISTER_FILE // 4 // per_scheduler // 8 * 8)


def _with_blocks(blocks: int, registers: int, context: Context) -> Budget | None:
    warps = context.options.num_warps
    plain = registers_each(blocks * (warps + 1))
    at_launch, groups = registers_each(blocks * (warps + WARPGROUP)), warps // WARPGROUP
    is_tight = plain < min(MAX_THREAD_REGISTERS, registers * 3 // 2)
    if groups and is_tight and blocks * groups <= max(2, groups) and not context.options.maxnreg:
        for producer, margin in _PRODUCER_SHARES:
            consumer = (at_launch * (groups + 1) - producer) // groups // 8 * 8
            is_enough = registers + margin <= consumer or (blocks == 1 and not margin)
            if consumer > plain and is_enough:
                return Budget(blocks, at_launch, (consumer, producer))
    return Budget(blocks) if blocks == 1 or registers <= plain else None
