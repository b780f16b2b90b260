"""Turns what a few programs did into the work of an average one, and the facts of each access."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tinytriton.errors import Location
from tinytriton.explain.costs import L1_LATENCY, MEMORY_LATENCY, NOWHERE, Work, combined
from tinytriton.explain.prices import exposed_loads, latency, price_list
from tinytriton.explain.watching import CACHE_LINE, Program, Record, Visit, Watcher
from tinytriton.interpreter.memory import HostPointer
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.simulator.ordering import Array
from tinytriton.simulator.profile import SECTOR

L1_BYTES = 64 << 10  # that a program can count on
_KINDS = {"load": "load", "copy_async": "load", "tma_load": "load"}
_KINDS |= {"store": "store", "tma_store": "store", "atomic": "atomic", "atomic_cas": "atomic"}
_COPIES = ("copy_async", "tma_load", "tma_store")


@dataclass
class Access:
    """One load, store or atomic of the source. Sizes are bytes, for an average program."""

    kind: str
    visits: list[Visit]
    array: HostPointer | None
    sampled: int  # programs
    launched: int
    stretch: float  # how much longer a program is than the part of it that was simulated
    has_one_slot: bool  # a bulk load in a loop, which cannot start until the last has been used

    @cached_property
    def by_program(self) -> dict[Program, Array]:
        """The addresses that each program touched, in steps of `step`."""
        found = defaultdict(list)
        for visit in self.visits:
            steps = np.arange(0, visit.size, self.step)
            found[visit.program].append((visit.addresses[:, None] + steps).ravel())
        return {program: np.unique(np.concatenate(parts)) for program, parts in found.items()}

    @cached_property
    def step(self) -> int:
        return min(visit.size for visit in self.visits)

    @property
    def asked(self) -> float:
        return self._average(visit.asked for visit in self.visits)

    @property
    def in_tiles(self) -> float:
        """Counting an address once for each tile that has it."""
        return self._average(len(visit.addresses) * visit.size for visit in self.visits)

    @property
    def in_program(self) -> float:
        """Counting an address once."""
        return self._average(len(each) * self.step for each in self.by_program.values())

    @cached_property
    def in_sectors(self) -> float:
        """Counting the whole of each sector, once."""
        return self._average(len(np.unique(a // SECTOR)) * SECTOR for a in self.by_program.values())

    @cached_property
    def sharers(self) -> float:
        """How many of the launch's programs touch each address. It errs on the low side."""
        each = list(self.by_program.values())
        is_common = len(each) > 1 and all(np.array_equal(each[0], other) for other in each)
        if is_common:
            return self.launched * len(each) / self.sampled
        seen = sum(map(len, each)) / len(np.unique(np.concatenate(each)))
        room = self.array.high - self.array.low if self.array else math.inf
        return max(seen, self.in_program * self.launched / room)

    def _average(self, sizes: Iterable[int]) -> float:
        return sum(sizes) * self.stretch / self.sampled


@dataclass
class Activity:
    work: dict[Location, Work]
    accesses: dict[Location, Access]
    iterations: float  # of the loop that does most, in one program; 1 without a loop


def summarise(
    kernel: Kernel, watcher: Watcher, arrays: Sequence[HostPointer], launched: int, has_wgmma: bool
) -> Activity:
    """`kernel` is the thread IR that `watcher` saw."""
    ran = list(_ran(kernel.body, watcher, 1, False))
    prices = price_list(kernel, has_wgmma)
    accesses = _accesses(ran, arrays, len(watcher.programs), launched)
    parts: dict[Location, list[Work]] = defaultdict(list)
    for each in ran:
        op, record = each.op, each.record
        waits = record.runs * latency(op) + _memory_waits(each, accesses.get(each.at))
        work = [
            prices[op].times(record.warps),
            Work(record.requests, shared=record.wavefronts),
            Work(waits=waits) if each.is_in_loop else Work(setup=waits),
            _transfers(each, accesses.get(each.at)),
        ]
        parts[each.at].append(combined(work).times(each.stretch / len(watcher.programs)))
    for at, size in _device_memory(accesses).items():
        parts[at].append(Work(memory=size, queued=_queued(accesses[at])))
    if any(each.op.name in _COPIES for each in ran):
        parts[NOWHERE].append(Work(setup=MEMORY_LATENCY))  # nothing hides the first copy
    busiest = max(ran, key=lambda each: each.record.warps * prices[each.op].instructions)
    iterations = busiest.record.runs * busiest.stretch / len(watcher.programs)
    return Activity({at: combined(work) for at, work in parts.items()}, accesses, iterations)


