"""Evaluates expressions: Python computes with constants, and tensors append ops."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from types import MethodType, ModuleType
from typing import Any

from tinytriton.frontend.assignment import as_items, assign, unpack
from tinytriton.frontend.branches import CHOSEN, branch, scalar_truth
from tinytriton.frontend.calls import at_compile_time, attribute, call_python
from tinytriton.frontend.frames import Frame
from tinytriton.frontend.function import MISSING, KernelFunction
from tinytriton.frontend.operators import binary, by_method, overloaded, unary
from tinytriton.frontend.reads import recorder
from tinytriton.frontend.refusals import unsupported
from tinytriton.ir.types import I1
from tinytriton.language import loops
from tinytriton.language.checks import known
from tinytriton.language.indexing import subscript
from tinytriton.language.operators import logical_and, logical_or, truth, where
from tinytriton.language.structures import Aggregate
from tinytriton.language.tiles import tensor, tensors_in
from tinytriton.language.tracing import error


def evaluate(frame: Frame, node: ast.expr) -> Any:
    rule = _RULES.get(type(node))
    if rule is None:
        frame.point_at(node)
        raise unsupported(node)
    return rule(frame, node)


def evaluate_test(frame: Frame, node: ast.expr, keyword: str) -> bool | tensor:
    """The truth of a condition: known, or a runtime scalar."""
    value = _boolean(frame, node, True) if type(node) is ast.BoolOp else evaluate(frame, node)
    if keyword == "while" and isinstance(value, loops.condition):
        value = value.condition
    frame.point_at(node)
    return scalar_truth(value, keyword) if isinstance(value, tensor) else _holds(value)


def _holds(constant: Any) -> bool:
    return bool(at_compile_time(bool, constant))


def _binary_operation(frame: Frame, node: ast.BinOp) -> Any:
    # A long sum leans left, so walk it without recursion.
    chain = [node]
    while type(left := chain[-1].left) is ast.BinOp:
        chain.append(left)
    value = evaluate(frame, left)
    for link in reversed(chain):
        right = evaluate(frame, link.right)
        frame.point_at(link)
        value = binary(link.op, value, right)
    return value


def _comparison(frame: Frame, node: ast.Compare) -> Any:
    """`a < b < c` is `a < b and b < c`, with `b` evaluated once."""
    for middle in node.comparators[:-1]:
        is_bitwise = type(middle) is ast.BinOp and type(middle.op) in (ast.BitAnd, ast.BitOr)
        if is_bitwise and not frame.function.source.is_bracketed(middle):
            frame.point_at(node)
            hint = "bracket each one, as in (a < b) & (b < c)"
            raise unsupported("& or | without brackets in a chain of comparisons", hint)

    def links() -> Iterator[Any]:
        a = evaluate(frame, node.left)
        for op, right in zip(node.ops, node.comparators, strict=True):
            b = evaluate(frame, right)
            frame.point_at(node)
            yield binary(op, a, b)
            a = b

    return next(links()) if len(node.ops) == 1 else _joined(links(), len(node.ops), False, True)


def _unary_operation(frame: Frame, node: ast.UnaryOp) -> Any:
    value = evaluate(frame, node.operand)
    frame.point_at(node)
    return unary(node.op, value)


def _boolean(frame: Frame, node: ast.BoolOp, as_test: bool = False) -> Any:
    def operands() -> Iterator[Any]:
        for each in node.values:
            nested = type(each) is ast.BoolOp
            value = _boolean(frame, each, as_test) if nested else evaluate(frame, each)  # type: ignore[arg-type]
            frame.point_at(node)
            yield value

    return _joined(operands(), len(node.values), type(node.op) is ast.Or, as_test)


def _joined(values: Iterator[Any], count: int, decisive: bool, as_test: bool) -> Any:
    """`or` if the `decisive` truth is True, else `and`. Only a constant cuts evaluation short."""
    join = logical_or if decisive else logical_and

    def is_runtime(value: Any) -> bool:
        is_own = isinstance(value, Aggregate) and hasattr(value, join.__name__)
        return is_own or isinstance(value, tensor)

    result: Any = None
    for position, value in enumerate(values, 1):
        settles = not is_runtime(value) and _holds(value) == decisive
        if not is_runtime(result):
            result = value
        elif is_runtime(value):
            own = overloaded(join.__name__, join.__name__, result, value)
            result = join(result, value) if own is NotImplemented else own
        elif (
            as_test
            or not (isinstance(result, tensor) and isinstance(value, int | float))
            or value in (0, result.element is I1)
        ):
            result = value if settles else result
        elif settles or position == count:
            result = where(truth(result), *((result, value) if decisive else (value, result)))
        if settles:
            break
    return result


def _conditional(frame: Frame, node: ast.IfExp) -> Any:
    condition = evaluate_test(frame, node.test, "if")
    if not isinstance(condition, tensor):
        return evaluate(frame, node.body if condition else node.orelse)

    def choose(arm: ast.expr) -> None:
        value = evaluate(frame, arm)
        frame.variables[CHOSEN] = value

    frame.point_at(node)
    branch(frame, condition, lambda: choose(node.body), lambda: choose(node.orelse))
    return frame.variables.pop(CHOSEN)


def _named(frame: Frame, node: ast.NamedExpr) -> Any:
    assign(frame, node.target, evaluate(frame, node.value), node.value)
    return frame.look_up(node.target)


def _attribute(frame: Frame, node: ast.Attribute) -> Any:
    value = evaluate(frame, node.value)
    if type(value) is not ModuleType or node.attr not in vars(value):
        frame.point_at(node)
    return attribute(value, node.attr)


def _subscript(frame: Frame, node: ast.Subscript) -> Any:
    value, key = evaluate(frame, node.value), evaluate(frame, node.slice)
    frame.point_at(node)
    if isinstance(value, tensor):
        if value.dtype.is_ptr() and not value.shape and not _only_adds_axes(key):
            hint = "read with tl.load(pointer + offsets)"
            raise error("type", "a pointer cannot be indexed like an array", "load.values", hint)
        recorder().lose_sight_of(key)
        return subscript(value, key)
    if (item := by_method("__getitem__", value, key)) is not NotImplemented:
        return item
    if type(node.value) is ast.Attribute and node.value.attr == "shape" and value == ():
        message = "a scalar or a pointer has no shape to index"
        raise error("value", message, "arg.pointer", "pass sizes and strides as arguments")
    return at_compile_time(operator.getitem, value, known(key, "the index of a tuple"))


def _only_adds_axes(key: Any) -> bool:
    keys = key if isinstance(key, tuple) else (key,)
    return all(each is None or each is ... or isinstance(each, slice) for each in keys)


def _slice(frame: Frame, node: ast.Slice) -> slice:
    bounds = tuple(part and evaluate(frame, part) for part in (node.lower, node.upper, node.step))
    recorder().lose_sight_of(bounds)
    return slice(*bounds)


def _items(frame: Frame, nodes: list[ast.expr]) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        if type(node) is ast.Starred:
            value = evaluate(frame, node.value)
            frame.point_at(node)
            frame.trace.spend(len(as_items(value)))
            items += value
        else:
            items.append(evaluate(frame, node))
    return items


def _comprehension(frame: Frame, node: ast.ListComp | ast.GeneratorExp) -> tuple[Any, ...]:
    hidden: dict[str, Any] = {}  # the variables that its own have the names of

    def bind(name: ast.Name, value: Any) -> None:
        hidden.setdefault(name.id, frame.variables.get(name.id, MISSING))
        frame.variables[name.id] = value

    def passes(test: ast.expr) -> bool:
        kept = evaluate_test(frame, test, "if")
        return bool(known(kept, "the filter of a comprehension"))

    def results(clause: ast.comprehension, *inner: ast.comprehension) -> Iterator[Any]:
        source = evaluate(frame, clause.iter)
        frame.point_at(clause.iter)
        for item in loops.items_of(source):
            unpack(frame, clause.target, item, bind)
            if all(map(passes, clause.ifs)):
                yield from results(*inner) if inner else [evaluate(frame, node.elt)]

    items = tuple(results(*node.generators))
    restored = frame.variables | hidden
    frame.variables = {name: value for name, value in restored.items() if value is not MISSING}
    return items


def _formatted(frame: Frame, node: ast.FormattedValue) -> Any:
    value = evaluate(frame, node.value)
    spec = evaluate(frame, node.format_spec) if node.format_spec else ""
    frame.point_at(node)
    if runtime := tensors_in(value):
        known(runtime[0], "a value in an f-string")
    convert = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(node.conversion)
    return at_compile_time(format, at_compile_time(convert, value) if convert else value, spec)


def evaluate_call(frame: Frame, node: ast.Call, is_dropped: bool = False) -> Any:
    function, args, kwargs = evaluate(frame, node.func), _items(frame, node.args), {}
    for keyword in node.keywords:
        if keyword.arg is None:
            frame.point_at(keyword.value)
            raise unsupported("** in a call", "name each argument")
        kwargs[keyword.arg] = evaluate(frame, keyword.value)
    frame.point_at(node)
    if type(function) is MethodType and isinstance(function.__func__, KernelFunction):
        function, args = function.__func__, [function.__self__, *args]
    if is_dropped and (advice := getattr(function, "_must_use_result", False)):
        message = f"the result of {ast.unparse(node.func)} must be used"
        raise error("value", message, "call.must-use", advice if isinstance(advice, str) else None)
    if isinstance(function, KernelFunction):
        return frame.trace.call(function, *args, **kwargs)
    return call_python(function, args, kwargs)


_RULES: dict[type, Callable[[Frame, Any], Any]] = {
    ast.Name: Frame.look_up,
    ast.Constant: lambda frame, node: node.value,
    ast.Tuple: lambda frame, node: tuple(_items(frame, node.elts)),
    ast.List: lambda frame, node: tuple(_items(frame, node.elts)),
    ast.ListComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.NamedExpr: _named,
    ast.JoinedStr: lambda frame, node: "".join(_items(frame, node.values)),
    ast.FormattedValue: _formatted,
    ast.BinOp: _binary_operation,
    ast.UnaryOp: _unary_operation,
    ast.BoolOp: _boolean,
    ast.Compare: _comparison,
    ast.IfExp: _conditional,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Call: evaluate_call,
}
