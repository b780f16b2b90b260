"""Compiles statements, and inlines jit functions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from tinytriton.frontend.branches import branch
from tinytriton.frontend.calls import at_compile_time, bind, call_python
from tinytriton.frontend.expressions import (
    as_items,
    as_runtime,
    binary,
    evaluate,
    evaluate_test,
    unsupported,
)
from tinytriton.frontend.frames import (
    FLAGS,
    RESULT,
    RETURNED,
    RUNNING,
    SKIP,
    STOP,
    Frame,
    is_defined,
)
from tinytriton.frontend.function import MISSING, KernelFunction
from tinytriton.frontend.loops import build_for, build_while
from tinytriton.frontend.reads import recorder
from tinytriton.language import loops
from tinytriton.language.blocks import block_pointer
from tinytriton.language.checks import describe
from tinytriton.language.constants import constexpr, unwrap
from tinytriton.language.conversion import to_tensor
from tinytriton.language.programs import device_assert
from tinytriton.language.tiles import tensor, tensors_in
from tinytriton.language.tracing import MAX_UNROLLED_SIZE, current, error

MAX_CALL_DEPTH = 48
_CALL_COST = 8  # inlining takes about as long as this many ops


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls anything that a kernel may call. A jit function is inlined."""
    if not isinstance(function, KernelFunction):
        return call_python(function, list(args), kwargs)
    bound = bind(function.signature, function.__name__, args, kwargs)
    for name, parameter in function.signature.parameters.items():
        if name not in bound.arguments:
            recorder().follow(parameter.default)
    bound.apply_defaults()
    return inline(function, {name: unwrap(value) for name, value in bound.arguments.items()})


def inline(function: KernelFunction, arguments: dict[str, Any]) -> Any:
    trace = current()
    depth, location = 0, trace.location
    while location is not None:
        depth, location = depth + 1, location.caller
    if depth > MAX_CALL_DEPTH:
        message = f"calls to {function.__name__} nest more than {MAX_CALL_DEPTH} deep"
        hint = "calls are inlined, so a recursion must end on a compile-time condition"
        raise error("unsupported", message, "limits.calls", hint)
    trace.spend(_CALL_COST)
    recorder().inline(function)
    frame = Frame(trace, function, arguments)
    outer = trace.arguments
    trace.arguments = {each.handle for each in tensors_in(tuple(arguments.values()))}
    run(frame, function.source.tree.body, last=True)
    trace.location, trace.arguments = frame.caller, outer
    return frame.variables.get(RESULT)


def run(frame: Frame, statements: Sequence[ast.stmt], last: bool = False) -> None:
    """Compiles statements in order. `last` says that nothing follows them in their function."""
    for index, node in enumerate(statements):
        skip = frame.variables[SKIP]
        if skip is True:
            return
        frame.point_at(node)
        if skip is not False:
            _unless_skipped(frame, lambda: run(frame, statements[index:], last), last)  # noqa: B023
            return
        frame.trace.spend()
        if frame.trace.on_statement:
            frame.trace.on_statement(frame.trace, frame.visible())
        if type(node) is ast.If:
            _if(frame, node, last and node is statements[-1])
        elif rule := _RULES.get(type(node)):
            rule(frame, node)
        else:
            raise unsupported(node)


def _unless_skipped(frame: Frame, proceed: Callable[[], None], last: bool) -> None:
    skip = frame.variables[SKIP]

    def skipped() -> None:
        frame.variables |= {flag: True for flag in FLAGS if frame.variables[flag] is skip}

    def reached() -> None:
        frame.variables |= RUNNING
        frame.variables.pop(RESULT, None)
        proceed()

    branch(frame, skip, skipped, reached, last)


def _if(frame: Frame, node: ast.If, last: bool) -> None:
    condition = evaluate_test(frame, node.test, "if")
    while condition is False and [type(each) for each in node.orelse] == [ast.If]:
        node = node.orelse[0]  # type: ignore[assignment]
        condition = evaluate_test(frame, node.test, "if")
    if isinstance(condition, tensor):
        arms = (lambda: run(frame, node.body, last)), (lambda: run(frame, node.orelse, last))
        branch(frame, condition, *arms, last)
    else:
        run(frame, node.body if condition else node.orelse, last)


def _for(frame: Frame, node: ast.For) -> None:
    if node.orelse or type(node.target) is not ast.Name:
        raise unsupported("a `for` with `else` or with several variables")
    iterated = evaluate(frame, node.iter)
    frame.point_at(node.iter)
    if isinstance(iterated, loops.range):
        build_for(frame, node, node.target.id, iterated, lambda: run(frame, node.body))
    elif isinstance(iterated, loops.static_range):
        _unroll(frame, node, node.target.id, iterated)
    else:
        message = f"`for` takes range, tl.range or tl.static_range, not {describe(iterated)}"
        hint = "operations act on a whole tile at once; index a tuple under tl.static_range"
        raise error("unsupported", message, "for.range", hint)


