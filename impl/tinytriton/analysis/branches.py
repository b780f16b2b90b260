"""Asks a launch's conditions only of the programs that reach an op.

A kernel that gives its first programs one job and the rest another subtracts from their ids. The
difference is negative only in programs that take the other branch.
"""

from __future__ import annotations

from collections.abc import Iterable

from tinytriton.analysis.affine import AffineForms, NotAffineError
from tinytriton.analysis.polynomials import Atom, Polynomial
from tinytriton.analysis.ranges import Condition
from tinytriton.ir.core import Kernel, Op
from tinytriton.ir.views import Branch


class Branches:
    def __init__(self, kernel: Kernel) -> None:
        self._forms = AffineForms(kernel)
        self._around: dict[Op, list[tuple[Op, bool]]] = {}  # each `if`, and whether it is true
        for branch in (op for op in kernel.body.walk() if op.name == "if"):
            for arm, is_true in zip(branch.regions, (True, False), strict=True):
                for op in arm.walk():
                    self._around.setdefault(op, []).append((branch, is_true))

    def where_reached(self, op: Op, conditions: Iterable[Condition]) -> list[Condition]:
        """Conditions under which the given ones hold whenever `op` runs."""
        weaker = list(conditions)
        for branch, is_true in reversed(self._around.get(op, ())):
            try:
                mask = self._forms.of(Branch(branch).condition)
            except NotAffineError:
                continue
            # A carried value needs its conditions in the iterations that pass the op by, too.
            if any(a.kind == "counter" for limit in mask.limits for a in limit.nested_atoms()):
                continue
            if is_true or len(mask.limits) == 1:
                for limit in mask.limits if is_true else [mask.limits[0] * -1 - 1]:
                    weaker = [_unless_negative(limit, each) for each in weaker]
                weaker += mask.conditions
        return weaker


def _unless_negative(limit: Polynomial, condition: Condition) -> Condition:
    if condition.is_static:
        return condition
    harmless = Polynomial.of(min(max(0, condition.low), condition.high))
    value = Polynomial.of(Atom("select", 0, (condition.value, harmless, limit), "i64"))
    return condition._replace(value=value)
