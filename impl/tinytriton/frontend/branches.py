"""Builds a runtime `if`, and merges the variables that its two arms leave behind."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from tinytriton.frontend.frames import FLAGS, RESULT, RETURNED, SKIP, Frame, Unavailable, is_defined
from tinytriton.frontend.function import MISSING
from tinytriton.frontend.reads import recorder
from tinytriton.ir.core import Block, Op, Value
from tinytriton.language import dtypes
from tinytriton.language.checks import describe
from tinytriton.language.conversion import (
    common_shape,
    constant,
    convert,
    dtype_of,
    shape_of,
    stretch,
    to_tensor,
    with_shape,
)
from tinytriton.language.promotion import weak_type
from tinytriton.language.tiles import map_tensors, parts_of, rebuild, tensor
from tinytriton.language.tracing import Trace, error

CHOSEN = "<chosen>"  # the value of a conditional expression

_NUMBERS = (tensor, int, float)


def same_type(a: Any, b: Any) -> bool:
    """Whether one variable can hold either value. Constants that are no numbers must be equal."""
    if isinstance(a, _NUMBERS) and isinstance(b, _NUMBERS):
        return dtype_of(a).element == dtype_of(b).element and shape_of(a) == shape_of(b)
    if type(a) is not type(b):
        return False
    left, right = parts_of(a), parts_of(b)
    if left is None or right is None:
        return a is b or bool(recorder().call(bool, recorder().call(operator.eq, a, b)))
    return len(left) == len(right) and all(map(same_type, left, right))


def same_constant(a: Any, b: Any) -> bool:
    return not isinstance(a, tensor) and type(a) is type(b) and repr(a) == repr(b)


def zeroed(value: Any) -> Any:
    """A stand-in of the same type, for a path on which nothing reads it."""
    return map_tensors(lambda x: constant(0, x.dtype, x.shape), value)


def branch(
    frame: Frame,
    condition: tensor,
    then: Callable[[], None],
    otherwise: Callable[[], None],
    last: bool = False,
) -> None:
    """Runs both arms. If this is the `last` thing in its function, only the result survives."""
    before, trace = frame.variables, frame.trace
    blocks, arms = [], []
    for run in (then, otherwise):
        frame.variables = dict(before)
        with trace.nested(Block()) as block:
            run()
        blocks.append(block)
        arms.append(frame.variables)
    if CHOSEN in arms[0]:
        chosen = [arm[CHOSEN] for arm in arms]
        for block, arm, own, other in zip(blocks, arms, chosen, chosen[::-1], strict=True):
            with trace.inside(block):
                arm[CHOSEN] = _beside(own, other)
    merge = _Merge(frame, condition, before, arms)
    left, right = arms
    if last:
        left, right = ({n: arm[n] for n in (*FLAGS, RESULT) if n in arm} for arm in arms)
    frame.variables = merged = right | left
    for name in [name for name, a in merged.items() if right.get(name, MISSING) is not a]:
        merged[name] = merge.variable(name, left[name], right.get(name, MISSING))
    for name in sorted(right.keys() - left.keys()):
        merged[name] = merge.variable(name, MISSING, right[name])
    merge.emit(trace, blocks)


def _beside(own: Any, other: Any) -> Any:
    """One arm of a conditional expression. A constant in either promotes as in `tl.where`."""
    if isinstance(own, tuple) and isinstance(other, tuple) and len(own) == len(other):
        return rebuild(own, map(_beside, own, other))
    pair = own, other
    if not all(isinstance(x, _NUMBERS) and not dtype_of(x).is_ptr() for x in pair):
        return own
    if isinstance(own, tensor) and isinstance(other, tensor):
        return own
    return convert(own, weak_type(*pair), common_shape(*pair))


class _Merge:
    def __init__(
        self, frame: Frame, condition: tensor, before: dict[str, Any], arms: list[dict[str, Any]]
    ) -> None:
        self.frame, self.condition, self.before, self.arms = frame, condition, before, arms
        self.results: dict[tuple[Value, Value], tensor] = {}
        self.flags: dict[tuple[int, int], Any] = {}

    def variable(self, name: str, a: Any, b: Any) -> Any:
        if name in FLAGS:
            return self.flag(a, b)
        absent = [not is_defined(each) for each in (a, b)]
        if not any(absent) and same_type(a, b):
            return self.values(a, b, None if name[0] == "<" else name)
        if name == CHOSEN:
            message = f"the arms of this expression differ: {describe(a)} and {describe(b)}"
            raise error("type", message, "if.expression", "cast one of them, or use tl.where")
        if name == RESULT and not any(absent):
            message = f"one path returns {describe(a)}, and another {describe(b)}"
            raise error("type", message, "call.return", "return one type and shape everywhere")
        for dead, live in ((0, b), (1, a)):
            if not absent[1 - dead] and (absent[dead] if name == RESULT else self.left(dead, name)):
                if live is self.before.get(name, MISSING):
                    return live
                return self.values(*((live, zeroed(live)) if dead else (zeroed(live), live)), name)
        old = self.before.get(name, MISSING)
        if not any(absent) and is_defined(old):
            new = b if same_type(old, a) else a
            raise self.frame.changed_type(name, old, new, "`if`", "if.merge")
        location = self.frame.trace.location
        where = f"the `if` on line {location.line if location else 0}"
        if any(absent):
            return Unavailable(f"is set in only one branch of {where}", "if.merge")
        return Unavailable(f"is {describe(a)} or {describe(b)} after {where}", "if.merge")

    def left(self, arm: int, name: str) -> bool:
        """Whether the arm has jumped to where nothing reads `name`."""
        variables = self.arms[arm]
        unread = variables[RETURNED] is True or name not in self.frame.loop_entry
        return variables[SKIP] is True and unread

    def flag(self, a: Any, b: Any) -> Any:
        if a is True and b is False:
            return self.condition
        key = id(a), id(b)
        if key not in self.flags:
            self.flags[key] = ~self.condition if a is False and b is True else self.values(a, b)
        return self.flags[key]

    def values(self, a: Any, b: Any, name: str | None = None) -> Any:
        if a is b:
            return a
        if (parts := parts_of(a)) is not None:
            return rebuild(a, list(map(self.values, parts, parts_of(b) or ())))
        if not isinstance(a, _NUMBERS) or same_constant(a, b):
            return a
        x, y = to_tensor(a), to_tensor(b)
        if x.handle is y.handle:
            return x
        if (x.handle, y.handle) not in self.results:
            type = y.dtype if y.dtype.is_const() else x.dtype
            self.results[x.handle, y.handle] = tensor(Value(x.handle.type, name=name), type)
        return self.results[x.handle, y.handle]

    def emit(self, trace: Trace, blocks: list[Block]) -> None:
        trivial = all(op.name == "const" for block in blocks for op in block.ops)
        if trace.branchless or (trivial and not any(x.shape for x in self.results.values())):
            for arm, block in enumerate(blocks):
                for op in block.ops:
                    if op.name == "assert":  # both arms run, and only the one taken counts
                        skipped = self.condition if arm else ~self.condition
                        holds = tensor(op.operands[0], dtypes.int1)
                        op.operands[0] = (holds | skipped).handle
                    trace.block.ops.append(op)
            for pair, result in self.results.items():
                test = stretch(self.condition, result.shape).handle
                adopt(trace.op("select", (test, *pair)), [result.handle])
            return
        for arm, block in enumerate(blocks):
            with trace.inside(block):
                trace.op("yield", [pair[arm] for pair in self.results])
        op = trace.op("if", [self.condition.handle], (), blocks)
        adopt(op, [result.handle for result in self.results.values()])


def adopt(op: Op, results: list[Value]) -> None:
    """Makes values that were needed before their op existed its results."""
    op.results = results
    for result in results:
        result.op = op


def scalar_truth(value: Any, keyword: str) -> tensor:
    """The int1 that a runtime `if` or `while` tests."""
    if value.numel != 1:
        hint = "choose per element with tl.where or a mask, or reduce it with tl.max"
        clause = "while.condition" if keyword == "while" else "if.runtime"
        raise error("shape", f"`{keyword}` tests one element, but got {value}", clause, hint)
    return convert(with_shape(value, ()), dtypes.int1, ())
