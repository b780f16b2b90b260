"""Builds runtime loops, and finds the values that they carry."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from tinytriton.frontend.branches import (
    adopt,
    branch,
    same_constant,
    same_type,
    zeroed,
)
from tinytriton.frontend.frames import FLAGS, RESULT, RETURNED, STOP, Frame, Unavailable, is_defined
from tinytriton.frontend.function import MISSING
from tinytriton.ir.core import Block, Value
from tinytriton.language import dtypes, loops
from tinytriton.language.checks import describe
from tinytriton.language.conversion import Operand, cast, dtype_of, operand, shape_of, to_tensor
from tinytriton.language.operators import add, sub, where
from tinytriton.language.promotion import promote
from tinytriton.language.tiles import map_tensors, parts_of, rebuild, tensor
from tinytriton.language.tracing import error


@dataclass
class _Carried:
    initial: tensor
    argument: tensor  # of the body
    next: tensor
    result: tensor


def _fresh(model: tensor, name: str | None = None) -> tensor:
    return tensor(Value(model.handle.type, name=name), model.dtype)


def _zip_leaves(function: Callable[..., Any], *values: Any) -> Any:
    """Maps over values of one structure."""
    if parts_of(values[0]) is None:
        return function(*values)
    rows = zip(*(parts_of(value) or () for value in values), strict=True)
    return rebuild(values[0], [_zip_leaves(function, *row) for row in rows])


class _Loop:
    """A compiled body and what it carries. It is not yet known to be a `for` or a `while`."""

    def __init__(
        self, frame: Frame, node: ast.For | ast.While, run: Callable[[], None], variable: str = ""
    ) -> None:
        self.frame, self.trace, self.before = frame, frame.trace, frame.variables
        self.carried: list[_Carried] = []
        self.unchanged: dict[Value, Value] = {}  # the body's arguments that it never assigns
        self.names = [
            name
            for name in frame.function.source.usage.changed_by(node)
            if name != variable and is_defined(self.before.get(name, MISSING))
        ]
        outer_entry, frame.loop_entry = frame.loop_entry, self.before
        while not self._compile(run):
            pass
        frame.loop_entry = outer_entry
        self._find_results(frame.function.source.locate(node, None).line)

    def _find_results(self, line: int) -> None:
        """Sets `after`, the variables once the loop has ended."""
        local = Unavailable(f"is first set inside the loop on line {line}", "loop.scope")
        self.after: dict[str, Any] = dict.fromkeys(self.end, local) | self.before
        self.after.pop(RESULT, None)
        for name in self.names:
            self.after[name] = _zip_leaves(
                self._connect, self.before[name], self.start[name], self.end[name]
            )
        if self.end[RETURNED] is not False:
            self.after |= dict.fromkeys(FLAGS, self.carry(False, self.end[RETURNED]).result)
            self.export(RESULT, zeroed(self.end[RESULT]))

    def _compile(self, run: Callable[[], None]) -> bool:
        """False if a constant turns out to change, and so has to be a runtime value."""
        self.start = {
            name: map_tensors(partial(_fresh, name=name), self.before[name]) for name in self.names
        }
        self.frame.variables = self.before | self.start
        with self.trace.nested(Block()) as self.body:
            run()
        self.end, self.settled = self.frame.variables, True
        for name in self.names:
            old, new = self.before[name], self.end[name]
            if not same_type(old, new):
                if self.end[RETURNED] is True:
                    self.end[name] = self.start[name]
                    continue
                raise self.frame.changed_type(name, old, new, "loop", "loop.carried")
            self.before[name] = _zip_leaves(self._settle, old, new)
        return self.settled

    def _settle(self, old: Any, new: Any) -> Any:
        if isinstance(old, int | float) and not same_constant(old, new):
            self.settled = False
            return to_tensor(old)
        return old

    def _connect(self, initial: Any, argument: Any, next: Any) -> Any:
        if not isinstance(initial, tensor):
            return initial
        if isinstance(next, tensor) and next.handle is argument.handle:
            self.unchanged[argument.handle] = initial.handle
            return initial
        return self.carry(initial, next, argument).result

    def carry(self, initial: Any, next: Any, argument: tensor | None = None) -> _Carried:
        initial = to_tensor(initial)
        argument = _fresh(initial) if argument is None else argument
        result = _fresh(initial, argument.handle.name)
        self.carried.append(_Carried(initial, argument, to_tensor(next), result))
        return self.carried[-1]

    def export(self, name: str, initial: Any) -> None:
        """Makes the body's last value of `name` a variable after the loop."""

        def leaf(first: Any, last: Any) -> Any:
            return self.carry(first, last).result if isinstance(last, tensor) else last

        self.after[name] = _zip_leaves(leaf, initial, self.end[name])

    def finish(self, name: str, head: list[Value], regions: list[Block], **attrs: Any) -> None:
        self.body.args += [each.argument.handle for each in self.carried]
        with self.trace.inside(self.body):
            self.trace.op("yield", [each.next.handle for each in self.carried])
        if self.unchanged:
            self.body.substitute(self.unchanged)
        operands = head + [each.initial.handle for each in self.carried]
        op = self.trace.op(name, operands, (), [*regions, self.body], **attrs)
        adopt(op, [each.result.handle for each in self.carried])
        self.frame.variables = self.after

    def finish_while(self, test: Callable[[Callable[[tensor], tensor]], tensor]) -> None:
        """`test` is given the map from a loop's result to its value before an iteration."""
        current = {each.result.handle: _fresh(each.result) for each in self.carried}
        region = Block()
        region.args = [each.handle for each in current.values()]
        with self.trace.nested(region):
            self.trace.op("yield", [test(lambda x: current.get(x.handle, x)).handle])
        self.finish("while", [], [region])


