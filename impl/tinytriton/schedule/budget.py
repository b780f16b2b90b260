"""Shares a multiprocessor's shared memory and registers among blocks, rings and roles."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tinytriton.analysis.flow import constant_range, is_chain
from tinytriton.analysis.pressure import registers_each, rounded_down
from tinytriton.ir.core import Op
from tinytriton.layout.shared import CHUNK_BYTES, is_vector
from tinytriton.options import Context
from tinytriton.schedule.structure import Structure
from tinytriton.targets import WARP_SIZE, WARPGROUP, Feature

STAGED_BOX_BYTES = 16 * 128  # the rows of one warp, a panel wide
_PRODUCER_SHARES = ((16, 32), (0, 0))  # its extra registers, if consumers can then spare that many
_ADDRESS_REGISTERS = 40  # of a producer that computes addresses, beside those that it holds
_MOST_PRODUCER_REGISTERS = 88
_MBARRIER_BYTES = 512
_ENOUGH_WARPS, _FEW_WARPS = 16, 4  # on a multiprocessor


class Budget(NamedTuple):
    blocks: int  # that should fit on a multiprocessor
    at_launch: int | None = None  # registers per thread, if the producer gives its own away
    by_role: tuple[int, ...] = ()


class Producer(NamedTuple):
    warps: int = 1
    registers: int = 24  # the fewest that it can work with


ADDRESSING_PRODUCER = Producer(registers=_ADDRESS_REGISTERS)


def producer_for(loads: list[Op]) -> Producer:
    """A load that is no box yet counts as gathered."""
    if all(op.name == "box_load" for op in loads):
        return Producer()
    tiles = [op.result.type for op in loads if op.name in ("load", "gathered_load")]
    gathered = sum(t.bytes for t in tiles if t.shape and not is_vector(t.shape))
    pointers = -(-gathered // (CHUNK_BYTES * WARPGROUP * WARP_SIZE))  # of each thread
    registers = _ADDRESS_REGISTERS + -(-pointers // 4) * 8
    return Producer(WARPGROUP if gathered else 1, min(registers, _MOST_PRODUCER_REGISTERS))


def bytes_per_block(blocks: int, context: Context) -> int:
    """For its buffers, if that many are to fit on a multiprocessor."""
    target = context.options.target
    reserved = target.limits.reserved_shared_bytes
    return (target.shared_bytes + reserved) // blocks - reserved - _MBARRIER_BYTES


def blocks_with(size: int, context: Context) -> int:
    """How many fit on a multiprocessor, if each takes that much shared memory."""
    target = context.options.target
    reserved = target.limits.reserved_shared_bytes
    return (target.shared_bytes + reserved) // (size + reserved)


def slots_without_producer(loop: Op, asked: int, slot_bytes: int, context: Context) -> int:
    """Two, where other blocks or the L1 cache make better use of the memory than more slots."""
    warps, indices = context.options.num_warps, constant_range(loop)
    is_short = indices is not None and not indices[asked:]
    is_starved = blocks_with(asked * slot_bytes, context) * warps <= _FEW_WARPS
    if asked > 2 and (warps == 1 or (is_starved and (is_short or is_chain(loop)))):
        reason = "num_stages is lowered to 2, which leaves memory for other blocks"
        context.missed("pipeline", loop.location, reason)
        return 2
    return asked


def crowds_out_a_block(structure: Structure, context: Context, producer: Producer) -> bool:
    """Two warpgroups can have 255 registers a thread only if there is no other warp."""
    is_one_group = context.options.num_warps == WARPGROUP
    return is_one_group and not _with_blocks(2, structure.registers, producer, context)


def share_out(
    inner: list[Op], outer: list[Op], producer: Producer, structure: Structure, context: Context
) -> Budget:
    """Takes slots away from the rings of innermost loops, and of the rest, until they fit."""
    target, warps = context.options.target, context.options.num_warps
    stores = [op for op in structure.ops if op.name == "box_store"]
    staging = warps * STAGED_BOX_BYTES if stores else 0  # for one buffer per warp
    capacity = target.shared_bytes + target.limits.reserved_shared_bytes

    def size(slots: dict[Op, int]) -> int:
        rings = sum(count * int(ring.attrs["bytes"]) for ring, count in slots.items())
        return target.limits.reserved_shared_bytes + _MBARRIER_BYTES + staging + rings

    slots = {ring: ring.attrs["slots"] for ring in inner + outer}
    least = {ring: min(slots[ring], 2 if ring in inner else 1) for ring in slots}
    # A lone dot waits for memory, and wants its slots. Several wait for each other, and want
    # other blocks to fill the gaps.
    dots = Counter(structure.blocks[op] for op in structure.ops if op.name == "dot")
    has_lone_dots = max(dots.values(), default=0) <= 1
    wanted = least | {ring: slots[ring] for ring in inner} if has_lone_dots else least
    blocks = max(1, min(capacity // size(wanted), _ENOUGH_WARPS // warps))
    if warps > WARPGROUP and structure.loops_over_tiles:  # its grid is one block per multiprocessor
        blocks = 1
    while not (budget := _with_blocks(blocks, structure.registers, producer, context)):
        blocks -= 1

    while size(slots) > capacity // blocks and slots != least:
        spare = [ring for ring in reversed(slots) if slots[ring] > least[ring]]
        slots[max(spare, key=lambda ring: (ring in outer, slots[ring]))] -= 1
    if size(slots) + staging > capacity // blocks:
        for store in stores:
            store.attrs["buffers"] = 1
    for ring, count in slots.items():
        if ring in inner and count < ring.attrs["slots"]:
            goal = f"{blocks} blocks" if blocks > 1 else "the tiles"
            reason = f"num_stages is lowered to {count}, so that {goal} fit in shared memory"
            context.missed("pipeline", ring.location, reason)
        ring.attrs["slots"] = count
    return budget


def _with_blocks(
    blocks: int, registers: int, producer: Producer, context: Context
) -> Budget | None:
    """None if that many blocks, a producer in each, leave a consumer too few registers."""
    limits = context.options.target.limits
    plain = registers_each(blocks * (context.options.num_warps + producer.warps), limits)
    is_tight = plain < min(limits.registers_per_thread, registers * 3 // 2)
    if is_tight and (budget := _with_handover(blocks, registers, plain, producer, context)):
        return budget
    return Budget(blocks) if blocks == 1 or registers <= plain else None


def _with_handover(
    blocks: int, registers: int, plain: int, producer: Producer, context: Context
) -> Budget | None:
    """The producer gives registers to the consumers, if that gets them more than `plain`."""
    options, groups = context.options, context.options.num_warps // WARPGROUP
    if not options.target.has(Feature.REGISTER_HANDOVER):
        return None
    if not groups or blocks * groups > max(2, groups):
        return None
    at_launch = registers_each(blocks * (options.num_warps + WARPGROUP), options.target.limits)
    for extra, margin in _PRODUCER_SHARES:
        left = at_launch * (groups + 1) - producer.registers - extra
        consumer = rounded_down(left // groups, options.target.limits)
        is_last_resort = blocks == 1 and not margin
        is_allowed = consumer <= (options.maxnreg or consumer)
        if is_allowed and consumer > plain and (registers + margin <= consumer or is_last_resort):
            return Budget(blocks, at_launch, (consumer, producer.registers + extra))
    return None
