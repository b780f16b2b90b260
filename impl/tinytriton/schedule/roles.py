"""Warp specialisation: a producer warp issues the bulk loads, and the user's warps consume them.

Both roles start as copies of the kernel. The producer keeps only what its loads need. They meet
at rings, which the producer fills in the order in which the consumers read them.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import I32, Type
from tinytriton.layout.dots import WARPGROUP
from tinytriton.layout.linear import WARP_SIZE
from tinytriton.options import Context
from tinytriton.passes.dce import remove_dead
from tinytriton.schedule.bulk import STAGING_BYTES_PER_WARP
from tinytriton.schedule.rings import Cargo, pack, stages_of
from tinytriton.schedule.structure import Structure, inputs

REGISTER_FILE = 65536
_BLOCK_OVERHEAD_BYTES = 1024  # what the hardware keeps per block
_MBARRIER_ALLOWANCE = 512
_MANY_ACCUMULATORS = 96


@dataclass
class _Channel:
    """The loads of one block that feed one dot. They share a slot and its mbarriers."""

    block: Block
    cargo: list[Cargo]
    ring: Op


def specialise_warps(kernel: Kernel, context: Context) -> None:
    structure = Structure(kernel)
    channels = _channels(kernel, structure, context)
    if not channels:
        return
    rings = list(dict.fromkeys(channel.ring for channel in channels))
    size = _fit(rings, structure, context)
    for channel in channels:
        _connect(channel)
        slots, location = channel.ring.attrs["slots"], channel.cargo[0].load.location
        context.applied("warp-specialize", location, "a producer warp issues this load")
        context.applied("pipeline", location, f"copied through a ring of {slots} slots")
    consumer = Block()
    consumer.ops = kernel.body.ops
    producer = consumer.clone({})
    remove_dead(producer, lambda op: op.name not in ("ring_reserve", "bulk_load"))
    for block in (consumer, *(region for op in structure.ops for region in op.regions)):
        block.ops = [op for op in block.ops if op.name not in ("ring_reserve", "bulk_load")]
    roles = Op(
        "roles", attrs={"warps": (context.options.num_warps, 1)}, regions=[consumer, producer]
    )
    kernel.body.ops = [*rings, roles, Op("yield")]
    _share_registers(kernel, roles, size, structure, context)


def _channels(kernel: Kernel, structure: Structure, context: Context) -> list[_Channel]:
    groups: dict[tuple[Block, Op | None], dict[Op, int]] = defaultdict(dict)
    loads = [op for op in structure.ops if op.name == "box_load"]
    for load in loads:
        key = structure.blocks[load], structure.dot_fed_by(load.result)
        groups[key][load] = load.attrs["array"].axes[0]
    channels: list[_Channel] = []
    rings: dict[object, Op] = {}
    ordinals: Counter[tuple[Block, int]] = Counter()
    for (block, _), axes in groups.items():
        cargo, size = pack(axes, context)
        loops = [
            loop
            for loop in structure.loops_around(cargo[0].load)
            if not loop.attrs.get("independent")
        ]
        nested = [op for parent in block.ops for region in parent.regions for op in region.walk()]
        if loops and not any(op.name == "box_load" for op in nested):
            slots = stages_of(loops[0], kernel.attrs["max_stages"], context)
            # Innermost loops never hold slots at the same time, so they can share rings.
            ordinals[block, size] += 1
            identity: object = size, slots, ordinals[block, size]
        else:
            repeats = bool(structure.loops_around(cargo[0].load))
            slots, identity = min(1 + repeats, kernel.attrs["max_stages"]), len(channels)
        attrs = {
            "slots": slots,
            "bytes": size,
            "signalled": True,
            "outer": isinstance(identity, int),
        }
        ring = rings.setdefault(
            identity, Op("ring", (), [Type(I32)], attrs, (), cargo[0].load.location)
        )
        channels.append(_Channel(block, cargo, ring))
    return channels


def _fit(rings: list[Op], structure: Structure, context: Context) -> int:
    """Takes slots away until the rings fit, first from outer loops. Gives the bytes in use."""
    stores = any(op.name == "box_store" for op in structure.ops)
    fixed = _MBARRIER_ALLOWANCE + stores * context.options.num_warps * STAGING_BYTES_PER_WARP
    outer = [ring for ring in rings if ring.attrs.pop("outer")]
    while True:
        size = fixed + sum(ring.attrs["slots"] * ring.attrs["bytes"] for ring in rings)
        spare = [ring for ring in rings if ring.attrs["slots"] > (1 if ring in outer else 2)]
        if size <= context.options.target.shared_bytes or not spare:
            return int(size)
        ring = max(reversed(spare), key=lambda ring: (ring in outer, ring.attrs["slots"]))
        ring.attrs["slots"] -= 1
        if ring not in outer:
            reason = f"num_stages is lowered to {ring.attrs['slots']} to fit in shared memory"
            context.missed("pipeline", ring.location, reason)


def _connect(channel: _Channel) -> None:
    """Replaces the loads by both roles' ops, just before the first op that needs one of them."""
    block, ring = channel.block, channel.ring.result
    loads = [item.load for item in channel.cargo]
    results = {load.result for load in loads}
    first_use = next(i for i, op in enumerate(block.ops) if results.intersection(inputs(op)))
    consuming, producing = Builder(Block(), loads[0].location), Builder(Block(), loads[0].location)
    index = consuming.value("ring_acquire", [ring], Type(I32))
    views = {item.load.result: item.view(consuming, ring, index) for item in channel.cargo}
    size = sum(item.layout.bytes for item in channel.cargo)
    index = producing.value("ring_reserve", [ring], Type(I32), bytes=size)
    for item in channel.cargo:
        producing.location = item.load.location
        slot = item.view(producing, ring, index)
        producing.op("bulk_load", [slot, ring, index, *item.load.operands], **item.load.attrs)
    last_load = max(map(block.ops.index, loads))
    ops = []
    for position, op in enumerate(block.ops):
        ops += consuming.block.ops * (position == first_use)
        ops += producing.block.ops if position == last_load else [op] * (op not in loads)
    block.ops = ops
    block.substitute(views)


def _share_registers(
    kernel: Kernel, roles: Op, size: int, structure: Structure, context: Context
) -> None:
    """Moves the producer's unused registers to consumers that hold large accumulators."""
    warps = context.options.num_warps
    kernel.attrs["threads"] = (warps + 1) * WARP_SIZE
    results: dict[Block, list[Value]] = defaultdict(list)
    for op in structure.ops:
        if op.name == "dot":
            results[structure.blocks[op]].append(op.result)
    accumulators = max(sum(value.type.size for value in values) for values in results.values())
    if warps % WARPGROUP or context.options.maxnreg:
        return
    capacity = context.options.target.shared_bytes + _BLOCK_OVERHEAD_BYTES
    blocks = min(2, capacity // (size + _BLOCK_OVERHEAD_BYTES))
    if blocks > 1 and accumulators < _MANY_ACCUMULATORS * warps * WARP_SIZE:
        return
    if warps == WARPGROUP and (blocks < 2 or accumulators > 160 * warps * WARP_SIZE):
        return  # one such block has all the registers that a thread can address
    blocks, groups = (2 if warps == WARPGROUP else 1), warps // WARPGROUP
    threads = (warps + WARPGROUP) * WARP_SIZE
    at_launch = REGISTER_FILE // (blocks * threads) // 8 * 8
    producer = 40
    roles.attrs["registers"] = ((at_launch * (groups + 1) - producer) // groups // 8 * 8, producer)
    kernel.attrs |= {"threads": threads, "min_blocks": blocks, "max_registers": at_launch}
