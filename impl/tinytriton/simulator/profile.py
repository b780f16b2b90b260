"""Counts of memory traffic per source line, by NVIDIA's rules for coalescing and for banks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tinytriton.errors import Location
from tinytriton.ir.core import Op
from tinytriton.simulator.ordering import Array
from tinytriton.targets import WARP_SIZE

SECTOR = 32
BANKS = 32
BANK_BYTES = 4


@dataclass
class Traffic:
    requests: int = 0  # to global memory: instructions, counted per warp
    sectors: int = 0  # summed over the requests
    ideal_sectors: int = 0  # if each request's bytes were adjacent and aligned
    wavefronts: int = 0  # passes through shared memory
    ideal_wavefronts: int = 0  # without bank conflicts


@dataclass
class Profile:
    """Filled in by `simulate`. TMA and wgmma bypass the counted paths."""

    lines: dict[tuple[str, int], Traffic] = field(default_factory=dict)  # by file and line

    def count_global(
        self, location: Location | None, addresses: Array, mask: Array, size: int
    ) -> None:
        """`addresses` and `mask` are [threads, instructions]."""
        requests, starts = distinct_pairs(lane_groups(mask, WARP_SIZE), addresses[mask])
        traffic = self._traffic(location)
        traffic.requests += len(np.unique(requests))
        traffic.sectors += len(distinct_pairs(requests, starts // SECTOR)[0])
        traffic.ideal_sectors += int((-(-np.bincount(requests) * size // SECTOR)).sum())

    def count_shared(
        self, location: Location | None, addresses: Array, mask: Array, size: int
    ) -> None:
        """A warp is served 128 bytes at a time, and a bank gives one word per pass."""
        unit = max(size, BANK_BYTES)
        lanes = BANKS * BANK_BYTES // unit
        phases, units = distinct_pairs(lane_groups(mask, lanes), addresses[mask] // unit)
        depth = np.zeros((mask.size // lanes, lanes), np.int64)
        np.add.at(depth, (phases, units % lanes), 1)
        traffic = self._traffic(location)
        traffic.wavefronts += int(depth.max(axis=1).sum())
        traffic.ideal_wavefronts += int(depth.any(axis=1).sum())

    def see_op(self, op: Op, block: tuple[int, ...], warps: int, operands: Sequence[Any]) -> None:
        """For subclasses: that many warps of that block are about to run `op`."""

    def see_bulk_copy(self, addresses: Array, size: int) -> None:
        """For subclasses: the op last seen moves `size` bytes at each of these addresses."""

    def _traffic(self, location: Location | None) -> Traffic:
        key = (location.user.file, location.user.line) if location else ("", 0)
        return self.lines.setdefault(key, Traffic())


def lane_groups(mask: Array, lanes: int) -> Array:
    """For each active access, a number shared by `lanes` neighbours in one instruction."""
    threads, instructions = np.nonzero(mask)
    groups: Array = threads // lanes * mask.shape[1] + instructions
    return groups


def distinct_pairs(groups: Array, values: Array) -> tuple[Array, Array]:
    order = np.lexsort((values, groups))
    groups, values = groups[order], values[order]
    first = np.ones(len(order), bool)
    first[1:] = (groups[1:] != groups[:-1]) | (values[1:] != values[:-1])
    return groups[first], values[first]
