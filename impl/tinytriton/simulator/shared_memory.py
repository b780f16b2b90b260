"""A block's shared memory, with a record of who last touched each part of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytriton.ir.core import Op
from tinytriton.simulator.ordering import Accessor, Array, Clocks, FaultError, describe
from tinytriton.targets import WARP_SIZE

BASE = 1024  # not 0, as on Hopper, so that an address without its buffer is caught
NO_THREAD = -1
RANK_BIT = 1 << 24  # set in the addresses of the second block of a cluster


def swizzled(addresses: Array, width: int) -> Array:
    """Where TMA and wgmma find an address: bits 7 and up flip the index of its 16-byte chunk."""
    moved: Array = addresses ^ ((addresses >> 3) & (max(width, 16) - 16))
    return moved


class SharedMemory:
    """Accesses are batches of `size` aligned bytes each, given by a flat array of addresses."""

    def __init__(self, size: int, granule: int, clocks: Clocks, rank: int) -> None:
        self.origin = rank * RANK_BIT
        self.end, self.granule, self.clocks = BASE + size, granule, clocks
        self.data = np.zeros(-(-self.end // 16) * 16, np.uint8)
        granules = len(self.data) // granule
        self.writer = np.full(granules, clocks.nobody, np.int16)
        self.written = np.zeros(granules, np.int32)  # the epoch, or 0 for never
        self.writing_thread = np.zeros(granules, np.int16)
        self.writing_op = np.zeros(granules, np.int32)
        self.ops: dict[Op, int] = {}
        self.read_at = np.zeros((clocks.nobody, granules), np.int32)
        self.last_read = np.zeros(clocks.nobody, np.int32)

    def read(
        self, addresses: Array, size: int, who: Accessor, threads: Array | None = None
    ) -> Array:
        """A row of bytes per address. With `threads`, lanes of one warp need ordering too."""
        data = self.peek(addresses, size, who, threads)
        first: Array = ((addresses - self.origin) // self.granule)[:, None]
        self.read_at[who.agent, first + np.arange(size // self.granule)] = who.epoch
        self.last_read[who.agent] = who.epoch
        return data

    def peek(
        self, addresses: Array, size: int, who: Accessor, threads: Array | None = None
    ) -> Array:
        """A checked read that later writes need not wait for, as within an atomic update."""
        addresses = addresses - self.origin
        granules = self._granules(addresses, size)
        writers, epochs = self.writer[granules], self.written[granules]
        if not epochs.all():
            address = granules[epochs == 0][0] * self.granule - BASE
            raise FaultError(f"reads shared memory at {address}, which nothing has written")
        unordered = epochs > who.known[who.row, writers]
        if unordered.any():
            raise self._race_with_write("reads", int(granules[unordered][0]), who)
        if threads is not None:
            self._check_lanes(granules, writers, epochs, threads)
        return self.data.reshape(-1, size).take(addresses // size, axis=0)

    def write(
        self, op: Op, addresses: Array, data: Array, who: Accessor, threads: Array | None = None
    ) -> None:
        """`data` has a row of bytes per address."""
        if not len(addresses):
            return
        addresses, size = addresses - self.origin, data.shape[1]
        granules = self._granules(addresses, size)
        rows, index = self.data.reshape(-1, size), addresses // size
        unordered = self.written[granules] > who.known[who.row, self.writer[granules]]
        if unordered.any():
            changed = (rows[index] != data).reshape(*granules.shape, -1).any(axis=2)
            unordered &= changed | (self.writer[granules] >= self.clocks.nobody)
            if unordered.any():
                raise self._race_with_write("writes", int(granules[unordered][0]), who)
        self._check_readers(granules, who)
        rows[index] = data
        lost = rows.take(index, axis=0) != data
        if lost.any():
            address = addresses[lost.any(axis=1)][0] - BASE
            raise FaultError(f"threads store different values to shared memory at {address}")
        self._record(op, granules, who.agent, who.epoch)
        self.writing_thread[granules] = NO_THREAD if threads is None else threads

    def reserve(self, op: Op, address: int) -> None:
        """Makes any later access to an mbarrier's eight bytes a race."""
        address -= self.origin
        self._check_addresses(np.array([address]), 8)
        granules = np.arange(address // self.granule, (address + 7) // self.granule + 1)
        self._record(op, granules, self.clocks.nobody, 1)

    def _record(self, op: Op, granules: Array, agent: Any, epoch: Any) -> None:
        self.writer[granules] = agent
        self.written[granules] = epoch
        self.writing_op[granules] = self.ops.setdefault(op, len(self.ops))

    def _check_addresses(self, addresses: Array, size: int) -> None:
        if np.bitwise_or.reduce(addresses) & (size - 1):
            address = addresses[addresses % size != 0][0] - BASE
            raise FaultError(f"misaligned access of {size} bytes to shared memory at {address}")
        if addresses.min() < BASE or addresses.max() + size > self.end:
            address = addresses[(addresses < BASE) | (addresses + size > self.end)][0] - BASE
            raise FaultError(f"{address} is outside the {self.end - BASE} bytes of shared memory")

    def _granules(self, addresses: Array, size: int) -> Array:
        self._check_addresses(addresses, size)
        first: Array = (addresses.astype(np.intp) // self.granule)[:, None]
        return first if size == self.granule else first + np.arange(size // self.granule)

    def _check_readers(self, granules: Array, who: Accessor) -> None:
        known_to_all = who.known[:, : self.clocks.nobody].min(axis=0)
        for reader in np.flatnonzero(self.last_read > known_to_all):
            unordered = self.read_at[reader][granules] > who.known[who.row, reader]
            if unordered.any():
                raise FaultError(
                    f"race: overwrites shared memory at "
                    f"{granules[unordered][0] * self.granule - BASE}, but no "
                    f"{self._missing(who)} orders that after a read by "
                    f"{self.clocks.name(int(reader))}"
                )

    def _check_lanes(self, granules: Array, writers: Array, epochs: Array, threads: Array) -> None:
        warps = threads // WARP_SIZE
        recent = (writers == warps) & (epochs > self.clocks.converged[warps])
        if recent.any():
            others = self.writing_thread[granules]
            crossing = recent & (others != threads) & (others != NO_THREAD)
            if crossing.any():
                raise FaultError(
                    "race: reads what another lane stored with "
                    f"{self._writing_op(int(granules[crossing][0]))}, and no `warp_barrier` since"
                )

    def _missing(self, who: Accessor) -> str:
        is_ordinary = np.shares_memory(who.known, self.clocks.known)
        return "barrier or wait" if is_ordinary else "barrier, wait or proxy fence"

    def _writing_op(self, granule: int) -> str:
        return describe(list(self.ops)[self.writing_op[granule]])

    def _race_with_write(self, verb: str, granule: int, who: Accessor) -> FaultError:
        writer = int(self.writer[granule])
        access = f"{verb} shared memory at {granule * self.granule - BASE}"
        if writer == self.clocks.nobody:
            return FaultError(f"{access}, which holds an mbarrier")
        return FaultError(
            f"race: {access}, but no {self._missing(who)} orders that after "
            f"{self._writing_op(granule)} (by {self.clocks.name(writer)})"
        )
