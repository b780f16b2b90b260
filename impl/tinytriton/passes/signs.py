"""Marks divisions of tiles of indices that are never negative, which the launch then checks.

Division truncates, so `i % n` is contiguous and `i // n` constant in runs only if `i` is not
negative. That cannot be proved of `program_id * BLOCK + arange`, which wraps in a huge grid.
"""

from __future__ import annotations

from tinytriton.analysis.affine import AffineForms, NotAffineError, all_conditions, not_negative
from tinytriton.analysis.ranges import Condition, Preconditions, Ranges
from tinytriton.ir.core import Kernel, Op, Value
from tinytriton.options import Context

_KEEP_VALUES = ("broadcast", "reshape", "permute", "hint")


def mark_non_negative(kernel: Kernel, context: Context) -> None:
    divisions = list(filter(_divides_signed_tiles, kernel.body.walk()))
    if not divisions:
        return
    forms, needed = AffineForms(kernel, drops_clamps=False), []
    for op in divisions:
        try:
            conditions = _at_least(forms, op.operands[1], 1, "an index is divided by less than 1")
            if not _is_marked(op.operands[0]):
                conditions += _at_least(forms, op.operands[0], 0, "a negative index is divided")
        except NotAffineError as error:
            context.missed("signs", op.location, f"an operand of the division {error}")
            continue
        if broken := [c for c in conditions if c.is_static and not Ranges().holds(c)]:
            context.missed("signs", op.location, min(c.failure for c in broken))
            continue
        op.attrs["non_negative"] = True
        needed += [condition for condition in conditions if not condition.is_static]
        context.applied("signs", op.location, "the division takes its operands as non-negative")
    if needed:
        kernel.require(preconditions=Preconditions("signs", all_conditions(needed)))


def _divides_signed_tiles(op: Op) -> bool:
    if op.name not in ("div", "rem"):
        return False
    return op.result.type.element.kind == "int" and op.result.type.size > 1


def _is_marked(value: Value) -> bool:
    while value.op is not None and value.op.name in _KEEP_VALUES:
        value = value.op.operands[0]
    return value.op is not None and "non_negative" in value.op.attrs


def _at_least(forms: AffineForms, value: Value, least: int, failure: str) -> list[Condition]:
    form = forms.exact(value)
    return [*form.conditions, not_negative(form.value - least, failure)]
