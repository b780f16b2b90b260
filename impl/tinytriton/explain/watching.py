"""Watches the simulator, and keeps what each op did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tinytriton.errors import Location
from tinytriton.explain.costs import NOWHERE
from tinytriton.ir.core import Op
from tinytriton.ir.views import named
from tinytriton.simulator.global_memory import untagged
from tinytriton.simulator.ordering import Array
from tinytriton.simulator.profile import SECTOR, Profile, distinct_pairs, lane_groups
from tinytriton.targets import WARP_SIZE

CACHE_LINE = 128
Program = tuple[int, ...]


class EnoughError(Exception):
    pass


@dataclass
class Visit:
    """One run of one op on global memory."""

    program: Program
    addresses: Array  # each once
    size: int  # bytes at each
    asked: int  # bytes, counting an address as often as it came
    lanes: int  # bytes, had none been masked off
    sectors: Array  # each as often as a request touched it
    lines: int = 0  # cache lines, summed over the requests
    requests: int = 0
    is_ordered: bool = True  # neighbouring lanes or registers mostly had neighbouring addresses


@dataclass
class Record:
    """Of one op, summed over the programs."""

    runs: int = 0
    warps: int = 0  # summed over the runs
    iterations: int = 0  # that a `for` set out to run
    requests: int = 0  # to shared memory
    wavefronts: int = 0
    slots: set[tuple[Program, int]] = field(default_factory=set)  # that a bulk load filled
    visits: list[Visit] = field(default_factory=list)


class Watcher(Profile):
    """Keeps apart the accesses that share a line. Raises EnoughError after `limit` of them."""

    def __init__(self, limit: int, together: int) -> None:
        """`together` programs make a cluster."""
        super().__init__()
        self.limit, self.together, self.accesses = limit, together, 0
        self.places: dict[Location, Profile] = defaultdict(Profile)
        self.records: dict[Op, Record] = defaultdict(Record)
        self.programs: set[Program] = set()

    def see_op(self, op: Op, block: Program, warps: int, operands: Sequence[Any]) -> None:
        is_new_cluster = block not in self.programs and not len(self.programs) % self.together
        if is_new_cluster and self.accesses + self._accesses_per_cluster() > self.limit:
            raise EnoughError  # half a program would distort the averages
        self.programs.add(block)
        self._record, self._program = self.records[op], block
        self._record.runs += 1
        self._record.warps += warps
        if op.name == "for":
            start, stop, step = (
                int(named(op, name, operands).flat[0]) for name in ("start", "stop", "step")
            )
            self._record.iterations += len(range(start, stop, step)) if step else 0
        elif op.name == "tma_load":
            self._record.slots.add((block, int(operands[0].flat[0])))

    def see_bulk_copy(self, addresses: Array, size: int) -> None:
        asked, sectors = len(addresses) * size, np.unique(addresses // SECTOR)
        visit = Visit(self._program, np.unique(addresses), size, asked, asked, sectors)
        self._record.visits.append(visit)
        self._count()

    def count_global(
        self, location: Location | None, addresses: Array, mask: Array, size: int
    ) -> None:
        self._at(location).count_global(location, addresses, mask, size)
        active = untagged(addresses[mask])
        requests, sectors = distinct_pairs(lane_groups(mask, WARP_SIZE), active // SECTOR)
        lines = len(distinct_pairs(requests, sectors * SECTOR // CACHE_LINE)[0])
        sizes = size, len(active) * size, mask.size * size
        count, is_ordered = len(np.unique(requests)), _is_ordered(addresses, mask, size)
        visit = Visit(self._program, np.unique(active), *sizes, sectors, lines, count, is_ordered)
        self._record.visits.append(visit)

    def count_shared(
        self, location: Location | None, addresses: Array, mask: Array, size: int
    ) -> None:
        profile = self._at(location)
        before = _wavefronts(profile)
        profile.count_shared(location, addresses, mask, size)
        self._record.wavefronts += _wavefronts(profile) - before
        self._record.requests += mask.size // WARP_SIZE

    def _at(self, location: Location | None) -> Profile:
        self._count()
        return self.places[location.user if location else NOWHERE]

    def _count(self) -> None:
        self.accesses += 1
        if self.accesses > self.limit:
            raise EnoughError

    def _accesses_per_cluster(self) -> int:
        return self.accesses * self.together // max(1, len(self.programs))


def _is_ordered(addresses: Array, mask: Array, size: int) -> bool:
    for rows, active in ((addresses, mask), (addresses.T, mask.T)):
        steps = np.diff(rows)[active[:, 1:] & active[:, :-1]]
        if 2 * np.count_nonzero(steps == size) >= steps.size > 0:
            return True
    return False


def _wavefronts(profile: Profile) -> int:
    return sum(traffic.wavefronts for traffic in profile.lines.values())
