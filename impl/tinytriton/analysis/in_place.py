"""Decides whether a launch with overlapping arguments is an ordinary update in place.

It is if, within a program, two accesses through them meet only at the same element of their tiles
and in the same iteration of their loops. One thread then makes both, in order.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from tinytriton.analysis.affine import AffineForms, NotAffineError, index_atom
from tinytriton.analysis.effects import pointer_roots, writes
from tinytriton.analysis.polynomials import Polynomial, varies
from tinytriton.analysis.ranges import Condition, Ranges
from tinytriton.ir.core import Block, Kernel, Op
from tinytriton.ir.launch import Pair
from tinytriton.ir.tile_ops import MEMORY
from tinytriton.ir.views import LOOPS, Access, Loop

_MAX_TRIES = 64  # steps along one axis; more are needed only where elements repeat


class _Access(NamedTuple):
    """Its address is `start`, plus a step for each index of its tile and counter of its loops."""

    writes: bool
    element_bytes: int
    shape: tuple[int, ...]
    start: Polynomial
    steps: list[Polynomial]  # by tile axis, then by loop
    lasts: list[list[Polynomial]]  # for each step, upper bounds of its index
    conditions: frozenset[Condition]


class InPlace:
    """A kernel's accesses, by argument. None stands for one whose address has no such form."""

    def __init__(self, kernel: Kernel) -> None:
        self._forms, self._roots = AffineForms(kernel), pointer_roots(kernel)
        self._accesses: dict[int, list[_Access | None]] = defaultdict(list)
        self._visit(kernel.body, [])

    def holds(self, pair: Pair, numbers: Sequence[Any], grid: Sequence[int]) -> bool:
        """`numbers` has the address of each array."""
        ranges, distance = Ranges(numbers, grid), numbers[pair[1]] - numbers[pair[0]]
        return all(
            a and b and (not (a.writes or b.writes) or _meet_in_step(a, b, distance, ranges))
            for a, b in product(*(self._accesses.get(position, ()) for position in pair))
        )

    def _visit(self, block: Block, loops: list[Op]) -> None:
        for op in block.ops:
            for region in op.regions:
                self._visit(region, [*loops, op] if op.name in LOOPS else loops)
            if op.name in MEMORY:
                try:
                    access = self._describe(op, loops)
                except NotAffineError:
                    access = None
                for position in self._roots[Access(op).pointers] or ():
                    self._accesses[position].append(access)

    def _describe(self, op: Op, loops: list[Op]) -> _Access:
        if op.name not in ("load", "store") or any(loop.name == "while" for loop in loops):
            raise NotAffineError
        pointers = Access(op).pointers.type
        address = self._forms.of(Access(op).pointers)
        try:
            mask = self._forms.of(Access(op).mask)
        except NotAffineError:
            mask = address._replace(limits=())
        atoms = [index_atom(axis, size) for axis, size in enumerate(pointers.shape)]
        atoms += map(self._forms.counter, loops)
        start, steps = address.value, []
        for atom in atoms:
            steps.append(start.quotient(Polynomial.of(atom)))
            start -= steps[-1] * Polynomial.of(atom)
        is_regular = all(step.is_fixed for step in steps)
        if not is_regular or any(a.kind in ("index", "counter") for a in start.nested_atoms()):
            raise NotAffineError
        # No limit of a mask is negative, so `i < n` gives `i <= (n - 1 - i) + i`.
        lasts = [
            [atom.operands[0], *(limit + Polynomial.of(atom) for limit in mask.limits)]
            for atom in atoms
        ]
        sizes = pointers.pointee.bytes, pointers.shape
        indices = [self._forms.of(Loop(loop).index) for loop in loops]
        conditions = frozenset().union(*(form.conditions for form in (address, mask, *indices)))
        return _Access(writes(op), *sizes, start, steps, lasts, conditions)


def _meet_in_step(a: _Access, b: _Access, distance: int, ranges: Ranges) -> bool:
    """`b`'s argument lies `distance` bytes after `a`'s."""
    if (a.element_bytes, a.shape) != (b.element_bytes, b.shape) or distance % a.element_bytes:
        return False
    if not all(map(ranges.holds, a.conditions | b.conditions)):
        return False
    steps = list(map(ranges.value, a.steps))
    gap = _evaluated(b.start, ranges) - _evaluated(a.start, ranges) + distance // a.element_bytes
    if steps != list(map(ranges.value, b.steps)) or gap.constant is None:
        return False
    lasts = [
        max(0, *(min(ranges.bounds(bound)[1] for bound in bounds) for bounds in both))
        for both in zip(a.lasts, b.lasts, strict=True)
    ]
    axes = sorted(zip(map(abs, steps), lasts, strict=True), reverse=True)
    return not _can_cover(gap.constant, [axis for axis in axes if axis[1]], has_moved=False)


def _evaluated(polynomial: Polynomial, ranges: Ranges) -> Polynomial:
    """With this launch's numbers in place of the atoms that it fixes."""
    fixed = (atom for atom in polynomial.atoms() if not varies(atom))
    return polynomial.substitute({a: Polynomial.of(ranges.value(Polynomial.of(a))) for a in fixed})


def _can_cover(gap: int, axes: list[tuple[int, int]], has_moved: bool) -> bool:
    """Whether some steps, forwards or back, may add up to `gap`. An axis is (step, most)."""
    if not axes:
        return has_moved and gap == 0
    (step, most), *rest = axes
    if step == 0:
        return _can_cover(gap, rest, has_moved=True)
    reach = sum(step * most for step, most in rest)
    counts = range(max(-most, -((reach - gap) // step)), min(most, (gap + reach) // step) + 1)
    return len(counts) > _MAX_TRIES or any(
        _can_cover(gap - count * step, rest, has_moved or count != 0) for count in counts
    )
