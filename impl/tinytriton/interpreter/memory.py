"""Host memory, addressed as a kernel addresses it, with every access checked."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinytriton.numerics.casts import Array, bits_of


@dataclass(frozen=True)
class HostPointer:
    """A pointer argument, and the span [low, high) of host memory that it may touch."""

    name: str
    address: int
    low: int
    high: int


class AccessError(Exception):
    """An access outside its span, or misaligned. Nothing was read or written."""

    def __init__(
        self, position: tuple[int, ...], address: int, size: int, near: HostPointer | None
    ):
        self.position = position  # of the first bad element, in the broadcast operands
        self.address, self.size, self.near = address, size, near

    def __str__(self) -> str:
        """Completes a sentence that starts "load of" or "store to"."""
        near, size = self.near, self.size
        if near is None:
            return f"address {self.address:#x} is out of bounds: it lies in no known array"
        if self.address % size:
            offset = self.address - near.address
            return f"byte {offset} of `{near.name}` is misaligned for an element of {size} bytes"
        index = (self.address - near.address) // size
        first, last = -((near.address - near.low) // size), (near.high - near.address) // size - 1
        extent = f"has elements {first} to {last}" if first <= last else "is empty"
        return f"{near.name}[{index}] is out of bounds: `{near.name}` {extent}"


UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_NEARBY_BYTES = 1 << 16


class Memory:
    """Checked gathers, scatters and atomics, which raise AccessError.

    Addresses are int64. Operands broadcast against each other, and elements take effect in
    row-major order. With an `origin`, accesses must lie in its span; otherwise in any known span.
    """

    def __init__(self, pointers: Iterable[HostPointer]) -> None:
        self.pointers = list(pointers)
        spans = sorted((p.low, p.high) for p in self.pointers if p.low < p.high) or [(16, 16)]
        self._lows = np.array([low for low, _ in spans], np.int64)
        self._reach = np.maximum.accumulate(np.array([high for _, high in spans], np.int64))
        # One window covers every span. What lies between the spans is never touched: so only
        # index it, as `put` and `ufunc.at` copy all of it when an operand lies there.
        self.base = spans[0][0] // 8 * 8
        length = -(-(int(self._reach[-1]) - self.base) // 8) * 8
        interface = {"data": (self.base, False), "shape": (length,), "typestr": "|u1", "version": 3}
        self.window = np.asarray(_Window(interface))

    def gather(
        self, addresses: Array, mask: Array, other: Array, origin: HostPointer | None = None
    ) -> Array:
        """The elements, of `other`'s type, at those addresses; `other` where the mask is false."""
        shape = np.broadcast_shapes(addresses.shape, mask.shape, other.shape)
        cells = self.window.view(other.dtype)
        if mask.all():
            loaded = cells.take(self._locate(addresses, None, cells.itemsize, origin))
            return loaded if loaded.shape == shape else np.broadcast_to(loaded, shape).copy()
        addresses, mask, other = np.broadcast_arrays(addresses, mask, other)
        result = other.copy()
        result[mask] = cells.take(self._locate(addresses, mask, cells.itemsize, origin))
        return result

    def scatter(
        self, addresses: Array, values: Array, mask: Array, origin: HostPointer | None = None
    ) -> None:
        addresses, values, mask = np.broadcast_arrays(addresses, values, mask)
        cells = self.window.view(values.dtype)
        if mask.all():
            cells[self._locate(addresses, None, cells.itemsize, origin).ravel()] = values.ravel()
        else:
            cells[self._locate(addresses, mask, cells.itemsize, origin)] = values[mask]

    def atomic(
        self,
        op: str,
        addresses: Array,
        values: Array,
        mask: Array,
        origin: HostPointer | None = None,
        *,
        returns: bool = True,
    ) -> Array:
        """The old values, and 0 where masked off. Without `returns`, all 0, which is faster."""
        addresses, values, mask = np.broadcast_arrays(addresses, values, mask)
        cells = self.window.view(values.dtype)
        where, active = self._locate(addresses, mask, cells.itemsize, origin), values[mask]
        result = np.zeros(values.shape, values.dtype)
        with np.errstate(all="ignore"):
            if not returns and op != "xchg":
                touched, which = np.unique(where, return_inverse=True)
                updated = cells[touched]
                UFUNCS[op].at(updated, which, active)
                cells[touched] = updated
                return result
            old = np.empty_like(active)
            for turn in _turns(where):
                old[turn] = before = cells[where[turn]]
                new = active[turn] if op == "xchg" else UFUNCS[op](before, active[turn])
                cells[where[turn]] = new
        result[mask] = old
        return result

    def compare_and_swap(
        self,
        addresses: Array,
        expected: Array,
        values: Array,
        mask: Array,
        origin: HostPointer | None = None,
    ) -> Array:
        """The old values, and 0 where masked off."""
        addresses, expected, values, mask = np.broadcast_arrays(addresses, expected, values, mask)
        wanted, new = bits_of(expected[mask]), bits_of(values[mask])
        cells = self.window.view(new.dtype)
        where = self._locate(addresses, mask, cells.itemsize, origin)
        old = np.empty_like(new)
        for turn in _turns(where):
            old[turn] = before = cells[where[turn]]
            cells[where[turn]] = np.where(before == wanted[turn], new[turn], before)
        result = np.zeros(values.shape, values.dtype)
        result[mask] = old.view(values.dtype)
        return result

    def check(
        self, addresses: Array, mask: Array, size: int, origin: HostPointer | None = None
    ) -> None:
        """Raises unless each unmasked address is that of `size` aligned bytes in bounds."""
        addresses, mask = np.broadcast_arrays(addresses, mask)
        self._locate(addresses, mask, size, origin)

    def _locate(
        self, addresses: Array, mask: Array | None, size: int, origin: HostPointer | None
    ) -> Array:
        """Checks the unmasked addresses, and gives their indices in the window."""
        active = np.asarray(addresses if mask is None else addresses[mask])
        if active.size and not self._plainly_legal(active, size, origin):
            bad = ~self._legal(addresses, size, origin)
            bad = np.asarray(bad if mask is None else bad & mask)
            if bad.any():
                position = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
                address = int(addresses[position])
                raise AccessError(position, address, size, origin or self.nearest(address))
        return np.asarray((active - self.base) >> (size.bit_length() - 1))

    def _plainly_legal(self, addresses: Array, size: int, origin: HostPointer | None) -> bool:
        """The usual case: all are aligned and lie in one span."""
        low, high = int(addresses.min()), int(addresses.max()) + size
        if not any(
            p.low <= low and high <= p.high for p in ([origin] if origin else self.pointers)
        ):
            return False
        return not np.bitwise_or.reduce(addresses, axis=None) % size

    def _legal(self, addresses: Array, size: int, origin: HostPointer | None) -> Any:
        low: Any
        high: Any
        if origin:
            low, high = origin.low, origin.high
        else:
            low = self._lows[0]
            high = self._reach[np.searchsorted(self._lows, addresses, side="right") - 1]
        return (addresses >= low) & (addresses <= high - size) & (addresses % size == 0)

    def nearest(self, address: int) -> HostPointer | None:
        """The span that an address of unknown origin was probably meant for."""

        def distance(pointer: HostPointer) -> int:
            return max(0, pointer.low - address, address + 1 - pointer.high)

        best = min(self.pointers, key=distance, default=None)
        return best if best and distance(best) < _NEARBY_BYTES else None


@dataclass
class _Window:
    __array_interface__: dict[str, Any]


def _turns(where: Array) -> Iterable[Array]:
    """Splits positions into groups in which no cell comes twice, keeping each cell's order."""
    if len(where) <= 1:
        return [np.arange(len(where))]
    order = np.argsort(where, kind="stable")
    ordered = where[order]
    earlier_visits = np.arange(len(where)) - np.searchsorted(ordered, ordered)
    by_turn = order[np.argsort(earlier_visits, kind="stable")]
    return np.split(by_turn, np.cumsum(np.bincount(earlier_visits))[:-1])
