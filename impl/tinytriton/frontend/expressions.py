"""Evaluates expressions: Python computes with constants, and tensors append ops."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any

from tinytriton.errors import KernelError
from tinytriton.frontend.branches import CHOSEN, branch, scalar_truth
from tinytriton.frontend.calls import at_compile_time, attribute, call_python
from tinytriton.frontend.frames import Frame
from tinytriton.frontend.function import KernelFunction
from tinytriton.frontend.reads import recorder
from tinytriton.ir.types import I1
from tinytriton.language import loops
from tinytriton.language.checks import describe, known
from tinytriton.language.conversion import operand, to_tensor
from tinytriton.language.indexing import subscript
from tinytriton.language.operators import logical_and, logical_or, truth, where
from tinytriton.language.tiles import rebuild, tensor, tensors_in
from tinytriton.language.tracing import error

MAX_CONSTANT_SIZE = 8192  # bits of an integer, or items of a tuple or a string

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.Pow: operator.pow, ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Is: operator.is_, ast.IsNot: operator.is_not,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert,
}  # fmt: skip

_UNSUPPORTED: dict[type, tuple[str, str | None]] = {
    ast.Lambda: ("lambda", "define a function with @triton.jit outside the kernel"),
    ast.FunctionDef: ("a nested def", "define it with @triton.jit outside the kernel"),
    ast.Dict: ("a dict", "use a tuple or a named tuple"),
    ast.Set: ("a set", "use a tuple"),
    ast.NamedExpr: (":=", "assign on a line of its own"),
    ast.Try: ("try", "a kernel raises no exceptions; test with `if`"),
    ast.Import: ("import", "import at the top of the file"),
    ast.ImportFrom: ("import", "import at the top of the file"),
    ast.Global: ("global", "store results through a pointer argument"),
    ast.Match: ("match", "use if and elif"),
    ast.Delete: ("del", "leave it out: unused values cost nothing"),
    ast.ClassDef: ("class", "define it outside the kernel"),
}


def unsupported(what: str | ast.AST, hint: str | None = None) -> KernelError:
    if isinstance(what, ast.AST):
        what, hint = _UNSUPPORTED.get(type(what), (type(what).__name__.lower(), None))
    return error("unsupported", f"{what} is not supported in a kernel", "syntax.unsupported", hint)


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


def binary(op: ast.AST, a: Any, b: Any) -> Any:
    kind = type(op)
    function = _OPERATORS.get(kind)
    if function is None:
        raise unsupported("`in`", "compare with each item, and join the tests with `or`")
    if isinstance(a, tensor) or isinstance(b, tensor):
        if kind is ast.Pow:
            hint = "multiply, or use tl.exp2 or tl.extra.libdevice.pow"
            raise error("unsupported", "** takes only constants", "op.power", hint)
        if kind is ast.MatMult:
            raise unsupported("@", "use tl.dot")
        if kind in (ast.Eq, ast.NotEq) and (a is None or b is None):
            return kind is ast.NotEq
        if kind is ast.Is or kind is ast.IsNot:
            return function(a, b)
        return function(operand(a), operand(b))
    if (a is None or b is None) and isinstance(op, ast.operator):
        operand(None)  # refuses it, in the same words as beside a tensor
    if _result_size(kind, a, b) > MAX_CONSTANT_SIZE:
        message = f"this constant would have more than {MAX_CONSTANT_SIZE} bits or items"
        raise error("resource", message, "limits.constant")
    return at_compile_time(function, a, b)


def _result_size(kind: type, a: Any, b: Any) -> int:
    """About how large an operator makes a constant, which Python would find out too late."""
    if isinstance(a, int) and isinstance(b, int):
        bits = max(0, a.bit_length() - 1)
        if kind is ast.Pow:
            return bits * b
        return bits + (b if kind is ast.LShift else b.bit_length() if kind is ast.Mult else 0)
    sizes = [len(x) if isinstance(x, tuple | str | bytes) else x for x in (a, b)]
    if kind in (ast.Add, ast.Mult) and all(isinstance(size, int) for size in sizes):
        return int(_OPERATORS[kind](*sizes))
    return 0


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
    a, b = evaluate(frame, node.left), evaluate(frame, node.comparators[0])
    frame.point_at(node)
    if len(node.ops) > 1:
        raise unsupported("a chain of comparisons", "bracket each one, as in (a < b) & (b < c)")
    return binary(node.ops[0], a, b)


def _unary_operation(frame: Frame, node: ast.UnaryOp) -> Any:
    value = evaluate(frame, node.operand)
    frame.point_at(node)
    if type(node.op) is not ast.Not:
        function = _OPERATORS[type(node.op)]
        return function(value) if isinstance(value, tensor) else at_compile_time(function, value)
    if not isinstance(value, tensor):
        return not _holds(value)
    if value.element is not I1:
        raise error("type", f"`not` takes a bool, but got {value}", "logic.operators", "use x == 0")
    return ~value


def _boolean(frame: Frame, node: ast.BoolOp, as_test: bool = False) -> Any:
    """`and` and `or`. Only a constant cuts evaluation short."""
    decisive = type(node.op) is ast.Or  # the truth that settles the result
    result: Any = None
    for each in node.values:
        nested = type(each) is ast.BoolOp
        value = _boolean(frame, each, as_test) if nested else evaluate(frame, each)  # type: ignore[arg-type]
        frame.point_at(node)
        settles = not isinstance(value, tensor) and _holds(value) == decisive
        if not isinstance(result, tensor):
            result = value
        elif isinstance(value, tensor):
            result = (logical_or if decisive else logical_and)(result, value)
        elif as_test or not isinstance(value, int | float) or value in (0, result.element is I1):
            result = value if settles else result
        elif settles or each is node.values[-1]:
            result = where(truth(result), *((result, value) if decisive else (value, result)))
        if settles:
            break
    return result


def _conditional(frame: Frame, node: ast.IfExp) -> Any:
    condition = evaluate_test(frame, node.test, "if")
    if not isinstance(condition, tensor):
        return evaluate(frame, node.body if condition else node.orelse)

    def choose(arm: ast.expr) -> None:
        value = as_runtime(evaluate(frame, arm))
        frame.variables[CHOSEN] = value

    frame.point_at(node)
    branch(frame, condition, lambda: choose(node.body), lambda: choose(node.orelse))
    return frame.variables.pop(CHOSEN)


def as_runtime(value: Any) -> Any:
    """What assignment makes of a value: numbers, in tuples too, become tensors."""
    if isinstance(value, (int, float)):
        return to_tensor(value)
    return rebuild(value, map(as_runtime, value)) if isinstance(value, tuple) else value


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


def as_items(value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple):
        hint = "tl.split takes apart a last axis of size 2" if isinstance(value, tensor) else None
        raise error("type", f"expected a tuple, but got {describe(value)}", "tuple.values", hint)
    return value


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


def _comprehension(frame: Frame, node: ast.ListComp) -> tuple[Any, ...]:
    clause = node.generators[0]
    source = evaluate(frame, clause.iter)
    frame.point_at(node)
    if len(node.generators) > 1 or clause.ifs or type(clause.target) is not ast.Name:
        raise unsupported("this comprehension", "it takes one `for`, one name and no `if`")
    outer, items = frame.variables, []
    for item in as_items(source):
        frame.trace.spend()
        frame.variables = outer | {clause.target.id: item}
        items.append(evaluate(frame, node.elt))
    frame.variables = outer
    return tuple(items)


def _formatted(frame: Frame, node: ast.FormattedValue) -> Any:
    value = evaluate(frame, node.value)
    spec = evaluate(frame, node.format_spec) if node.format_spec else ""
    frame.point_at(node)
    if runtime := tensors_in(value):
        known(runtime[0], "a value in an f-string")
    convert = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(node.conversion)
    return at_compile_time(format, at_compile_time(convert, value) if convert else value, spec)


def _call(frame: Frame, node: ast.Call) -> Any:
    function, args, kwargs = evaluate(frame, node.func), _items(frame, node.args), {}
    for keyword in node.keywords:
        if keyword.arg is None:
            frame.point_at(keyword.value)
            raise unsupported("** in a call", "name each argument")
        kwargs[keyword.arg] = evaluate(frame, keyword.value)
    frame.point_at(node)
    if type(function) is MethodType and isinstance(function.__func__, KernelFunction):
        function, args = function.__func__, [function.__self__, *args]
    if isinstance(function, KernelFunction):
        return frame.trace.call(function, *args, **kwargs)
    return call_python(function, args, kwargs)


_RULES: dict[type, Callable[[Frame, Any], Any]] = {
    ast.Name: Frame.look_up,
    ast.Constant: lambda frame, node: node.value,
    ast.Tuple: lambda frame, node: tuple(_items(frame, node.elts)),
    ast.List: lambda frame, node: tuple(_items(frame, node.elts)),
    ast.ListComp: _comprehension,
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
    ast.Call: _call,
}
