"""Global memory: which argument a pointer came from, and races between the warps of a block.

A pointer's top bits number its argument, so that arithmetic, shuffles and shared memory all
carry its origin along. One that was made from an integer has the number 0.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tinytriton.interpreter.memory import HostPointer, Memory
from tinytriton.ir.core import Op
from tinytriton.simulator.ordering import Array, Clocks, FaultError, describe

TAG_SHIFT = 52
REMEMBERED_ACCESSES = 32  # per argument and direction
NEVER = np.iinfo(np.int32).max


def tag_of(pointers: Array) -> Array:
    tags: Array = (pointers + (1 << TAG_SHIFT - 1)) >> TAG_SHIFT
    return tags


def untagged(pointers: Array) -> Array:
    addresses: Array = pointers - (tag_of(pointers) << TAG_SHIFT)
    return addresses


class Located(NamedTuple):
    """Accesses of `size` bytes each, all in bounds and within [low, high)."""

    addresses: Array
    size: int
    origin: HostPointer | None  # if they share one
    low: int
    high: int


class GlobalMemory:
    def __init__(self, arguments: Sequence[HostPointer], known: Sequence[HostPointer]) -> None:
        self.host = Memory([*arguments, *known])
        self.origins = dict(enumerate(arguments, 1))
        self.tags = {origin: tag for tag, origin in self.origins.items()}
        self.changes = 0  # while this grows, a spinning block may yet be released

    def tagged(self, origin: HostPointer) -> int:
        return origin.address + (self.tags[origin] << TAG_SHIFT)

    def holds(self, pointer: int) -> bool:
        """Whether it leads into the argument that it comes from."""
        tagged = np.array(pointer)
        origin = self.origins.get(int(tag_of(tagged)))
        return origin is not None and origin.low <= int(untagged(tagged)) < origin.high

    def locate(self, pointers: Array, element: int, vector: int) -> Located:
        """Checks a flat, non-empty array of pointers. Raises AccessError for a user's mistake."""
        size, low, high = element * vector, int(pointers.min()), int(pointers.max())
        tag = (low + (1 << TAG_SHIFT - 1)) >> TAG_SHIFT
        origin, bias = self.origins.get(tag), tag << TAG_SHIFT
        misaligned = np.bitwise_or.reduce(pointers) & (size - 1)
        if (
            origin
            and not misaligned
            and origin.low <= low - bias <= high - bias <= origin.high - size
        ):
            return Located(pointers - bias, size, origin, low - bias, high - bias + size)
        tags, addresses = tag_of(pointers), pointers.copy()
        for tag in np.unique(tags).tolist():
            chosen, origin = tags == tag, self.origins.get(tag)
            addresses[chosen] -= tag << TAG_SHIFT if origin else 0
            elements = addresses[chosen, None] + np.arange(vector) * element
            self.host.check(elements, np.ones((), bool), element, origin)
        if misaligned:
            raise FaultError(
                f"misaligned access of {size} bytes to global memory (a false `multiple_of` or "
                "`max_contiguous` also causes this)"
            )
        return Located(addresses, size, None, int(addresses.min()), int(addresses.max()) + size)

    def read(self, where: Located) -> Array:
        """A row of bytes per address."""
        rows, index = self._rows(where)
        return rows.take(index, axis=0)

    def write(self, where: Located, data: Array) -> Array:
        """Says of each row whether it changed memory."""
        rows, index = self._rows(where)
        changed: Array = (rows.take(index, axis=0) != data).any(axis=1)
        rows[index] = data
        self.changes += bool(changed.any())
        return changed

    def _rows(self, where: Located) -> tuple[Array, Array]:
        span = self.host.window[where.low - self.host.base : where.high - self.host.base]
        return span.reshape(-1, where.size), (where.addresses - where.low) // where.size


class _Entry(NamedTuple):
    op: Op
    where: Located
    warps: Array  # one per address
    epochs: Array  # one per warp of the block
    atomic: bool
    ends_with: tuple[int, int] | None  # of a bulk load: the agent and the epoch of its mbarrier


