"""The state of a launch, of a block, and of the warps that run together.

A value is an array of [threads, registers]. Either axis has length 1 if all along it are equal.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from tinytriton.ir.core import Op, Value
from tinytriton.simulator.global_memory import AccessLog, GlobalMemory
from tinytriton.simulator.ordering import (
    Accessor,
    Array,
    Clocks,
    Engine,
    FaultError,
    Mbarrier,
    Rendezvous,
)
from tinytriton.simulator.profile import Profile
from tinytriton.simulator.shared_memory import SharedMemory
from tinytriton.simulator.tensor_map import TensorMap
from tinytriton.targets import WARP_SIZE, WARPGROUP

# A handler takes the warpset, the op and its operands, and gives a result, a list of them, or None.
# One that may have to wait is a generator instead.
Handler = Callable[..., Any]
HANDLERS: dict[str, Handler] = {}
AnyHandler = TypeVar("AnyHandler", bound=Handler)


def handles(*names: str) -> Callable[[AnyHandler], AnyHandler]:
    def register(handler: AnyHandler) -> AnyHandler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


@dataclass
class Simulation:
    grid: tuple[int, int, int]  # the hardware's
    block_name: str  # a template for its three ids
    warps: int
    shared_bytes: int
    shared_granule: int
    memory: GlobalMemory
    tensor_maps: list[TensorMap]
    profile: Profile | None


class Cluster:
    """Blocks that run together: one, or two partners. Their warps are numbered in one series."""

    def __init__(self, launch: Simulation, indices: Sequence[tuple[int, ...]]) -> None:
        self.stride = launch.warps + -launch.warps % WARPGROUP  # from one block's warps to the next
        self.clocks = Clocks(self.stride * (len(indices) - 1) + launch.warps, len(indices))
        self.barriers: dict[object, Rendezvous] = {}
        self.signals = 0  # arrivals of any kind; while this grows, there is no deadlock
        self.blocks = [ThreadBlock(launch, self, *each) for each in enumerate(indices)]


class ThreadBlock:
    def __init__(
        self, launch: Simulation, cluster: Cluster, rank: int, index: tuple[int, ...]
    ) -> None:
        self.launch, self.cluster, self.rank, self.index = launch, cluster, rank, index
        self.name = launch.block_name.format(*index)
        self.warps = range(rank * cluster.stride, rank * cluster.stride + launch.warps)
        self.clocks = cluster.clocks
        self.shared = SharedMemory(launch.shared_bytes, launch.shared_granule, self.clocks, rank)
        self.log = AccessLog(self.clocks)
        self.barriers: dict[object, Rendezvous] = {}
        self.mbarriers: dict[int, Mbarrier] = {}
        self.bulk_stores: dict[int, int] = {}  # the latest epoch of each agent that made one
        self.remote_arrivals: dict[int, int] = {}  # likewise, of the partner's warps
        self.ended = False

    def partner(self) -> ThreadBlock:
        if len(self.cluster.blocks) == 1:
            raise FaultError("the kernel has no `cluster`")
        partner = self.cluster.blocks[self.rank ^ 1]
        if partner.ended:
            raise FaultError("the partner block has already ended")
        return partner


@dataclass
class WarpSet:
    """Consecutive warps that run in lockstep: a role, or one warpgroup of it."""

    block: ThreadBlock
    role: range  # warps of the cluster
    warps: range
    values: dict[Value, Any]
    commits: dict[Engine, int] = field(default_factory=lambda: dict.fromkeys(Engine, 0))
    polls: int = 0  # reads that another block may answer

    def __post_init__(self) -> None:
        self.rows = slice(self.warps.start, self.warps.stop)
        self.size = len(self.warps) * WARP_SIZE
        self.threads = np.arange(self.warps.start * WARP_SIZE, self.warps.stop * WARP_SIZE)

    def spread(self, value: Array, registers: int) -> Array:
        """The value with a row for every thread and that many registers."""
        if value.shape == (self.size, registers):
            return value
        full = np.empty((self.size, registers), value.dtype)
        full[...] = value
        return full

    def accessor(self, threads: Array, engine: Engine = Engine.WARP) -> Accessor:
        """For a column of the cluster's thread numbers, one per access."""
        clocks, warps = self.block.clocks, threads // WARP_SIZE
        epoch = clocks.now[warps] if engine is Engine.WARP else self.commits[engine] + 1
        row = warps - self.warps.start
        return Accessor(clocks.known[self.rows], row, clocks.agent(engine, warps), epoch)

    def active(self, mask: Array) -> Array:
        """The thread of each true entry of a spread mask, as a column."""
        return self.threads[mask.nonzero()[0], None]

    def per_warp(self, value: Array, what: str) -> Array:
        if len(value) == 1:
            return value.repeat(len(self.warps))
        lanes = self.spread(value, 1).reshape(-1, WARP_SIZE)
        if (lanes != lanes[:, :1]).any():
            raise FaultError(f"{what} differs between the lanes of a warp")
        return lanes[:, 0]


def uniform(value: Array, what: str) -> Any:
    if value.size > 1 and (value != value[0, 0]).any():
        raise FaultError(f"{what} differs between the threads of a role")
    return value.item(0)


def widest(op: Op, *positions: int) -> int:
    """The number of registers in those operands, of which some may be scalars."""
    return max(op.operands[position].type.size for position in positions)


def as_bytes(array: Array, size: int) -> Array:
    """The array's bytes in rows of `size`."""
    return np.ascontiguousarray(array).view(np.uint8).reshape(-1, size)
