"""The pairs of arguments that compiled code takes to lie apart in memory.

A program's accesses take effect in source order through whichever arguments. An optimisation that
would break that order if two arguments overlapped records the pair here, and each launch checks it.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

from tinytriton.analysis.effects import Roots
from tinytriton.ir.core import Kernel

Pair = tuple[int, int]  # the positions of two parameters, the lower first


class Assumption(NamedTuple):
    optimisation: str
    pair: Pair
    allows_in_place: bool  # an overlap is harmless if it is what `in_place.py` looks for


def assume_apart(
    kernel: Kernel, optimisation: str, a: Roots, b: Roots, allows_in_place: bool = False
) -> None:
    """The caller has made sure, with `may_overlap`, that the roots have no argument in common."""
    pairs = {(min(pair), max(pair)) for pair in product(a or (), b or ())}
    if added := {(optimisation, pair, allows_in_place) for pair in pairs}:
        kernel.attrs["apart"] = tuple(sorted(added.union(kernel.attrs.get("apart", ()))))


def assumptions(attrs: Mapping[str, Any]) -> list[Assumption]:
    return [Assumption(*each) for each in attrs.get("apart", ())]