class AccessLog:
    """A block's recent accesses, which must take effect in source order through any argument."""

    def __init__(self, clocks: Clocks) -> None:
        self.clocks = clocks
        self.entries: dict[tuple[HostPointer | None, bool], deque[_Entry]] = {}

    def record(
        self,
        op: Op,
        where: Located,
        warps: Array,
        changed: Array | None = None,
        atomic: bool = False,
        ends_with: tuple[int, int] | None = None,
    ) -> None:
        """A read, or with `changed` a write. Storing what is already there races with nothing."""
        writes = changed is not None
        epochs = self.clocks.now.copy()
        if op.name == "tma_store":  # until a wait says that it has landed
            epochs[:] = NEVER
        entry = _Entry(op, where, warps, epochs, atomic, ends_with)
        for (origin, wrote), entries in self.entries.items():
            is_near = origin is None or (origin.low < where.high and where.low < origin.high)
            for earlier in entries if is_near and (wrote or writes) else ():
                overlap = earlier.where.low < where.high and where.low < earlier.where.high
                if overlap and not (atomic and earlier.atomic):
                    self._check(earlier, wrote, entry, changed)
        key = (where.origin, writes)
        self.entries.setdefault(key, deque(maxlen=REMEMBERED_ACCESSES)).append(entry)

    def land_bulk_stores(self, warps: range) -> None:
        """Those warps' bulk stores become ordinary ones, made now."""
        for entries in self.entries.values():
            for entry in entries:
                if entry.epochs[0] == NEVER and entry.warps[0] in warps:
                    entry.epochs[:] = self.clocks.now

    def forget_ordered(self) -> None:
        for entries in self.entries.values():
            while entries and not self._behind(entries[0]).any():
                entries.popleft()

    def _behind(self, entry: _Entry) -> Array:
        """For each warp, the warps whose part in the access it may not have waited for."""
        known, warps = self.clocks.known, self.clocks.warps
        if entry.ends_with is None:
            return known[:, :warps] < entry.epochs
        agent, epoch = entry.ends_with
        return np.repeat(known[:, [agent]] < epoch, warps, axis=1)

    def _check(self, earlier: _Entry, wrote: bool, later: _Entry, changed: Array | None) -> None:
        granule = min(earlier.where.size, later.where.size)
        cells, warps = _granules(earlier, granule, None)
        cells, inverse = np.unique(cells, return_inverse=True)
        visitors = np.zeros(len(cells), np.int64)  # a bit per warp
        np.bitwise_or.at(visitors, inverse, 1 << warps)

        wanted, warps = _granules(later, granule, changed)
        index = np.searchsorted(cells, wanted).clip(max=len(cells) - 1)
        visitors = np.where(cells[index] == wanted, visitors[index], 0)
        behind = self._behind(earlier)
        unordered = visitors & (behind @ (1 << np.arange(self.clocks.warps)))[warps]
        racing = unordered != 0
        if wrote and changed is None:  # several warps stored one value, so any of them will do
            racing &= unordered == visitors
        if racing.any():
            first, origin = racing.argmax(), later.where.origin
            address = wanted[first] * granule
            place = (
                f"byte {address - origin.address} of `{origin.name}`" if origin else hex(address)
            )
            raise FaultError(
                f"race: warp {warps[first]} accesses {place}, but no barrier orders that after "
                f"{describe(earlier.op)} (by warp {int(unordered[first]).bit_length() - 1})"
            )


def _granules(entry: _Entry, granule: int, chosen: Array | None) -> tuple[Array, Array]:
    addresses, warps, each = entry.where.addresses, entry.warps, entry.where.size // granule
    if chosen is not None:
        addresses, warps = addresses[chosen], warps[chosen]
    return (addresses[:, None] // granule + np.arange(each)).ravel(), warps.repeat(each)
