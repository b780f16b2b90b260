"""The table of simplifications. A rule gives the value that replaces its op, or None.

Each keeps every bit of the result, except `accumulate_in_dot` and `divide_by_power_of_two`, which
stay within their ops' error bounds. None moves arithmetic across a cast or an `addptr`, where a
narrow integer may have wrapped.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tinytriton import numerics
from tinytriton.ir.core import Op, Value, constant_of
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.ir.types import BF16, F16, F32, F64, I1, Element, Type
from tinytriton.ir.views import Dot


class Folder(Protocol):
    may_fuse: bool

    def make(self, name: str, operands: list[Value], type: Type, **attrs: Any) -> Value:
        """The result of a new op, itself simplified."""

    def is_private(self, op: Op) -> bool:
        """Whether the op is in the current block and has one user."""


Rule = Callable[..., Value | None]
RULES: dict[str, list[Rule]] = defaultdict(list)  # per op, in the order they are tried


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        for name in names:
            RULES[name].append(function)
        return function

    return register


def _made_by(value: Value, name: str) -> Op | None:
    return value.op if value.op is not None and value.op.name == name else None


def _const(folder: Folder, op: Op, number: Any) -> Value:
    return folder.make("const", [], op.result.type, value=number)


def _all_ones(element: Element) -> int:
    return -1 if element.kind == "int" else (1 << element.bits) - 1


def _is_float(value: Value) -> bool:
    return value.type.element.kind == "float"


@rule(*ELEMENTWISE)
def evaluate_constants(folder: Folder, op: Op, *operands: Value) -> Value | None:
    numbers = []
    for value in operands:
        if (number := constant_of(value)) is None or number != number:
            return None
        numbers.append(number)
    element = op.result.type.element
    if element.kind == "pointer" or not numerics.is_exact(op):
        return None
    if op.name in ("div", "rem") and numbers[1] == 0:
        return None
    arrays = [
        np.array([number], numerics.numpy_dtype(value.type.element))
        for number, value in zip(numbers, operands, strict=True)
    ]
    result = numerics.evaluate(op, arrays)[0]
    if element.kind != "float":
        return _const(folder, op, bool(result) if element is I1 else int(result))
    # A Python float would lose a NaN's payload.
    return None if math.isnan(result) else _const(folder, op, float(result))


@rule("add", "mul", "and", "or", "xor", "eq", "ne")
def constant_on_the_right(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    if constant_of(a) is not None and constant_of(b) is None:
        return folder.make(op.name, [b, a], op.result.type)
    return None


@rule("add", "sub", "or", "xor", "shl", "shr", "addptr")
def neutral_zero(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    """For floats only x + -0.0 and x - 0.0 keep the sign of a zero x."""
    if (number := constant_of(b)) != 0:
        return None
    return None if _is_float(a) and (math.copysign(1, number) < 0) != (op.name == "add") else a


@rule("mul", "div", "div_approx")
def neutral_one(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    return a if constant_of(b) == 1 else None


@rule("mul", "and", "mulhi")
def absorbing_zero(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    return b if constant_of(b) == 0 and not _is_float(b) else None


@rule("and", "or")
def all_ones(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    if a is b or constant_of(b) == _all_ones(b.type.element):
        return a if op.name == "and" else b
    return None


@rule("rem")
def remainder_by_one(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    return _const(folder, op, 0) if constant_of(b) == 1 and not _is_float(a) else None


@rule("sub", "xor", "eq", "ne", "lt", "le", "gt", "ge")
def same_integers(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    if a is not b or _is_float(a):
        return None
    return _const(folder, op, op.name in ("eq", "le", "ge") if op.result.type.element is I1 else 0)


@rule("add", "mul", "and", "or", "xor")
def gather_constants(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    """(x + 1) + 2 is x + 3: integers of one type associate even when they wrap."""
    inner = _made_by(a, op.name)
    if not inner or _is_float(a) or None in (constant_of(b), constant_of(inner.operands[1])):
        return None
    both = folder.make(op.name, [inner.operands[1], b], a.type)
    return folder.make(op.name, [inner.operands[0], both], a.type)


@rule("div", "div_approx")
def divide_by_power_of_two(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    number = constant_of(b)
    if number is None or a.type.element not in (F32, F64) or not 2.0**-100 < abs(number) < 2.0**100:
        return None
    if abs(math.frexp(number)[0]) != 0.5:
        return None
    return folder.make("mul", [a, _const(folder, op, 1 / number)], a.type)


@rule("neg")
def double_negation(folder: Folder, op: Op, a: Value) -> Value | None:
    return inner.operands[0] if (inner := _made_by(a, "neg")) else None


@rule("select")
def decided_select(folder: Folder, op: Op, condition: Value, a: Value, b: Value) -> Value | None:
    if (known := constant_of(condition)) is not None:
        return a if known else b
    return a if a is b else None


@rule("lt", "le", "gt", "ge")
def arange_within_bound(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    """A mask like arange(0, 64) < 64 is the same at both ends, and so everywhere."""
    if (bound := constant_of(b)) is None:
        return None
    while inner := _made_by(a, "reshape") or _made_by(a, "broadcast"):
        a = inner.operands[0]
    if not (arange := _made_by(a, "arange")):
        return None
    first, threshold = arange.attrs["start"], bound + (op.name in ("le", "gt"))
    if first < threshold < first + a.type.size:
        return None
    return _const(folder, op, (first < threshold) == (op.name in ("lt", "le")))


@rule("cast", "bitcast", "broadcast", "reshape")
def same_type(folder: Folder, op: Op, a: Value) -> Value | None:
    return a if a.type == op.result.type else None


def _is_lossless(source: Element, target: Element) -> bool:
    if source.kind == "float":
        return source in (F16, BF16, F32) and target.kind == "float" and target.bits > source.bits
    return target.kind != "float" and target.bits >= source.bits


@rule("cast", "bitcast")
def cast_and_back(folder: Folder, op: Op, a: Value) -> Value | None:
    inner = _made_by(a, op.name)
    if not inner or (source := inner.operands[0]).type != op.result.type:
        return None
    undone = op.name == "bitcast" or _is_lossless(source.type.element, a.type.element)
    return source if undone else None


@rule("ne")
def bool_is_not_zero(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    source = inner.operands[0] if (inner := _made_by(a, "cast")) else a
    return source if source.type.element is I1 and constant_of(b) == 0 else None


@rule("broadcast", "reshape", "permute", "hint")
def reshaped_constant(folder: Folder, op: Op, a: Value) -> Value | None:
    return None if (number := constant_of(a)) is None else _const(folder, op, number)


@rule("broadcast", "reshape", "permute")
def reshaped_scalar(folder: Folder, op: Op, a: Value) -> Value | None:
    inner = _made_by(a, "broadcast")
    if inner and not inner.operands[0].type.shape:
        return folder.make("broadcast", inner.operands, op.result.type)
    return None


@rule("broadcast", "reshape")
def reshaped_twice(folder: Folder, op: Op, a: Value) -> Value | None:
    inner = _made_by(a, op.name)
    return folder.make(op.name, inner.operands, op.result.type) if inner else None


@rule("permute")
def permuted_twice(folder: Folder, op: Op, a: Value) -> Value | None:
    order = op.attrs["order"]
    if inner := _made_by(a, "permute"):
        order = tuple(inner.attrs["order"][axis] for axis in order)
        return folder.make("permute", inner.operands, op.result.type, order=order)
    return a if list(order) == sorted(order) else None


@rule("load")
def masked_off_load(
    folder: Folder, op: Op, pointers: Value, mask: Value, other: Value
) -> Value | None:
    return other if constant_of(mask) == 0 and not op.attrs.get("volatile") else None


@rule("add")
def accumulate_in_dot(folder: Folder, op: Op, a: Value, b: Value) -> Value | None:
    """c + dot(x, y) is dot(x, y, c). Not for fp8, whose tensor cores accumulate in fewer bits."""
    for product, addend in ((b, a), (a, b)):
        dot = _made_by(product, "dot")
        if not dot or constant_of(Dot(dot).acc) != 0 or not folder.is_private(dot):
            continue
        x, y, _ = dot.operands
        if not _is_float(x) or (folder.may_fuse and x.type.element.bits > 8):
            return folder.make("dot", [x, y, addend], product.type, **dot.attrs)
    return None


@rule(*ELEMENTWISE)
def sink_broadcast(folder: Folder, op: Op, *operands: Value) -> Value | None:
    """Work on broadcast operands is done on the small shape, and its result broadcast."""
    sources, shapes = [], []
    for value in operands:
        if value.op is None or value.op.name not in ("broadcast", "const"):
            return None
        sources.append(value.op.operands[0] if value.op.operands else value)
        if value.op.operands:
            shapes.append(sources[-1].type.shape)
    small = tuple(map(max, zip(*filter(None, shapes), strict=True)))
    type = op.result.type
    if not shapes or small == type.shape:
        return None
    shrunk = [
        folder.make("broadcast", [source], Type(source.type.element, small)) for source in sources
    ]
    result = folder.make(op.name, shrunk, Type(type.element, small), **op.attrs)
    return folder.make("broadcast", [result], type)