@dataclass
class _Ran:
    op: Op
    record: Record
    stretch: float  # over 1 if the simulation stopped in a loop around it
    is_in_loop: bool
    exposure: float

    @property
    def at(self) -> Location:
        return self.op.location.user if self.op.location else NOWHERE

    @property
    def has_one_slot(self) -> bool:
        slots = self.record.slots
        return self.record.runs > len(slots) == len({program for program, _ in slots}) > 0


def _ran(block: Block, watcher: Watcher, stretch: float, is_in_loop: bool) -> Iterator[_Ran]:
    exposures = exposed_loads(block)
    for op in block.ops:
        if record := watcher.records.get(op):
            yield _Ran(op, record, stretch, is_in_loop, exposures.get(op, 0))
            for region in op.regions:
                first = watcher.records.get(region.ops[0])
                more = max(1, record.iterations / first.runs) if first else 1
                is_loop = op.name == "while" or record.iterations > record.runs
                yield from _ran(region, watcher, stretch * more, is_in_loop or is_loop)


def _accesses(
    ran: Sequence[_Ran], arrays: Sequence[HostPointer], sampled: int, launched: int
) -> dict[Location, Access]:
    groups: dict[Location, list[_Ran]] = defaultdict(list)
    for each in ran:
        if each.record.visits:
            groups[each.at].append(each)
    accesses = {}
    for at, group in groups.items():
        visits = [visit for each in group for visit in each.record.visits]
        stretch = sum(each.stretch * len(each.record.visits) for each in group) / len(visits)
        first = visits[0].addresses[0]
        array = next((array for array in arrays if array.low <= first < array.high), None)
        kind, has_one_slot = _KINDS[group[0].op.name], group[0].has_one_slot
        accesses[at] = Access(kind, visits, array, sampled, launched, stretch, has_one_slot)
    return accesses


def _memory_waits(ran: _Ran, access: Access | None) -> float:
    """A load waits for L1 only, unless it is the first to want a sector."""
    if ran.op.name == "tma_load":
        return ran.has_one_slot * ran.exposure * ran.record.runs * MEMORY_LATENCY
    if not (ran.exposure and access):
        return 0
    runs = min(ran.record.runs, len(ran.record.visits))
    fresh = access.in_sectors * access.sampled / access.stretch / SECTOR
    is_cached = access.kind == "load" and not ran.op.attrs.get("volatile")
    touched = sum(len(np.unique(visit.sectors)) for visit in access.visits)
    misses = min(1, fresh / touched) if is_cached and access.in_sectors <= L1_BYTES else 1
    return ran.exposure * runs * (L1_LATENCY + misses * MEMORY_LATENCY)


def _transfers(ran: _Ran, access: Access | None) -> Work:
    visits = ran.record.visits
    if not (visits and access):
        return Work()
    size = sum(len(visit.sectors) for visit in visits) * SECTOR
    if ran.op.name == "load":  # L1 keeps what it has fetched, at least for the rest of the tile
        size = sum(len(np.unique(visit.sectors)) for visit in visits) * SECTOR
        if access.in_sectors <= L1_BYTES:
            size = min(size, int(access.in_sectors * access.sampled / access.stretch))
    work = Work(sum(visit.requests for visit in visits), l1=sum(visit.lines for visit in visits))
    if ran.op.name in _COPIES:
        return work._replace(copied=size)
    return work._replace(l2=size, atomic=size * (access.kind == "atomic"))


def _device_memory(accesses: dict[Location, Access]) -> dict[Location, float]:
    """As if L2 kept everything: each sector is read at most once, and written at most once."""
    groups = defaultdict(list)
    for at, access in accesses.items():
        groups[access.array, access.kind].append(at)
    sizes = {}
    for (array, _), places in groups.items():
        group = [accesses[at] for at in places]
        alone = [access.in_sectors / access.sharers for access in group]
        room = (array.high - array.low) / group[0].launched if array else math.inf
        for at, size in zip(places, alone, strict=True):
            sizes[at] = size * min(1, room / sum(alone))
    return sizes


def _queued(access: Access) -> float:
    if access.kind != "atomic":
        return 0
    sectors = np.concatenate([visit.sectors for visit in access.visits])
    programs = np.concatenate([np.full(len(v.sectors), hash(v.program)) for v in access.visits])
    lines, counts = np.unique(sectors * SECTOR // CACHE_LINE, return_counts=True)
    visitors = len(np.unique(programs[sectors * SECTOR // CACHE_LINE == lines[counts.argmax()]]))
    each = float(counts.max()) * access.stretch / visitors
    is_common = visitors == access.sampled > 1
    return each * (1 if is_common else min(1, access.sharers / access.launched))
