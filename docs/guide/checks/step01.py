import ast

from mini.compiler import tile_ir
from mini.ir import Op, Type
from mini.step01_instructions import Frontend, assign, binary, expression
from mini.values import Array

from .tools import KERNELS, hinting, need, refused, same


def compile_expression(text, **names):
    """A name stands for a Python number, or for an argument of the given Type."""
    front = Frontend()
    for name, value in names.items():
        front.names[name] = Op("param", [], value, name) if isinstance(value, Type) else value
    return front, expression(front, ast.parse(text, mode="eval").body)


def spelled(value):
    if not isinstance(value, Op):
        return repr(value)
    if value.name in ("param", "const"):
        return f"{value.attr}" if value.name == "param" else f"const({value.attr})"
    return f"{value.name}({', '.join(map(spelled, value.args))})"


I32, F32 = Type("i32"), Type("f32")


def check_numbers_and_names_emit_nothing():
    front, value = compile_expression("7")
    same("the value of `7`", value, 7, "A constant stays a Python number until an Op needs it.")
    front, value = compile_expression("a", a=I32)
    need(value is front.names["a"], "A name's value is whatever `front.names` holds for it.")
    same("the instructions for `a`", front.ops, [], "Looking a name up emits nothing.")
    refused(lambda: compile_expression("b"), "An unknown name must raise KernelError.")


def check_two_operators():
    hint = "The left operand is the first argument, and the right operand the second."
    for text, expected in [("a * b + c", "add(mul(a, b), c)"), ("a - b * c", "sub(a, mul(b, c))")]:
        front, value = compile_expression(text, a=I32, b=I32, c=I32)
        same(f"`{text}`", spelled(value), expected, hint)
        same("the number of instructions", len(front.ops), 2, "Compile each operand once.")
        same("the result's type", value.type, I32)


def check_assignment_only_names_a_value():
    front, _ = compile_expression("a", a=I32)
    for line in ["y = a + a", "y = y * a"]:
        assign(front, ast.parse(line).body[0])
    same("`y` after `y = a + a; y = y * a`", spelled(front.names.get("y")), "mul(add(a, a), a)")
    same("the number of instructions", len(front.ops), 2, "An assignment has no instruction.")


def check_constexprs_are_computed_now():
    hint = "When neither operand is an Op, compute the result with IN_PYTHON and emit nothing."
    for block in (4, 64):
        front, value = compile_expression("BLOCK * 2 - 1", BLOCK=block)
        same(f"`BLOCK * 2 - 1` with BLOCK = {block}", spelled(value), str(block * 2 - 1), hint)
        same("its instructions", front.ops, [], hint)


def check_a_number_beside_an_op():
    hint = "Pass each operand through `as_op`, with the other one as `like`."
    with hinting({"AttributeError": hint, "does not take": hint}):
        same("`3 - a`", spelled(compile_expression("3 - a", a=I32)[1]), "sub(const(3), a)", hint)
        same("`x * 2`", spelled(compile_expression("x * 2", x=F32)[1]), "mul(x, const(2.0))", hint)
        same("`2 * x`", spelled(compile_expression("2 * x", x=F32)[1]), "mul(const(2.0), x)", hint)


def check_other_expressions_are_handed_on():
    value = compile_expression("a < b", a=I32, b=I32)[1]
    same("`a < b`", spelled(value), "lt(a, b)", "Return what `other_expression` returns.")


def check_a_scalar_is_stretched_to_a_tile():
    hint = "Both arguments must have the result's shape: `stretch` each to their `common_shape`."
    for size in (4, 128):
        tile = Type("i32", (size,))
        for text, expected in [("a + i", "add(broadcast(a), i)"), ("i < a", "lt(i, broadcast(a))")]:
            value = compile_expression(text, a=I32, i=tile)[1]
            same(f"`{text}`, where only `i` is a tile", spelled(value), expected, hint)
            same("its shape", value.type.shape, (size,), hint)
        same("the dtype of `i < a`", value.type.dtype, "i1", "`result_dtype` knows it.")


def check_adding_to_a_pointer():
    hint = "An `add` with a pointer on either side is an `addptr`, and the pointer comes first."
    for text in ("x + i", "i + x"):
        with hinting({"does not take": hint}):
            value = compile_expression(text, x=Type("*f16"), i=Type("i32", (8,)))[1]
        same(f"`{text}`", spelled(value), "addptr(broadcast(x), i)", hint)
        same("its type", value.type, Type("*f16", (8,)))
    pointer = Op("param", [], Type("*f32"))
    refused(lambda: binary(Frontend(), "mul", pointer, 2), "Only `add` may become `addptr`.")


def check_the_whole_addition_kernel():
    x = Array("f32", [])
    kernel = tile_ir(KERNELS, "add", {"x": x, "y": x, "out": x, "n": 5, "BLOCK": 16})
    names = [op.name for op in kernel.body if op.name in ("lt", "load", "store")]
    same("its comparisons and accesses", names, ["lt", "load", "load", "store"])
