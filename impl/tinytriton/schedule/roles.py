"""Warp specialisation: a producer warp issues the bulk loads, and the user's warps consume them.

Both roles start as copies of the kernel. The producer keeps only what its loads need. They meet
at rings, which the producer fills in the order in which the consumers read them.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from tinytriton.analysis.effects import may_write
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.ir.roles import WARPGROUP
from tinytriton.ir.types import I32, Type
from tinytriton.layout.linear import WARP_SIZE
from tinytriton.layout.shared import is_vector
from tinytriton.options import Context
from tinytriton.passes.dce import remove_dead
from tinytriton.schedule.budget import share_out
from tinytriton.schedule.rings import Cargo, pack, stages_of
from tinytriton.schedule.structure import Structure, inputs


@dataclass
class _Channel:
    """The loads of one block that feed one dot. They share a slot and its mbarriers."""

    block: Block
    cargo: list[Cargo]
    ring: Op
    is_inner: bool  # in a loop that has no other loads within it


def specialise_warps(kernel: Kernel, context: Context) -> None:
    structure = Structure(kernel)
    channels = _channels(kernel, structure, context)
    if not channels:
        return
    inner = list(dict.fromkeys(channel.ring for channel in channels if channel.is_inner))
    outer = [channel.ring for channel in channels if not channel.is_inner]
    budget = share_out(inner, outer, structure, context)
    writes = set(filter(may_write, structure.ops))
    for channel in channels:
        _connect(channel, writes)
        slots, location = channel.ring.attrs["slots"], channel.cargo[0].load.location
        context.applied("warp-specialize", location, "a producer warp issues this load")
        context.applied("pipeline", location, f"copied through a ring of {slots} slots")
    consumer = Block()
    consumer.ops = kernel.body.ops
    producer = consumer.clone({})
    remove_dead(producer, lambda op: op.name not in ("ring_reserve", "bulk_load"))
    for block in (consumer, *(region for op in structure.ops for region in op.regions)):
        block.ops = [op for op in block.ops if op.name not in ("ring_reserve", "bulk_load")]
    # The partner's consumers signal this block's mbarriers, so it must outlive them.
    drains = [Op("ring_drain", [ring.result]) for ring in inner + outer if ring.attrs.get("paired")]
    producer.ops[-1:-1] = drains
    warps = context.options.num_warps
    roles = Op("roles", attrs={"warps": (warps, 1)}, regions=[consumer, producer])
    kernel.body.ops = [*inner, *outer, roles, Op("yield")]
    kernel.attrs["threads"] = (warps + (WARPGROUP if budget.at_launch else 1)) * WARP_SIZE
    if budget.at_launch:
        roles.attrs["registers"] = budget.by_role
        kernel.attrs |= {"min_blocks": budget.blocks, "max_registers": budget.at_launch}


def _groups(structure: Structure) -> list[list[Op]]:
    """The loads that travel together: a dot's operands, with any vectors that are loaded nearby."""
    groups: dict[tuple[Block, int, Op | None], list[Op]] = defaultdict(list)
    loads = [op for op in structure.ops if op.name == "box_load"]
    for load in sorted(loads, key=lambda load: is_vector(load.result.type.shape)):
        # Across a loop, the consumer could wait for a slot that the producer has not reached.
        block = structure.blocks[load]
        stretch = sum(op.name in ("for", "if") for op in block.ops[: block.ops.index(load)])
        key = block, stretch, structure.dot_fed_by(load.result)
        if is_vector(load.result.type.shape):
            key = next((other for other in reversed(groups) if other[:2] == key[:2]), key)
        groups[key].append(load)
    return list(groups.values())


def _channels(kernel: Kernel, structure: Structure, context: Context) -> list[_Channel]:
    channels: list[_Channel] = []
    for loads in _groups(structure):
        block, loops = structure.blocks[loads[0]], structure.loops_around(loads[0])
        cargo, size = pack({load: load.attrs["array"].axes[0] for load in loads}, context)
        nested = [op for parent in block.ops for region in parent.regions for op in region.walk()]
        is_inner = any(not loop.attrs.get("independent") for loop in loops) and not any(
            op.name == "box_load" for op in nested
        )
        limit = kernel.attrs["max_stages"]
        slots = stages_of(loops[0], limit, context) if is_inner else min(1 + bool(loops), limit)
        attrs = {"slots": slots, "bytes": size, "signalled": True}
        ring = Op("ring", (), [Type(I32)], attrs, (), loads[0].location)
        if is_inner:  # innermost loops never hold slots at the same time, so they share rings
            taken = {other.ring for other in channels if other.block is block}
            free = [other.ring for other in channels if other.is_inner and other.ring not in taken]
            ring = next((other for other in free if _can_serve(other, slots, size)), ring)
            ring.attrs["bytes"] = max(size, ring.attrs["bytes"])
        if any(load.attrs.get("paired") for load in loads):
            ring.attrs["paired"] = True
        channels.append(_Channel(block, cargo, ring, is_inner))
    return channels


def _can_serve(ring: Op, slots: int, size: int) -> bool:
    return bool(ring.attrs["slots"] == slots and size / 2 < ring.attrs["bytes"] < size * 2)


def _connect(channel: _Channel, writes: set[Op]) -> None:
    """Replaces the loads by both roles' ops, just before the first op that needs one of them."""
    block, ring = channel.block, channel.ring.result
    loads = [item.load for item in channel.cargo]
    results = {load.result for load in loads}
    positions = list(map(block.ops.index, loads))
    first_use = next(  # a write might land on what is still being loaded
        position
        for position, op in enumerate(block.ops)
        if position > min(positions)
        and (results.intersection(inputs(op)) or (op in writes) or op.name == "yield")
    )
    consuming, producing = Builder(Block(), loads[0].location), Builder(Block(), loads[0].location)
    index = consuming.value("ring_acquire", [ring], Type(I32))
    views = {item.load.result: item.view(consuming, ring, index) for item in channel.cargo}
    size = sum(item.layout.bytes for item in channel.cargo)
    index = producing.value("ring_reserve", [ring], Type(I32), bytes=size)
    for item in channel.cargo:
        producing.location = item.load.location
        slot = item.view(producing, ring, index)
        producing.op("bulk_load", [slot, ring, index, *item.load.operands], **item.load.attrs)
    ops = []
    for position, op in enumerate(block.ops):
        ops += consuming.block.ops * (position == first_use)
        ops += producing.block.ops if position == max(positions) else [op] * (op not in loads)
    block.ops = ops
    block.substitute(views)
