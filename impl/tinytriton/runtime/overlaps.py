"""Finds the arguments of a launch that overlap, and checks them against what the code assumes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

from tinytriton.ir.tensor_maps import UnqualifiedError
from tinytriton.runtime.arrays import Array

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel

Pairs = tuple[tuple[int, int], ...]  # positions of parameters, the lower first


def overlapping(values: Sequence[Any]) -> Pairs:
    arrays = [(at, value) for at, value in enumerate(values) if type(value) is Array]
    return tuple(
        (i, j) for (i, a), (j, b) in combinations(arrays, 2) if a.low < b.high and b.low < a.high
    )


def check_overlaps(
    kernel: CompiledKernel,
    attrs: Mapping[str, Any],
    overlaps: Pairs,
    numbers: Sequence[Any],
    grid: Sequence[int],
) -> None:
    """Raises UnqualifiedError. Reads the integers, and the distance between each pair."""
    if not overlaps:
        return
    from tinytriton.analysis.apart import assumptions
    from tinytriton.analysis.in_place import InPlace

    for optimisation, pair, allows_in_place in assumptions(attrs):
        if pair not in overlaps:
            continue
        if not (allows_in_place and kernel.derived(InPlace).holds(pair, numbers, grid)):
            first, second = (kernel.tile_ir.body.args[at].name for at in pair)
            raise UnqualifiedError(optimisation, f"`{first}` and `{second}` overlap")
