"""Barriers, mbarriers, fences, and the groups of asynchronous copies."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tinytriton.ir.core import Op
from tinytriton.simulator.machine import ThreadBlock, WarpSet, handles, uniform
from tinytriton.simulator.ordering import (
    MAX_MBARRIERS,
    Array,
    Engine,
    FaultError,
    Mbarrier,
    Rendezvous,
)
from tinytriton.simulator.shared_memory import BASE, RANK_BIT
from tinytriton.targets import WARP_SIZE

NAMED_BARRIERS = range(4, 16)


def _arrive(warpset: WarpSet, key: object, warps: Array, threads: int) -> Rendezvous:
    block = warpset.block
    knowledge = block.clocks.release(warps)
    barriers = block.cluster.barriers if key == "cluster" else block.barriers
    meeting = barriers.setdefault(key, Rendezvous(threads, knowledge))
    if meeting.threads != threads:
        raise FaultError(f"barrier {key} counts both {meeting.threads} and {threads} threads")
    if not meeting.arrived.isdisjoint(warps.tolist()):
        raise FaultError(f"a warp arrives twice at barrier {key} before it completes")
    meeting.arrived.update(warps.tolist())
    if len(meeting.arrived) * WARP_SIZE > threads:
        raise FaultError(f"more than {threads} threads arrive at barrier {key}")
    np.maximum(meeting.knowledge, knowledge, out=meeting.knowledge)
    block.cluster.signals += 1
    if meeting.complete:
        del barriers[key]
    return meeting


def _leave(warpset: WarpSet, op: Op, meeting: Rendezvous, warps: Array) -> Iterator[Op]:
    while not meeting.complete:
        yield op
    warpset.block.clocks.acquire(warps, meeting.knowledge)


@handles("barrier")
def _barrier(warpset: WarpSet, op: Op) -> Iterator[Op]:
    if warpset.warps == warpset.role:
        warpset.block.clocks.acquire(warpset.rows, warpset.block.clocks.release(warpset.rows))
    else:
        warps = np.array(warpset.warps)
        yield from _leave(
            warpset, op, _arrive(warpset, warpset.role, warps, len(warpset.role) * WARP_SIZE), warps
        )
    warpset.block.log.forget_ordered()


@handles("cluster_barrier")
def _cluster_barrier(warpset: WarpSet, op: Op) -> Iterator[Op]:
    warps, threads = np.array(warpset.warps), 2 * len(warpset.block.partner().warps) * WARP_SIZE
    yield from _leave(warpset, op, _arrive(warpset, "cluster", warps, threads), warps)


@handles("named_barrier")
def _named_barrier(warpset: WarpSet, op: Op, ids: Array) -> Iterator[Op]:
    ids, meetings = warpset.per_warp(ids, "the id"), []
    for number in np.unique(ids).tolist():
        if number not in NAMED_BARRIERS:
            raise FaultError(f"{number} is not the id of a named barrier")
        warps = np.flatnonzero(ids == number) + warpset.warps.start
        meetings.append((_arrive(warpset, number, warps, op.attrs["threads"]), warps))
    if op.attrs["wait"]:
        for meeting, warps in meetings:
            yield from _leave(warpset, op, meeting, warps)


@handles("warp_barrier")
def _warp_barrier(warpset: WarpSet, op: Op) -> None:
    warpset.block.clocks.converge(warpset.rows)


@handles("fence")
def _fence(warpset: WarpSet, op: Op) -> None:
    warpset.block.clocks.proxy_fence(warpset.rows)


@handles("copy_commit", "tma_commit")
def _commit(warpset: WarpSet, op: Op) -> None:
    warpset.commits[Engine.COPY if op.name == "copy_commit" else Engine.BULK_STORE] += 1


@handles("copy_wait", "tma_wait")
def _wait(warpset: WarpSet, op: Op) -> None:
    engine = Engine.COPY if op.name == "copy_wait" else Engine.BULK_STORE
    clocks, warps = warpset.block.clocks, np.array(warpset.warps)
    clocks.observe(
        warps, clocks.agent(engine, warps), warpset.commits[engine] - op.attrs["pending"]
    )
    if op.attrs.get("landed") and not op.attrs["pending"]:
        warpset.block.log.land_bulk_stores(warpset.warps)


@handles("mbarrier_init")
def _mbarrier_init(warpset: WarpSet, op: Op, addresses: Array, mask: Array) -> None:
    block, registers = warpset.block, op.operands[0].type.size
    mask = warpset.spread(mask, registers)
    active = warpset.spread(addresses, registers)[mask].tolist()
    for address, thread in zip(active, warpset.active(mask).ravel().tolist(), strict=True):
        if address in block.mbarriers:
            raise FaultError(f"the mbarrier at {address % RANK_BIT - BASE} is initialised twice")
        if len(block.mbarriers) == MAX_MBARRIERS:
            raise FaultError(f"the simulator holds at most {MAX_MBARRIERS} mbarriers")
        block.shared.reserve(op, address)
        agent = block.clocks.nobody + 1 + block.rank * MAX_MBARRIERS + len(block.mbarriers)
        block.mbarriers[address] = Mbarrier(
            agent, op.attrs["count"], block.clocks, thread // WARP_SIZE
        )


def find_mbarrier(block: ThreadBlock, address: int, known: Array) -> Mbarrier:
    """The mbarrier at `address`, for users whose clocks are `known`."""
    mbarrier = block.mbarriers.get(address)
    if mbarrier is None:
        raise FaultError(f"there is no initialised mbarrier at {address % RANK_BIT - BASE}")
    warp, epoch = mbarrier.initialised
    if known[..., warp].min() < epoch:
        raise FaultError(
            f"race: the mbarrier at {address % RANK_BIT - BASE} is used without a barrier "
            "(and for TMA, a proxy fence) after `mbarrier_init`"
        )
    return mbarrier


@handles("mbarrier_arrive", "mbarrier_complete")
def _mbarrier_arrive(warpset: WarpSet, op: Op, addresses: Array, mask: Array) -> None:
    clocks, mask = warpset.block.clocks, warpset.spread(mask, 1)
    addresses, warps = warpset.spread(addresses, 1)[mask], warpset.active(mask).ravel() // WARP_SIZE
    block = warpset.block
    if op.attrs.get("partner") and len(warps):
        block, addresses = block.partner(), addresses ^ RANK_BIT
        block.remote_arrivals.update(zip(warps.tolist(), clocks.now[warps].tolist(), strict=True))
    for address in set(addresses.tolist()):
        arriving = warps[addresses == address]
        mbarrier = find_mbarrier(block, address, clocks.known[arriving])
        expected = (op.attrs.get("expect_bytes") or -op.attrs.get("bytes", 0)) * len(arriving)
        arrivals = len(arriving) if op.name == "mbarrier_arrive" else 0
        mbarrier.signal(clocks.release(arriving), arrivals, expected)
        warpset.block.cluster.signals += 1


@handles("mbarrier_arrive_copies")
def _mbarrier_arrive_copies(warpset: WarpSet, op: Op, addresses: Array) -> None:
    """It publishes the copies, and nothing else that the threads have done."""
    clocks, warps = warpset.block.clocks, np.array(warpset.warps)
    mbarrier = find_mbarrier(warpset.block, uniform(addresses, "the address"), clocks.known[warps])
    warpset.commits[Engine.COPY] += 1
    knowledge = np.zeros_like(mbarrier.gathering)
    knowledge[0, clocks.agent(Engine.COPY, warps)] = warpset.commits[Engine.COPY]
    mbarrier.signal(knowledge, warpset.size, 0)
    warpset.block.cluster.signals += 1


@handles("mbarrier_wait")
def _mbarrier_wait(warpset: WarpSet, op: Op, addresses: Array, parities: Array) -> Iterator[Op]:
    clocks = warpset.block.clocks
    waits: dict[tuple[int, int], list[int]] = {}
    for warp, address, parity in zip(
        warpset.warps,
        warpset.per_warp(addresses, "the address").tolist(),
        warpset.per_warp(parities, "the parity").tolist(),
        strict=True,
    ):
        waits.setdefault((address, parity), []).append(warp)
    for (address, parity), warps in waits.items():
        if parity not in (0, 1):
            raise FaultError(f"the parity is {parity}, not 0 or 1")
        mbarrier = find_mbarrier(warpset.block, address, clocks.known[warps])
        while mbarrier.phase % 2 == parity:
            yield op
        clocks.acquire(np.array(warps), mbarrier.completed)
