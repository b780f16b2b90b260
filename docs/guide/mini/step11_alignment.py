"""Step 11: proving that addresses are neighbours and aligned, so that accesses may be wide."""

from __future__ import annotations

from functools import lru_cache
from math import gcd
from typing import NamedTuple

from .ir import BYTES, ELEMENTWISE, VIEWS, Op, walk
from .step06_registers import Access

MANY = 1 << 16  # as good as any larger power of two


class Facts(NamedTuple):
    """What is sure of every line of a tile along one axis."""

    step: int | None  # 0: its elements are equal. 1: they count up by one. None: unknown
    divisor: int  # divides its first element if `step` is 1, and otherwise all of them

    @property
    def divides_all(self) -> int:
        return 1 if self.step == 1 else self.divisor


def add_facts(a: Facts, b: Facts) -> Facts:
    """What is sure of a sum."""
    # BEGIN ANSWER
    if (a.step, b.step) in [(0, 1), (1, 0)]:
        return Facts(1, gcd(a.divisor, b.divisor))
    return Facts(0 if a.step == b.step == 0 else None, gcd(a.divides_all, b.divides_all))
    # END ANSWER


def mul_facts(a: Facts, b: Facts) -> Facts:
    """What is sure of a product."""
    # BEGIN ANSWER
    return Facts(0 if a.step == b.step == 0 else None, a.divides_all * b.divides_all)
    # END ANSWER


@lru_cache(maxsize=4096)
def facts(op: Op, axis: int | None) -> Facts:
    """What is sure of `op` along an axis. Along the axis None, each line is one element."""
    # BEGIN ANSWER
    if op.name == "param":
        return Facts(0, op.attr.divisor)
    if op.name == "const" and op.type.dtype == "i32":
        return Facts(0, gcd(op.attr, MANY))
    if op.name == "arange":
        return Facts(0, 1) if axis is None else Facts(1, gcd(op.attr, MANY))
    if op.name == "for":
        return Facts(0, gcd(facts(op.args[0], None).divisor, op.attr))
    if op.name in ("add", "addptr"):
        return add_facts(facts(op.args[0], axis), facts(op.args[1], axis))
    if op.name == "mul":
        return mul_facts(facts(op.args[0], axis), facts(op.args[1], axis))
    return other_facts(op, axis)
    # END ANSWER


def less_than_run(a: Facts, b: Facts) -> int:
    """The length of the aligned runs within which `a < b` cannot change."""
    # BEGIN ANSWER
    if a.step == b.step == 0:
        return MANY
    if a.step == 1 and b.step == 0:
        return gcd(a.divisor, b.divisor)
    return 1
    # END ANSWER


def safe_width(pointers: Facts, mask_run: int, length: int, element_bytes: int) -> int:
    """How many elements one instruction may move, from lines of `length` elements."""
    # BEGIN ANSWER
    if pointers.step != 1:
        return 1
    return min(pointers.divisor, mask_run, length, 16 // element_bytes)
    # END ANSWER


def _source_axis(view: Op, axis: int | None) -> int | None:
    """The argument's axis that a view's `axis` runs along. None: it stays on one element."""
    source = view.args[0].type.shape
    if axis is None or view.name == "trans":
        return None if axis is None else 1 - axis
    if view.name == "expand":
        return None if axis == view.attr else 0
    axis -= len(view.type.shape) - len(source)
    return axis if axis >= 0 and source[axis] > 1 else None


def other_facts(op: Op, axis: int | None) -> Facts:
    if op.name in VIEWS:
        return facts(op.args[0], _source_axis(op, axis))
    of_equals = op.name in ELEMENTWISE and all(facts(arg, axis).step == 0 for arg in op.args)
    return Facts(0 if axis is None or of_equals or op.name == "const" else None, 1)


def mask_run(mask: Op, axis: int | None) -> int:
    if mask.name in VIEWS:
        return mask_run(mask.args[0], _source_axis(mask, axis))
    if mask.name in ("and", "or"):
        return min(mask_run(arg, axis) for arg in mask.args)
    if mask.name in ("lt", "ge"):
        return less_than_run(facts(mask.args[0], axis), facts(mask.args[1], axis))
    return MANY if facts(mask, axis).step == 0 else 1


def plan_accesses(ops: list[Op], threads: int, off: frozenset[str]) -> None:
    """Give each load and store of a tile its direction and its width."""
    for op in walk(ops):
        if op.name not in ("load", "store") or not op.args[0].type.shape:
            continue
        pointers, mask = op.args[0], op.args[1 if op.name == "load" else 2]
        type = pointers.type
        axis, stride = len(type.shape) - 1, 1
        if axis == 1 and facts(pointers, 0).step == 1 and "coalesce" not in off:
            axis, stride = 0, type.shape[1]
        run, size = mask_run(mask, axis), BYTES[type.element]
        width = safe_width(facts(pointers, axis), run, type.shape[axis], size)
        width = min(width, max(1, type.size // threads))  # leave no thread idle
        op.attr = Access(1 if "vectorize" in off else width, stride)
        if op.attr.width > 1:
            op.name += "_wide"
