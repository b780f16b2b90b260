"""Chooses by cost the layout of a matrix that loops build from vectors and reduce to vectors.

No access and no dot places such a matrix, the state of a recurrence for one. A thread that holds a
patch of it needs only the patch's sides of each vector, and has few partial sums to exchange.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product

from tinytriton.ir.core import Op
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.ir.views import LOOPS
from tinytriton.layout.linear import LANE_BITS, Layout, Shape, axis_bits, log2

# In instructions.
_VECTOR_ELEMENT = 2  # to load it and to widen it
_EXCHANGE = 4  # of a partial result between lanes
_BARRIER = 40

_FREE = frozenset({*ELEMENTWISE, "const", "hint", "broadcast", "reduce", "yield", "if", *LOOPS})
Uses = Counter[tuple[str, int]]  # how often loops broadcast or reduce along each axis


def patch_layouts(ops: list[Op], warps: int) -> dict[Shape, Layout]:
    """For the shapes of the matrices that loops neither access nor multiply."""
    uses: dict[Shape, Uses] = defaultdict(Counter)
    placed: set[Shape] = set()
    for op in dict.fromkeys(each for loop in ops if loop.name in LOOPS for each in loop.inside()):
        if op.name not in _FREE:
            placed.update(value.type.shape for value in op.operands + op.results)
        elif op.name == "reduce":
            uses[op.operands[0].type.shape]["reduce", op.attrs["axis"]] += len(op.operands)
        elif op.name == "broadcast" and 1 in (source := op.operands[0].type.shape):
            uses[op.result.type.shape]["broadcast", source.index(1)] += 1
    return {
        shape: min(candidates, key=lambda layout: _cost(layout, shape, uses[shape]))
        for shape in uses.keys() - placed
        if len(shape) == 2 and min(shape) > 1 and (candidates := list(_candidates(shape, warps)))
    }


def _candidates(shape: Shape, warps: int) -> Iterator[Layout]:
    """Along each axis, registers take the lowest bits, lanes the next, and warps the highest."""
    rows, columns = axis_bits(shape, 0), axis_bits(shape, 1)
    for row_lanes, row_warps in product(range(LANE_BITS + 1), range(log2(warps) + 1)):
        lanes, height = LANE_BITS - row_lanes, len(rows) - row_lanes - row_warps
        width = len(columns) - lanes - (log2(warps) - row_warps)
        if height >= 0 and width >= 0:
            yield Layout(
                columns[:width] + rows[:height],
                columns[width:][:lanes] + rows[height:][:row_lanes],
                columns[width + lanes :] + rows[height + row_lanes :],
            )


def _cost(layout: Layout, shape: Shape, uses: Uses) -> int:
    total = 0
    for (name, axis), count in uses.items():
        bits = axis_bits(shape, axis)
        kept = layout.dropping(bits).count
        if name == "broadcast":
            total += count * kept * _VECTOR_ELEMENT
            continue
        for _ in set(bits).intersection(layout.lanes):
            kept = max(1, kept // 2)
            total += count * kept * _EXCHANGE
        if across := len(set(bits).intersection(layout.warps)):
            total += count * (_BARRIER + (kept << across))
    return total
