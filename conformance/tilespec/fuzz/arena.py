"""A launch's arrays in one buffer, which is kept because fresh pages cost more than a run."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tilespec.arrays import ALIGNMENT, GUARD_BYTES, address
from tilespec.comparison import FILL_BYTE, describe_mismatch
from tilespec.dtypes import Array, bits
from tilespec.fuzz.program import Program
from tilespec.instances import Allowance, Expectation


class Arena:
    def __init__(self) -> None:
        self._storage: Array = np.empty(0, np.uint8)
        self.buffer = self._storage  # the part in use
        self._originals: dict[str, Array] = {}
        self._placed: dict[str, Array] = {}
        self._guards: list[tuple[str, Array]] = []

    def place(self, arrays: dict[str, Array], copies: dict[str, int]) -> dict[str, Array]:
        """Puts each vector between guard bands, as many times in a row as `copies` says."""
        spans, end = {}, 0
        for name, array in arrays.items():
            whole = array.base if isinstance(array.base, np.ndarray) else array
            skipped = address(array) - address(whole)  # a view keeps its misalignment
            start = end + -end % ALIGNMENT + GUARD_BYTES + skipped % ALIGNMENT
            spans[name] = end, start, start + array.nbytes * copies.get(name, 1)
            end = spans[name][2] + GUARD_BYTES
        end += -end % ALIGNMENT
        if end + ALIGNMENT > self._storage.size:
            self._storage = np.empty(2 * end + ALIGNMENT, np.uint8)
        self.buffer = self._storage[-address(self._storage) % ALIGNMENT :][:end]
        self._originals, self._placed, self._guards = arrays, {}, []
        for name, (low, start, stop) in spans.items():
            for guard in (self.buffer[low:start], self.buffer[stop : stop + GUARD_BYTES]):
                guard.fill(FILL_BYTE)
                self._guards.append((name, guard))
            placed = self.buffer[start:stop].view(arrays[name].dtype)
            bits(placed).reshape(-1, arrays[name].size)[:] = bits(arrays[name]).ravel()
            self._placed[name] = placed
        return dict(self._placed)

    def differences(self, program: Program, expected: dict[str, Array]) -> Iterator[str]:
        for name, guard in self._guards:
            if (guard != FILL_BYTE).any():
                yield f"{name}: stray write outside the array"
        for name, placed in self._placed.items():
            before = self._originals[name].ravel()
            if name in expected:
                # An allowance of nothing still lets the two zeros pass for each other.
                allowance = Allowance(atol=program.tolerances.get(name, 0))
                everywhere = np.ones(before.shape, bool)
                wanted = Expectation(
                    before.shape, before.dtype, expected[name], everywhere, allowance
                )
                yield from _first_wrong_copy(name, placed.reshape(-1, before.size), before, wanted)
            elif not np.array_equal(bits(placed), bits(before)):
                yield f"{name}: stray write to an input"


def _first_wrong_copy(
    name: str, copies: Array, before: Array, wanted: Expectation
) -> Iterator[str]:
    """Only a copy whose bytes differ from the first's needs judging too."""
    first = copies[0].tobytes()
    for number, copy in enumerate(copies):
        is_new = not number or copy.tobytes() != first
        if is_new and (mismatch := describe_mismatch(name, copy, before, wanted)):
            yield f"repeat {number} of {len(copies)}: " * (len(copies) > 1) + mismatch
            return
