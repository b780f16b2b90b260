"""Random choices that have addresses, so that some can be made plain while the rest stay."""

from __future__ import annotations

import bisect
import contextlib
import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from tilespec.fuzz.program import Address

T = TypeVar("T")


class Choices:
    """A choice depends on the seed and its address alone. Under `plain`, it is the first option."""

    def __init__(self, seed: int, plain: frozenset[Address]) -> None:
        self._seed, self._plain = seed, plain
        self._here: Address = ()
        self._counts: Counter[Address] = Counter()
        self.bold: list[Address] = []  # the choices that did not take their first option

    def pick(self, options: Sequence[T] | Mapping[T, float]) -> T:
        """One of a sequence, or a key by its weight. The plainest option comes first."""
        if isinstance(options, Mapping):
            values = [option for option, weight in options.items() if weight]
            weights = [options[option] for option in values]
        else:
            values, weights = list(options), [1] * len(options)
        address = self._next("")
        if any(address[: len(start)] == start for start in self._plain):
            return values[0]
        ends = list(itertools.accumulate(weights))
        index = bisect.bisect(ends, self._bits(address) / 2**32 * ends[-1])
        if index:
            self.bold.append(address)
        return values[index]

    def chance(self, probability: float) -> bool:
        return self.pick({False: 1 - probability, True: probability})

    def generator(self) -> str:
        """A case's expression for a NumPy generator of its own."""
        return f"np.random.default_rng({self._bits(self._next('data'))})"

    @contextlib.contextmanager
    def part(self, name: str) -> Iterator[None]:
        """The choices inside share the start of their address."""
        outer, self._here = self._here, self._next(name)
        try:
            yield
        finally:
            self._here = outer

    def _bits(self, address: Address) -> int:
        text = " ".join([str(self._seed), *address])
        return int.from_bytes(hashlib.blake2s(text.encode(), digest_size=4).digest())

    def _next(self, name: str) -> Address:
        self._counts[(*self._here, name)] += 1
        return (*self._here, f"{name}{self._counts[(*self._here, name)]}")
