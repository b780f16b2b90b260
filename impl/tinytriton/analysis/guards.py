"""Affine forms over scalars that only the running kernel knows, such as a loaded length.

Such a scalar is an atom of the kind "value". No launch can check a condition that holds one, so the
kernel tests it for each tile, and that test is a guard. Guards are evaluated modulo 2**64, in which
addresses are right too.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tinytriton.analysis.affine import AffineForms, Form, NotAffineError
from tinytriton.analysis.polynomials import ZERO, Atom, Polynomial, is_dynamic, is_index
from tinytriton.analysis.ranges import Condition
from tinytriton.ir.core import Kernel, Op, Value, constant_of
from tinytriton.ir.types import I1
from tinytriton.ir.views import Loop

_LINEAR = ("add", "sub", "neg", "mul", "shl", "cast", "hint")
_WIDEST = 1 << 61  # of a guard's range, so that adding a tile's span cannot wrap
_LONGEST_STEP = 1 << 40


class GuardedForms(AffineForms):
    """With `every`, each scalar is an atom. Otherwise only one that has no form of its own."""

    def __init__(self, kernel: Kernel, every: bool = False) -> None:
        super().__init__(kernel, drops_clamps=not every)
        self._plain = None if every else AffineForms(kernel)
        self.values: list[Value] = []  # by their atoms' numbers
        self._atoms: dict[Value, Form] = {}

    def exact(self, value: Value) -> Form:
        form = self.of(value)
        return (
            form if value in self._atoms and value.type.element is not I1 else super().exact(value)
        )

    def _advance(self, loop: Op, position: int) -> Form:
        step = super()._advance(loop, position)
        if self._needs_inside(loop, step):
            raise NotAffineError("does not advance by the same amount in each iteration")
        return step

    def _needs_inside(self, op: Op, form: Form) -> bool:
        """A guard sees the present iteration and the branch that it is in, and no other."""
        guarded = [each.value for each in form.conditions if is_dynamic(each.value)]
        parts = form.value, *form.limits, *guarded
        atoms = {atom for part in parts for atom in part.nested_atoms()}
        atoms |= {form.parameter} if isinstance(form.parameter, Atom) else set()
        needed = {self.values[atom.number] for atom in atoms if atom.kind == "value"}
        counted = {atom.number for atom in atoms if atom.kind == "counter"}
        needed |= {Loop(loop).index for loop, number in self._numbers.items() if number in counted}
        return not needed.isdisjoint(op.defined_inside())

    def _derive(self, value: Value) -> Form:
        if value.op is not None and value.op.name == "if" and value.type.shape:
            if self._needs_inside(value.op, form := super()._derive(value)):
                raise NotAffineError("depends on a scalar that only one branch has")
            return form
        if _is_made_pointer(value):
            assert value.op is not None
            return Form(parameter=self._atom_for(value.op.operands[0]))
        is_number = value.type.element.kind in ("int", "uint", "bool") and not value.type.shape
        if not is_number or constant_of(value) is not None:
            return super()._derive(value)
        try:
            if self._plain is not None:
                return self._decomposed(self._plain, value)
        except NotAffineError:
            pass
        atom = Polynomial.of(self._atom_for(value))
        self._atoms[value] = Form(limits=(atom - 1,)) if value.type.element is I1 else Form(atom)
        return self._atoms[value]

    def _atom_for(self, value: Value) -> Atom:
        self.values.append(value)
        return Atom("value", len(self.values) - 1, (), value.type.element.name)

    def _decomposed(self, plain: AffineForms, value: Value) -> Form:
        """Sums and products stay open, so that a stride can be found in them."""
        try:
            return plain.of(value)
        except NotAffineError:
            is_linear = value.op is not None and value.op.name in _LINEAR
            if is_linear or (value.op is None and self.advances_by_products(value)):
                return super()._derive(value)
            raise

    def advances_by_products(self, argument: Value) -> bool:
        """Whether a `for` carries it. Its own index is simpler as an atom."""
        loop = self._loop_of.get(argument)
        return loop is not None and argument is not loop.regions[0].args[0]


def _is_made_pointer(value: Value) -> bool:
    """Whether it is one pointer, made from a number such as a table's entry."""
    if value.op is None or value.op.name != "bitcast" or value.type.shape:
        return False
    made_from = value.op.operands[0].type.element
    return value.type.element.kind == "pointer" and made_from.kind != "pointer"


class Guard(NamedTuple):
    """Holds if `value`, as an i64, is from 0 to `most`."""

    value: Polynomial
    most: Polynomial


def as_guards(conditions: Iterable[Condition]) -> tuple[list[Guard], list[Condition]]:
    """Tests of a tile's corners, and what the launch must check for those to be its extremes."""
    guards, assumed = [], []
    for value, low, high, _ in conditions:
        indexed, uniform = value.partition(is_index)
        least = greatest = ZERO
        for atoms, factor in indexed.terms:
            index, *others = sorted(atoms, key=lambda atom: not is_index(atom))
            step = Polynomial([(tuple(others), abs(factor))])
            if not step.is_fixed or (step.constant or 0) > _LONGEST_STEP:
                raise NotAffineError("has a stride that varies within the launch")
            if others:
                assumed.append(Condition(step, 0, _LONGEST_STEP, "a stride is negative"))
            if factor > 0:
                greatest += step * index.operands[0]
            else:
                least -= step * index.operands[0]
        low, high = max(low, -_WIDEST), min(high, _WIDEST)
        guards.append(Guard(uniform + least - low, least - greatest + (high - low)))
    return list(dict.fromkeys(guards)), assumed
