"""Applies Python's operators to constants, to tensors, and to aggregates that define them."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

from tinytriton.frontend.calls import at_compile_time
from tinytriton.frontend.function import KernelFunction
from tinytriton.frontend.reads import recorder
from tinytriton.frontend.refusals import unsupported
from tinytriton.ir.types import I1
from tinytriton.language.constants import constexpr_function
from tinytriton.language.conversion import operand
from tinytriton.language.structures import Aggregate
from tinytriton.language.tiles import tensor, tensors_in
from tinytriton.language.tracing import current, error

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
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def by_method(name: str, owner: Any, *arguments: Any) -> Any:
    """What an aggregate's own method gives, or NotImplemented."""
    if not isinstance(owner, Aggregate):
        return NotImplemented
    method = recorder().attribute(type(owner), name)
    if not isinstance(method, KernelFunction | constexpr_function | FunctionType):
        return NotImplemented
    return current().call(method, owner, *arguments)


def overloaded(name: str, reflected: str, a: Any, b: Any) -> Any:
    """Asks both operands in Python's order, in which a subclass goes first."""
    calls = [(name, a, b), (reflected, b, a)]
    if type(a) is not type(b) and isinstance(b, type(a)):
        calls.reverse()
    results = (by_method(*call) for call in calls)
    return next((result for result in results if result is not NotImplemented), NotImplemented)


def unary(op: ast.unaryop, value: Any) -> Any:
    function = _OPERATORS.get(type(op), operator.not_)
    result = by_method(f"__{function.__name__.rstrip('_')}__", value)
    if result is not NotImplemented:
        return result
    if not isinstance(value, tensor):
        return at_compile_time(function, value)
    if function is not operator.not_:
        return function(value)
    if value.element is not I1:
        raise error("type", f"`not` takes a bool, but got {value}", "logic.operators", "use x == 0")
    return ~value


def binary(op: ast.AST, a: Any, b: Any) -> Any:
    kind = type(op)
    if kind is ast.In or kind is ast.NotIn:
        if tensors_in((a, b)):
            hint = "compare with each item, and join the tests with `or`"
            raise unsupported("`in` with a runtime value", hint)
        return at_compile_time(operator.contains, b, a) == (kind is ast.In)
    function = _OPERATORS[kind]
    if isinstance(a, Aggregate) or isinstance(b, Aggregate):
        name = function.__name__.rstrip("_")
        result = overloaded(f"__{name}__", f"__{_MIRRORED.get(name, 'r' + name)}__", a, b)
        if result is not NotImplemented:
            return result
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
