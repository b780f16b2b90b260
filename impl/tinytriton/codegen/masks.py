"""Comparisons of integers, and what follows from them about a run of neighbouring masks."""

from __future__ import annotations

from functools import reduce

from tinytriton.codegen.integers import Integers
from tinytriton.codegen.writer import Register

Family = tuple[str, Register, Register, int]  # `base + c` against a limit, for any c: see `compare`


class Masks:
    def __init__(self, integers: Integers) -> None:
        self.integers, self.writer = integers, integers.writer
        self._terms: dict[Register, tuple[Register, ...]] = {}  # of a conjunction
        self._bounds: dict[Register, tuple[Family, int]] = {}

    def compare(self, predicate: str, a: Register, b: Register, width: int) -> Register:
        integers = self.integers
        base, constant = integers.disjoint_parts(a, width)
        if constant < 0 or predicate[1:] not in ("lt", "le", "ge") or width == 1:
            return self.writer.pure(f"icmp {predicate} i{width} {a}, {b}")
        if predicate[1:] != "le":  # two multiples of g compare alike after adding less than g
            either = integers.bits(base, width) | integers.bits(b, width)
            constant &= -(either & -either) or -1
            a = integers.offset(base, constant, width)
        result = self.writer.pure(f"icmp {predicate} i{width} {a}, {b}")
        if predicate[1:] != "ge":
            self._bounds[result] = ((predicate, base, b, width), constant)
        return result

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
            if term in self._bounds and self._bounds[term][0][3] >= 32:
                (predicate, base, limit, width), constant = self._bounds[term]
                own = self.writer.pure_asm(
                    f"mov.b{width} $0, $1; // {self.writer.block}", f"i{width}", f"i{width}", base
                )
                index = self.writer.pure(f"or i{width} {own}, {constant}")
                term = self.writer.pure(f"icmp {predicate} i{width} {index}, {limit}")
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
