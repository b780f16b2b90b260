"""TMA: boxes copied between global and shared memory."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tinytriton.ir.core import Op
from tinytriton.simulator.global_memory import Located
from tinytriton.simulator.machine import WarpSet, handles
from tinytriton.simulator.ordering import Accessor, Array, Engine, FaultError
from tinytriton.simulator.shared_memory import BASE, swizzled
from tinytriton.simulator.synchronisation import find_mbarrier
from tinytriton.simulator.tensor_map import CHUNK, TensorMap
from tinytriton.targets import WARP_SIZE

BOX_ALIGNMENT = 128


def _issues(warpset: WarpSet, mask: Array, *operands: Array) -> Iterator[list[int]]:
    """Per issuing warp, its number and then its operands."""
    issuers = warpset.spread(mask, 1).reshape(-1, WARP_SIZE).sum(axis=1)
    if issuers.max() > 1:
        raise FaultError("several lanes of one warp issue it")
    columns = [warpset.per_warp(operand, "an operand").tolist() for operand in operands]
    for row in np.flatnonzero(issuers).tolist():
        yield [warpset.warps[row], *(column[row] for column in columns)]


def _chunks(tensor: TensorMap, address: int) -> Array:
    if address % BOX_ALIGNMENT:
        raise FaultError(f"a box at {address - BASE} is not aligned to {BOX_ALIGNMENT} bytes")
    return swizzled(address + np.arange(0, tensor.bytes, CHUNK), tensor.swizzle)


def _locate(
    warpset: WarpSet, tensor: TensorMap, corner: list[int], storing: bool
) -> tuple[Located, Array] | None:
    """The box's accesses and their mask, in whole chunks if no chunk crosses the array's edge."""
    pointers, inside = tensor.elements(corner, storing)
    launch = warpset.block.launch
    if not inside.all() and not launch.memory.holds(tensor.base):
        # An H100 faults only if the box is wholly outside, but nothing promises that.
        raise FaultError(f"the box at {corner} leaves an array whose base is not in memory")
    if not inside.any():
        return None
    vector = CHUNK // tensor.element
    if (inside[::vector] != inside[vector - 1 :: vector]).any():
        vector = 1
    pointers, inside = pointers[::vector], inside[::vector]
    where = launch.memory.locate(pointers[inside], tensor.element, vector)
    if launch.profile:
        launch.profile.see_bulk_copy(where.addresses, where.size)
    return where, inside


@handles("tma_load")
def _load(
    warpset: WarpSet, op: Op, addresses: Array, bars: Array, mask: Array, *corners: Array
) -> None:
    block, clocks = warpset.block, warpset.block.clocks
    tensor = block.launch.tensor_maps[op.attrs["map"]]
    for warp, address, bar, *corner in _issues(warpset, mask, addresses, bars, *corners):
        data = np.zeros((tensor.bytes // CHUNK, CHUNK), np.uint8)
        if found := _locate(warpset, tensor, corner, storing=False):
            where, inside = found
            data.reshape(-1, where.size)[inside] = block.launch.memory.read(where)
            own = find_mbarrier(block, bar, clocks.fenced[warp])
            warps = np.full(len(where.addresses), warp)
            block.log.record(op, where, warps, ends_with=(own.agent, own.phase + 1))
        # Warps' own loads and stores need a proxy fence. Asynchronous work needs only its wait.
        known = clocks.known[warp : warp + 1].copy()
        known[0, : clocks.warps] = clocks.fenced[warp, : clocks.warps]
        for target in (block, block.partner()) if op.attrs.get("multicast") else (block,):
            moved = target.shared.origin - block.shared.origin
            mbarrier = find_mbarrier(target, bar + moved, clocks.fenced[warp])
            mbarrier.last_load = mbarrier.phase + 1
            who = Accessor(known, 0, mbarrier.agent, mbarrier.last_load)
            target.shared.write(op, _chunks(tensor, address + moved), data, who)
            mbarrier.signal(mbarrier.gathering, 0, -tensor.bytes)
        block.cluster.signals += 1


@handles("tma_store")
def _store(warpset: WarpSet, op: Op, addresses: Array, mask: Array, *corners: Array) -> None:
    block, clocks = warpset.block, warpset.block.clocks
    tensor = block.launch.tensor_maps[op.attrs["map"]]
    for warp, address, *corner in _issues(warpset, mask, addresses, *corners):
        agent, epoch = clocks.agent(Engine.BULK_STORE, warp), warpset.commits[Engine.BULK_STORE] + 1
        block.bulk_stores[agent] = epoch
        who = Accessor(clocks.fenced[warp : warp + 1], 0, agent, epoch)
        data = block.shared.read(_chunks(tensor, address), CHUNK, who)
        if found := _locate(warpset, tensor, corner, storing=True):
            where, inside = found
            changed = block.launch.memory.write(where, data.reshape(-1, where.size)[inside])
            block.log.record(op, where, np.full(len(changed), warp), changed)
