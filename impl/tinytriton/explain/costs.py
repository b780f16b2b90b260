"""A rough model of a launch's time, from the work that one program gives each part of a GPU.

It is for telling a large cost from a small one. docs/explain.md says how close it comes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tinytriton.errors import Location
from tinytriton.options import Target

NOWHERE = Location("", 0)  # where work belongs that no line asked for
SPILLED = Location("spills", 0)
SCHEDULERS = 4  # of a multiprocessor; each starts one warp's instruction per cycle
LAUNCH_CYCLES = 3000
MEMORY_LATENCY, L1_LATENCY = 700, 35  # cycles
_L2_BYTES_PER_MULTIPROCESSOR = 64  # per cycle
_ATOMIC_BYTES = 768  # per cycle, over all of L2
_QUEUED_ATOMIC_CYCLES = 3  # per sector, while others wait for the same cache line
_SMOOTHNESS = 4  # of the maximum over limits: two that tie cost 19% more than one


class Gpu(NamedTuple):
    name: str
    multiprocessors: int
    megahertz: int
    memory_bytes: int  # per cycle
    l2_bytes: int  # per cycle
    products: int  # 16-bit multiply-adds per cycle on one multiprocessor's tensor cores


H100 = Gpu("an H100", 132, 1755, 1750, 4200, 2048)
A100 = Gpu("an A100", 108, 1410, 1250, 3200, 1024)


def gpu_for(target: Target) -> Gpu:
    return H100 if target.chip.startswith("sm_90") else A100


class Work(NamedTuple):
    """What one program asks for."""

    instructions: float = 0  # cycles of a scheduler
    products: float = 0  # on tensor cores, as 16-bit multiply-adds
    shared: float = 0  # cycles of the L1 cache's data path, for shared memory
    l1: float = 0  # and for global memory
    l2: float = 0  # bytes that warps move to or from L2 themselves
    copied: float = 0  # and bytes that are copied while they do something else
    memory: float = 0  # bytes to or from device memory
    atomic: float = 0  # bytes of sectors
    queued: float = 0  # atomic sectors on the launch's busiest cache line
    waits: float = 0  # cycles of latency inside loops
    setup: float = 0  # and outside them

    def times(self, factor: float, *parts: str) -> Work:
        """With those parts scaled, or all of them."""
        return self._replace(**{p: getattr(self, p) * factor for p in parts or self._fields})


def combined(parts: Iterable[Work]) -> Work:
    return Work(*map(sum, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Workload:
    """A launch, as the model sees it."""

    gpu: Gpu
    programs: int
    warps: int
    resident: int  # blocks that fit on a multiprocessor
    work: Mapping[Location, Work]
    launches: int = 1

    def scaled(self, at: Location, factor: float, *parts: str) -> Workload:
        return self.changed(at, self.work.get(at, Work()).times(factor, *parts))

    def changed(self, at: Location, work: Work) -> Workload:
        return replace(self, work={**self.work, at: work})

    @property
    def cycles(self) -> float:
        work, gpu, programs = combined(self.work.values()), self.gpu, self.programs
        limits = [
            self._multiprocessor_cycles(work),
            programs * work.memory / gpu.memory_bytes,
            programs * (work.l2 + work.copied) / gpu.l2_bytes,
            programs * work.atomic / _ATOMIC_BYTES,
            programs * work.queued * _QUEUED_ATOMIC_CYCLES,
        ]
        return self.launches * LAUNCH_CYCLES + _norm(limits, _SMOOTHNESS)

    @property
    def microseconds(self) -> float:
        return self.cycles / self.gpu.megahertz

    def _multiprocessor_cycles(self, work: Work) -> float:
        """A block alone uses one unit after another. Blocks together fill each other's gaps."""
        units = [
            work.products / self.gpu.products,
            work.shared + work.l1,
            work.l2 / _L2_BYTES_PER_MULTIPROCESSOR,
        ]
        transfers = (work.l2 + work.copied) / _L2_BYTES_PER_MULTIPROCESSOR
        busiest = max(*units, work.instructions / SCHEDULERS, transfers)
        units.append(work.instructions / min(SCHEDULERS, self.warps))
        in_turn = _norm(units, 1 if self.warps <= SCHEDULERS else 2)  # more warps overlap them
        alone = max(in_turn, transfers) + work.waits + work.setup
        programs = math.ceil(self.programs / self.gpu.multiprocessors)
        together = min(programs, max(1, self.resident))
        return programs * min(alone, _norm([busiest, alone / together], 2))


def _norm(parts: Iterable[float], power: int) -> float:
    """The sum for a power of 1, and ever nearer to the maximum for higher ones."""
    return math.pow(sum(part**power for part in parts), 1 / power)
