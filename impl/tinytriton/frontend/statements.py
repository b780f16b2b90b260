"""Compiles statements, and inlines jit functions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from tinytriton.frontend.assignment import assign, unpack
from tinytriton.frontend.branches import branch
from tinytriton.frontend.calls import at_compile_time, bind, call_python
from tinytriton.frontend.expressions import evaluate, evaluate_call, evaluate_test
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
from tinytriton.frontend.operators import binary
from tinytriton.frontend.reads import recorder
from tinytriton.frontend.refusals import unsupported
from tinytriton.language import loops
from tinytriton.language.blocks import block_pointer
from tinytriton.language.checks import describe
from tinytriton.language.constants import constexpr, unwrap
from tinytriton.language.conversion import returned, to_tensor
from tinytriton.language.programs import device_assert
from tinytriton.language.tiles import tensor, tensors_in
from tinytriton.language.tracing import current, error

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
    if node.orelse:
        raise unsupported("a `for` with `else`")
    iterated = evaluate(frame, node.iter)
    frame.point_at(node.iter)
    if isinstance(iterated, loops.static_range | tuple):
        _unroll(frame, node, loops.items_of(iterated))
    elif not isinstance(iterated, loops.range):
        message = f"`for` takes range, tl.range or tl.static_range, not {describe(iterated)}"
        raise error("unsupported", message, "for.range", "operations act on a whole tile at once")
    elif type(node.target) is ast.Name:
        build_for(frame, node, node.target.id, iterated, lambda: run(frame, node.body))
    else:
        raise unsupported("a `for` over a range with several variables")


def _unroll(frame: Frame, node: ast.For, items: Sequence[Any]) -> None:
    names = [each.id for each in ast.walk(node.target) if type(each) is ast.Name]
    earlier = {name: frame.variables.pop(name) for name in names if name in frame.variables}
    outer_entry, frame.loop_entry = frame.loop_entry, dict(frame.variables)

    def iteration(item: Any) -> None:
        unpack(frame, node.target, item, lambda name, x: frame.variables.update({name.id: x}))
        run(frame, node.body)

    for item in items:
        stop = frame.variables[SKIP] = frame.variables[STOP]
        if stop is True:
            break
        if stop is False:
            iteration(item)
        else:
            _unless_skipped(frame, lambda: iteration(item), last=False)  # noqa: B023
    frame.variables[SKIP] = frame.variables[STOP] = frame.variables[RETURNED]
    frame.loop_entry = outer_entry
    for name in names:
        if not (items and frame.function.source.usage.outlives_loop(name)):
            frame.variables.pop(name, None)
            if name in earlier:
                frame.variables[name] = earlier[name]


def _while(frame: Frame, node: ast.While) -> None:
    if node.orelse:
        raise unsupported("a `while` with `else`")
    frame.point_at(node.test)
    if any(type(each) is ast.NamedExpr for each in ast.walk(node.test)):
        raise unsupported(":= in the test of a `while`", "assign before the loop and at its end")
    build_while(
        frame,
        node,
        lambda: to_tensor(evaluate_test(frame, node.test, "while")),
        lambda: run(frame, node.body),
    )


def _assignment(frame: Frame, node: ast.Assign) -> None:
    value = evaluate(frame, node.value)
    for target in node.targets:
        assign(frame, target, value, node.value)


def _update(frame: Frame, node: ast.AugAssign) -> None:
    if type(node.target) is not ast.Name:
        return assign(frame, node.target, None)
    old, change = frame.look_up(node.target), evaluate(frame, node.value)
    frame.point_at(node)
    return assign(frame, node.target, binary(node.op, old, change))


def _means_constexpr(frame: Frame, annotation: ast.expr) -> bool:
    text = ast.unparse(annotation)
    return "constexpr" in text or recorder().outside(frame.function.fn, text) is constexpr


def _declaration(frame: Frame, node: ast.AnnAssign) -> None:
    if node.value is None:
        if type(node.target) is ast.Name and _means_constexpr(frame, node.annotation):
            frame.announced.add(node.target.id)
        return
    value = evaluate(frame, node.value)
    if type(node.target) is not ast.Name or not _means_constexpr(frame, node.annotation):
        assign(frame, node.target, value, node.value)
        return
    name = node.target.id
    taken = is_defined(frame.variables.get(name, MISSING))
    if taken and frame.declarations.get(name) is not node:
        frame.point_at(node.target)
        message = f"{name} is already defined, and a constexpr cannot be redefined"
        raise error("name", message, "const.declare", "choose a new name")
    frame.variables[name], frame.declarations[name] = value, node


def _expression(frame: Frame, node: ast.Expr) -> None:
    call = node.value
    dropped = evaluate_call(frame, call, True) if type(call) is ast.Call else evaluate(frame, call)
    if isinstance(dropped, block_pointer):
        message = "this makes a new block pointer, and drops it"
        raise error("value", message, "block.advance", "write `pointer = tl.advance(pointer, ...)`")


def _return(frame: Frame, node: ast.Return) -> None:
    result = None if node.value is None else returned(evaluate(frame, node.value))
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