def _bounds(iterated: loops.range) -> tuple[list[tensor], dtypes.dtype]:
    """Start, stop and step in a type that orders them as Python does, and the variable's type."""
    bounds = [operand(each) for each in (iterated.start, iterated.end, iterated.step)]
    for bound in bounds:
        if shape_of(bound) or not dtype_of(bound).is_int():
            message = f"the bounds of a range are scalar integers, but one is {describe(bound)}"
            raise error("type", message, "for.range", "divide with // and not /, or use tl.cdiv")
    if not isinstance(bounds[2], tensor) and bounds[2] == 0:
        raise error("value", "the step of a range must not be 0", "for.step")
    type = counter = reduce(promote, map(dtype_of, bounds))
    if type.primitive_bitwidth < 32:
        counter = dtypes.int32
    elif type.is_int_unsigned() and any(map(_may_be_negative, bounds)):
        counter = dtypes.int64
    return [cast(bound, counter) for bound in bounds], type


def _may_be_negative(bound: Operand) -> bool:
    return bound.element.kind == "int" if isinstance(bound, tensor) else bound < 0


def build_for(
    frame: Frame, node: ast.For, name: str, iterated: loops.range, run: Callable[[], None]
) -> None:
    (start, stop, step), type = _bounds(iterated)
    index, earlier = _fresh(start, name), frame.variables.get(name, MISSING)

    def iteration() -> None:
        frame.variables[name] = cast(index, type)
        run()

    loop = _Loop(frame, node, iteration, name)
    if frame.function.source.usage.outlives_loop(name):
        if isinstance(last := loop.end[name], int | float):
            last = loop.end[name] = to_tensor(last)
        scalars = all(isinstance(x, tensor | int) and not shape_of(x) for x in (earlier, last))
        if scalars and dtype_of(earlier).is_int() and dtype_of(last).is_int():
            earlier = cast(earlier, dtype_of(last))
        loop.export(name, earlier if same_type(earlier, last) else zeroed(last))
    if loop.end[STOP] is False:
        loop.body.args.append(index.handle)
        loop.finish("for", [start.handle, stop.handle, step.handle], [], **iterated.hints)
        return
    # A loop that can end early is a `while`. Its test is on the distance left, which cannot wrap.
    upward, unsigned = step > 0, dtypes.get_int_dtype(step.element.bits, signed=False)
    stride = cast(where(upward, step, sub(0, step, False)), unsigned)
    with frame.trace.nested(loop.body):
        distance = cast(where(upward, sub(stop, index, False), sub(index, stop, False)), unsigned)
        again, following = (distance > stride) & ~to_tensor(loop.end[STOP]), add(index, step, False)
    loop.carry(start, following, index)
    more = loop.carry(where(upward, start < stop, start > stop), again).result
    loop.finish_while(lambda current: current(more))


def build_while(
    frame: Frame, node: ast.While, test: Callable[[], tensor], run: Callable[[], None]
) -> None:
    loop = _Loop(frame, node, run)
    stopped = None if loop.end[STOP] is False else loop.carry(False, loop.end[STOP]).result
    if stopped is None and isinstance(node.test, ast.Constant):
        message = "this loop never ends: it has no `break` or `return`"
        raise error("unsupported", message, "while.condition", "test a runtime value")

    def set_result(value: Any) -> None:
        frame.variables["<again>"] = value

    def condition(current: Callable[[tensor], tensor]) -> tensor:
        frame.variables = loop.before | {n: map_tensors(current, loop.after[n]) for n in loop.names}
        if stopped is None:
            return test()
        branch(frame, current(stopped), lambda: set_result(False), lambda: set_result(test()))
        return to_tensor(frame.variables["<again>"])

    loop.finish_while(condition)