def _unroll(frame: Frame, node: ast.For, name: str, bounds: loops.static_range) -> None:
    if bounds.step == 0:
        raise error("value", "the step of a range must not be 0", "for.step")
    steps = range(bounds.start, bounds.end, bounds.step)
    frame.trace.spend(len(steps[: MAX_UNROLLED_SIZE + 1]))
    earlier = frame.variables.pop(name, MISSING)
    outer_entry, frame.loop_entry = frame.loop_entry, dict(frame.variables)

    def iteration(step: int) -> None:
        frame.variables[name] = step
        run(frame, node.body)

    for step in steps:
        stop = frame.variables[SKIP] = frame.variables[STOP]
        if stop is True:
            break
        if stop is False:
            iteration(step)
        else:
            _unless_skipped(frame, lambda: iteration(step), last=False)  # noqa: B023
    frame.variables[SKIP] = frame.variables[STOP] = frame.variables[RETURNED]
    frame.loop_entry = outer_entry
    if not (steps and frame.function.source.usage.outlives_loop(name)):
        frame.variables.pop(name, None)
        if earlier is not MISSING:
            frame.variables[name] = earlier


def _while(frame: Frame, node: ast.While) -> None:
    if node.orelse:
        raise unsupported("a `while` with `else`")
    frame.point_at(node.test)
    build_while(
        frame,
        node,
        lambda: to_tensor(evaluate_test(frame, node.test, "while")),
        lambda: run(frame, node.body),
    )


def _assign(frame: Frame, target: ast.expr, value: Any) -> None:
    if type(target) is ast.Name:
        if isinstance(value, str):
            hint = f"write `{target.id}: tl.constexpr = ...`"
            raise error("type", "a string cannot be a runtime value", "const.assign", hint)
        frame.variables[target.id] = value = as_runtime(value)
        frame.assignments[target.id] = target
        if isinstance(value, tensor) and value.handle.name is None:
            value.handle.name = target.id
        return
    frame.point_at(target)
    if type(target) is ast.Subscript:
        hint = "write memory with tl.store, and change part of a tile with tl.where"
        raise unsupported("assignment to an item", hint)
    if not isinstance(target, ast.Tuple | ast.List):
        raise unsupported("assignment to anything but names")
    if len(items := as_items(value)) != len(target.elts):
        message = f"{len(target.elts)} names cannot take the {len(items)} values {describe(items)}"
        raise error("value", message, "tuple.values")
    for each, item in zip(target.elts, items, strict=True):
        _assign(frame, each, item)


def _assignment(frame: Frame, node: ast.Assign) -> None:
    if len(node.targets) > 1:
        raise unsupported("`a = b = c`", "assign each name on a line of its own")
    _assign(frame, node.targets[0], evaluate(frame, node.value))


def _update(frame: Frame, node: ast.AugAssign) -> None:
    if type(node.target) is not ast.Name:
        return _assign(frame, node.target, None)
    old, change = frame.look_up(node.target), evaluate(frame, node.value)
    frame.point_at(node)
    return _assign(frame, node.target, binary(node.op, old, change))


def _means_constexpr(frame: Frame, annotation: ast.expr) -> bool:
    text = ast.unparse(annotation)
    return "constexpr" in text or recorder().outside(frame.function.fn, text) is constexpr


def _declaration(frame: Frame, node: ast.AnnAssign) -> None:
    if node.value is None:
        return
    value = evaluate(frame, node.value)
    if type(node.target) is not ast.Name or not _means_constexpr(frame, node.annotation):
        _assign(frame, node.target, value)
        return
    name = node.target.id
    taken = is_defined(frame.variables.get(name, MISSING))
    if taken and frame.declarations.get(name) is not node:
        frame.point_at(node.target)
        message = f"{name} is already defined, and a constexpr cannot be redefined"
        raise error("name", message, "const.declare", "choose a new name")
    frame.variables[name], frame.declarations[name] = value, node


def _expression(frame: Frame, node: ast.Expr) -> None:
    if isinstance(evaluate(frame, node.value), block_pointer):
        message = "this makes a new block pointer, and drops it"
        raise error("value", message, "block.advance", "write `pointer = tl.advance(pointer, ...)`")


def _return(frame: Frame, node: ast.Return) -> None:
    result = None if node.value is None else as_runtime(evaluate(frame, node.value))
    frame.variables |= {RESULT: result, SKIP: True, STOP: True, RETURNED: True}


def _assert(frame: Frame, node: ast.Assert) -> None:
    condition = evaluate(frame, node.test)
    message = "" if node.msg is None else evaluate(frame, node.msg)
    frame.point_at(node)
    if not isinstance(condition, tensor):
        condition = at_compile_time(bool, condition)
    recorder().lose_sight_of(message)
    device_assert(condition, message)


def _raise(frame: Frame, node: ast.Raise) -> None:
    message = f"the kernel reaches `{ast.unparse(node)}`"
    hint = "`raise` may stand only in a branch that constants rule out; see tl.device_assert"
    raise error("unsupported", message, "syntax.unsupported", hint)


_RULES: dict[type, Callable[[Frame, Any], None]] = {
    ast.Assign: _assignment,
    ast.AugAssign: _update,
    ast.AnnAssign: _declaration,
    ast.Expr: _expression,
    ast.For: _for,
    ast.While: _while,
    ast.Return: _return,
    ast.Break: lambda frame, node: frame.variables.update({SKIP: True, STOP: True}),
    ast.Continue: lambda frame, node: frame.variables.update({SKIP: True}),
    ast.Pass: lambda frame, node: None,
    ast.Assert: _assert,
    ast.Raise: _raise,
}
