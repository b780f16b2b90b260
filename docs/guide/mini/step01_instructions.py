"""Step 1, the front end: from a function's syntax tree to a list of instructions."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

from .ir import BYTES, COMPARISONS, Builder, Kernel, KernelError, Op, Param, Type
from .language import DTYPES, FUNCTIONS, as_op, common_shape, expand, require, result_dtype, stretch
from .values import Array

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"},
    **{ast.FloorDiv: "idiv", ast.Mod: "rem", ast.BitAnd: "and", ast.BitOr: "or"},
    **{ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"},
}
IN_PYTHON: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in ["add", "sub", "mul", "pow", *COMPARISONS]},
    **{"div": operator.truediv, "idiv": operator.floordiv, "rem": operator.mod},
    **{"and": operator.and_, "or": operator.or_},
}


class Frontend(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.names: dict[str, Any] = {}  # each variable's value: an Op, or a Python number
        self.line = 0


def assign(front: Frontend, node: ast.Assign) -> None:
    """Compile `name = expression`."""
    # BEGIN ANSWER
    front.names[ast.unparse(node.targets[0])] = expression(front, node.value)
    # END ANSWER


def expression(front: Frontend, node: ast.expr) -> Any:
    """Emit the instructions for an expression. Return its value: an Op, or a Python number."""
    # BEGIN ANSWER
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name):
        if node.id not in front.names:
            raise KernelError(f"`{node.id}` is not defined")
        return front.names[node.id]
    if isinstance(node, ast.BinOp):
        left = expression(front, node.left)
        right = expression(front, node.right)
        return binary(front, OPERATORS[type(node.op)], left, right)
    return other_expression(front, node)
    # END ANSWER


def binary(front: Frontend, name: str, left: Any, right: Any) -> Any:
    """Apply the operator `name` to two values, each an Op or a Python number."""
    # BEGIN ANSWER
    if not isinstance(left, Op) and not isinstance(right, Op):
        return IN_PYTHON[name](left, right)
    left = as_op(front, left, like=right)
    right = as_op(front, right, like=left)
    if name == "add" and right.type.is_pointer:
        left, right = right, left
    if name == "add" and left.type.is_pointer:
        name = "addptr"
    shape = common_shape(left.type.shape, right.type.shape)
    args = [stretch(front, left, shape), stretch(front, right, shape)]
    return front.emit(name, args, Type(result_dtype(name, left, right), shape))
    # END ANSWER


def other_expression(front: Frontend, node: ast.expr) -> Any:
    text = ast.unparse(node)
    match node:
        case ast.Compare(left, [comparison], [right]):
            name = OPERATORS[type(comparison)]
            return binary(front, name, expression(front, left), expression(front, right))
        case ast.UnaryOp(ast.USub(), operand):
            return binary(front, "mul", expression(front, operand), -1)
        case ast.Tuple(items) | ast.List(items):
            return tuple(expression(front, item) for item in items)
        case ast.Attribute() if text in DTYPES:
            return DTYPES[text]
        case ast.Subscript(tile) if text.endswith(("[None, :]", "[:, None]")):
            return expand(front, expression(front, tile), int(text.endswith("None]")))
        case ast.Call(function, args, keywords):
            name = ast.unparse(function)
            if isinstance(function, ast.Attribute) and function.attr == "to":
                name, args = ".to", [function.value, *args]
            require(name in FUNCTIONS, f"`{name}` is not one of {', '.join(FUNCTIONS)}")
            values = [expression(front, arg) for arg in args]
            named = {str(each.arg): expression(front, each.value) for each in keywords}
            try:
                return FUNCTIONS[name](front, *values, **named)
            except (TypeError, AttributeError) as error:
                raise KernelError(f"`{name}` does not take these arguments: {error}") from None
    raise KernelError(f"`{text}` is not in this compiler's language")


# Step 8 adds loops.
STATEMENTS: dict[type, Callable[[Frontend, Any], None]] = {}


def statements(front: Frontend, nodes: list[ast.stmt]) -> None:
    for node in nodes:
        front.line = node.lineno
        match node:
            case ast.Assign([ast.Name()]):
                assign(front, node)
            case ast.AugAssign(ast.Name() as name, operation, value):
                assign(front, ast.Assign([name], ast.BinOp(name, operation, value)))
            case ast.Expr(value):
                expression(front, value)
            case _:
                text = ast.unparse(node).splitlines()[0]
                require(type(node) in STATEMENTS, f"`{text}` is not in this compiler's language")
                STATEMENTS[type(node)](front, node)


def _parameter(front: Frontend, name: str, value: Any) -> Op:
    """Its value is unknown when compiling. Step 11 uses what it is a multiple of."""
    if isinstance(value, Array):
        divisor = math.gcd(value.address, 16) // BYTES[value.dtype]
        return front.emit("param", [], Type(f"*{value.dtype}"), Param(name, divisor))
    if isinstance(value, float):
        return front.emit("param", [], Type("f32"), Param(name))
    fits = type(value) is int and -(2**31) <= value < 2**31
    require(fits, f"`{name}` must be an Array, a float or a 32-bit int, not {value!r}")
    return front.emit("param", [], Type("i32"), Param(name, math.gcd(value, 16)))


def translate(function: ast.FunctionDef, arguments: dict[str, Any]) -> Kernel:
    """The tile IR of a kernel, for arguments like these."""
    front = Frontend()
    for arg in function.args.args:
        require(arg.arg in arguments, f"{function.name} needs the argument `{arg.arg}`")
        value = arguments[arg.arg]
        is_constexpr = arg.annotation and ast.unparse(arg.annotation) == "tl.constexpr"
        front.names[arg.arg] = value if is_constexpr else _parameter(front, arg.arg, value)
    for node in ast.walk(function):
        if isinstance(node, ast.operator | ast.cmpop):
            require(type(node) in OPERATORS, f"there is no operator {type(node).__name__}")
    params = list(front.ops)
    try:
        statements(front, function.body)
    except (KernelError, ArithmeticError) as error:
        raise KernelError(f"{function.name}, line {front.line}: {error}") from None
    return Kernel(params, front.ops)
