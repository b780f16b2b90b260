"""Comparisons of integers, and what follows from them about a run of neighbouring masks."""

from __future__ import annotations

from functools import reduce

from tinytriton.codegen.integers import Integers
from tinytriton.codegen.writer import Register

_NEAR = 1 << 30  # constants below this differ by less

Room = tuple[str, Register]  # how far a base is below a limit, as an unsigned type and a number


class Masks:
    def __init__(self, integers: Integers) -> None:
        self.integers, self.writer = integers, integers.writer
        self._terms: dict[Register, tuple[Register, ...]] = {}  # of a conjunction
        self._bounds: dict[Register, tuple[Room, int]] = {}  # `base + c < limit`, as `c < room`

    def compare(self, predicate: str, a: Register, b: Register, width: int) -> Register:
        integers, type = self.integers, f"i{width}"
        base, constant = integers.disjoint_parts(a, width)
        other, shift = integers.disjoint_parts(b, width)
        is_small = constant in range(_NEAR) and shift in range(_NEAR)
        if predicate[0] == "s" and width >= 32 and base and other and shift and is_small:
            gap = self._gap(base, other, width)
            return self.writer.pure(f"icmp {predicate} i32 {gap}, {shift - constant}")
        if constant < 0 or predicate[1:] not in ("lt", "ge") or width == 1:
            return self.writer.pure(f"icmp {predicate} {type} {a}, {b}")
        # Two multiples of g compare alike after adding less than g.
        either = integers.bits(base, width) | integers.bits(b, width)
        constant &= -(either & -either) or -1
        # All registers with this base then need one subtraction between them, not an addition each.
        top = self.writer.call(type, f"llvm.{predicate[0]}max.{type}", (type, base), (type, b))
        room = self.writer.pure(f"sub {type} {top}, {base}")
        test = (
            f"u{predicate[1:]} {type} {constant}, {room}"
            if constant
            else f"{predicate} {type} {base}, {b}"
        )
        result = self.writer.pure(f"icmp {test}")
        if predicate[1:] == "lt":
            self._bounds[result] = ((type, room), constant)
        return result

    def _gap(self, a: Register, b: Register, width: int) -> Register:
        """`a - b`, held within an i32. One serves a whole tile of rows against columns."""
        type, call = f"i{width}", self.writer.call
        gap = call(type, f"llvm.ssub.sat.{type}", (type, a), (type, b))
        if width == 32:
            return gap
        gap = call(type, f"llvm.smin.{type}", (type, gap), (type, _NEAR))
        gap = call(type, f"llvm.smax.{type}", (type, gap), (type, -_NEAR))
        return self.writer.pure(f"trunc {type} {gap} to i32")

    def both(self, a: Register, b: Register) -> Register:
        result = self.integers.and_(a, b, 1)
        if isinstance(a, str) and isinstance(b, str):
            self._terms[result] = (*dict.fromkeys(self._terms_of(a) + self._terms_of(b)),)
        return result

    def all_of(self, masks: list[Register]) -> Register:
        return reduce(self.both, [terms[max(terms)] for terms in self._families(masks).values()])

    def any_of(self, masks: list[Register]) -> Register:
        """True if any mask is, and seldom otherwise."""
        families = self._families(masks)
        if all(len(self._families([mask])) == len(families) for mask in masks):
            return reduce(self.both, [terms[min(terms)] for terms in families.values()])
        return reduce(lambda a, b: self.integers.or_(a, b, 1), masks)

    def recomputed(self, mask: Register) -> Register:
        """The mask again, for a rare branch, so that the usual path need not compute it."""
        terms = []
        for term in self._terms_of(mask):
            if term in self._bounds:
                (type, room), constant = self._bounds[term]
                term = self.writer.pure(f"icmp ugt {type} {room}, {constant}")
            terms.append(term)
        return reduce(self.both, terms)

    def _terms_of(self, mask: Register) -> tuple[Register, ...]:
        return self._terms.get(mask) or (mask,)

    def _families(self, masks: list[Register]) -> dict[object, dict[int, Register]]:
        """The masks' terms, grouped so that each implies those with a smaller key."""
        families: dict[object, dict[int, Register]] = {}
        for mask in masks:
            for term in self._terms_of(mask):
                family, constant = self._bounds.get(term) or (term, 0)
                families.setdefault(family, {})[constant] = term
        return families
