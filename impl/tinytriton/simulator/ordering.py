"""Happens-before within a block or cluster: vector clocks, and the barriers that join them.

Every access is made by an agent at an epoch. A warp is an agent, and so is each source of
asynchronous work: a warp's `cp.async` and TMA stores, a warpgroup's `wgmma`, and the TMA loads
that signal one mbarrier. The epoch of asynchronous work is its group or phase. Nobody knows that
epoch until a wait observes it, so the work owns its memory for exactly that long.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinytriton.ir.core import Op
from tinytriton.targets import WARP_SIZE

Array = NDArray[Any]
MAX_MBARRIERS = 128
MAX_TRANSACTION = 2**20 - 1


class FaultError(Exception):
    """The generated code broke a rule of the hardware. The executor adds the op and its line."""


def describe(op: Op) -> str:
    return f"`{op.name}`" + (f" at {op.location.user}" if op.location else "")


class Engine(IntEnum):
    """The kinds of agent that exist once per warp."""

    WARP = 0
    COPY = 1
    BULK_STORE = 2
    WGMMA = 3


class Accessor(NamedTuple):
    """Who makes each access of a batch. An int holds for all of them; an array is a column."""

    known: Array  # clocks, of which `row` says what the issuer is ordered after
    row: Array | int
    agent: Array | int
    epoch: Array | int


class Clocks:
    """`known[w, a]` is the last epoch of agent `a` that warp `w` is ordered after.

    `fenced` is the same, but counts only what passed through a proxy fence on the way.
    """

    def __init__(self, warps: int, blocks: int) -> None:
        self.warps = warps
        self.nobody = len(Engine) * warps  # an agent that is never observed
        self.agents = self.nobody + 1 + MAX_MBARRIERS * blocks
        self.both = np.zeros((2, warps, self.agents), np.int32)
        self.known, self.fenced = self.both
        self.now = self.known.reshape(-1)[:: self.agents + 1]  # a view of the diagonal
        self.now += 1
        self.converged = np.zeros(warps, np.int32)  # the last epoch that orders a warp's own lanes

    def agent(self, engine: Engine, warp: Any) -> Any:
        return engine * self.warps + warp

    def name(self, agent: int) -> str:
        if agent >= self.nobody:
            return "the copy engine"
        engine, warp = divmod(agent, self.warps)
        return f"warp {warp}" + (", asynchronously" if engine else "")

    def release(self, warps: slice | Array) -> Array:
        """What those warps know. Their later accesses are not part of it."""
        knowledge: Array = self.both[:, warps].max(axis=1)
        self.now[warps] += 1
        return knowledge

    def acquire(self, warps: slice | Array, knowledge: Array) -> None:
        self.both[:, warps] = np.maximum(self.both[:, warps], knowledge[:, None])
        self.converge(warps)

    def converge(self, warps: slice | Array) -> None:
        self.converged[warps] = self.now[warps]
        self.now[warps] += 1

    def proxy_fence(self, warps: slice) -> None:
        self.fenced[warps] = self.known[warps]
        self.now[warps] += 1

    def observe(self, warps: Array, agents: Array, epoch: int) -> None:
        self.known[warps, agents] = np.maximum(self.known[warps, agents], epoch)


@dataclass
class Rendezvous:
    """One use of a hardware barrier, from its first arrival to its last."""

    threads: int
    knowledge: Array
    arrived: set[int] = field(default_factory=set)

    @property
    def complete(self) -> bool:
        return len(self.arrived) * WARP_SIZE == self.threads


class Mbarrier:
    def __init__(self, agent: int, count: int, clocks: Clocks, warp: int) -> None:
        self.agent, self.count = agent, count
        self.initialised = (warp, int(clocks.now[warp]))
        self.pending, self.bytes, self.phase = count, 0, 0
        self.last_load = 0  # the epoch of the latest TMA load
        self.gathering = np.zeros((2, clocks.agents), np.int32)
        self.completed = self.gathering.copy()

    def signal(self, knowledge: Array, arrivals: int, expected_bytes: int) -> None:
        """Counts arrivals, and bytes that are announced (positive) or delivered (negative)."""
        np.maximum(self.gathering, knowledge, out=self.gathering)
        self.pending -= arrivals
        self.bytes += expected_bytes
        if self.pending < 0:
            raise FaultError(f"more than {self.count} arrivals in one phase of an mbarrier")
        if abs(self.bytes) > MAX_TRANSACTION:
            raise FaultError(f"an mbarrier's count of bytes overflows at {self.bytes}")
        if self.pending == 0 and self.bytes == 0:
            self.phase += 1
            self.pending = self.count
            self.gathering[:, self.agent] = self.phase
            self.completed = self.gathering.copy()
