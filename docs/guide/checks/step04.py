"""LLVM itself works out what the reader's instruction gives for constant arguments."""

import math
import re
import struct

import llvmlite.binding as llvm
from mini.ir import COMPARISONS, Op, Type
from mini.step04_llvm import llvm_instruction, llvm_type
from mini.values import compute

from .tools import Wrong, need, same

llvm.initialize_all_targets()
MACHINE = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine("sm_80")
_AS_I32 = {"i32": "bitcast", "f32": "bitcast", "i1": "zext"}


def _literal(dtype, value):
    if dtype.startswith("*"):
        return f"inttoptr (i64 {value} to ptr addrspace(1))"
    return f"0x{struct.pack('>d', value).hex()}" if dtype[0] == "f" else str(value).lower()


def evaluate(name, result, *args):
    op = Op(name, [Op("param", [], Type(dtype)) for dtype, _ in args], Type(result))
    text = llvm_instruction(op, [f"%a{i}" for i in range(len(args))])
    need(isinstance(text, str), f"`{name}`: expected a string, got {text!r}")
    lines = [
        f"%a{i} = bitcast {llvm_type(Type(dtype))} {_literal(dtype, x)} to {llvm_type(Type(dtype))}"
        for i, (dtype, x) in enumerate(args)
    ]
    lines.append(f"%result = {text}")
    if result == "f16":
        lines += ["%wide = fpext half %result to float", "%bits = bitcast float %wide to i32"]
    else:
        lines.append(
            f"%bits = {_AS_I32.get(result, 'ptrtoint')} {llvm_type(op.type)} %result to i32"
        )
    try:
        module = llvm.parse_assembly("\n".join(["define i32 @f() {", *lines, "ret i32 %bits }"]))
        module.verify()
    except RuntimeError as error:
        dtypes = " and ".join(dtype for dtype, _ in args)
        raise Wrong(f"for `{name}` on {dtypes}, LLVM refuses `{text}`:\n{error}".strip()) from None
    passes = llvm.create_new_module_pass_manager()
    passes.add_instruction_combine_pass()
    passes.run(module, llvm.create_pass_builder(MACHINE, llvm.create_pipeline_tuning_options()))
    found = re.search(r"ret i32 (-?\d+)", str(module))
    need(found, f"`{text}` has no defined value for {[value for _, value in args]}")
    bits = int(found[1])
    return text, struct.unpack("f", struct.pack("i", bits))[0] if result[0] == "f" else bits


def agrees(name, result, args, hint):
    text, got = evaluate(name, result, *args)
    values = [value for _, value in args]
    same(f"`{text}` of {values}", got, compute(name, result, [[x] for x in values])[0], hint)


def check_integer_arithmetic():
    hint = "An i32 is signed here: use sdiv, srem and ashr."
    for name in ["add", "sub", "mul", "idiv", "rem", "and", "or", "xor", "shr"]:
        for a, b in [(13, 3), (-13, 2)]:
            agrees(name, "i32", [("i32", a), ("i32", b)], hint if a < 0 else "")
    agrees("and", "i1", [("i1", True), ("i1", False)], "")


def check_float_arithmetic():
    for name in ["add", "sub", "mul", "div"]:
        agrees(name, "f32", [("f32", 1.5), ("f32", -4.0)], "")


def check_comparisons():
    for name in sorted(COMPARISONS):
        for a, b in [(1, 2), (2, 2), (-1, 1)]:
            agrees(
                name, "i1", [("i32", a), ("i32", b)], "Use the signed forms: slt, sle, sgt, sge."
            )
        for a, b in [(-1.0, 2.0), (2.0, 2.0), (math.nan, 1.0)]:
            hint = "With a NaN only != is true: use `une` for it, and the `o` forms for the rest."
            agrees(name, "i1", [("f32", a), ("f32", b)], hint)


def check_where_and_casts():
    for on in (True, False):
        agrees("where", "f32", [("i1", on), ("f32", 1.0), ("f32", 2.0)], "")
        agrees("where", "i32", [("i1", on), ("i32", 1), ("i32", 2)], "")
    agrees("cast", "f32", [("i32", -3)], "An i32 is signed: use sitofp.")
    agrees("cast", "f32", [("f16", 0.25)], "")
    agrees("cast", "f16", [("f32", 2049.0)], "")


def check_pointers_move_by_whole_elements():
    hint = "The first type in a getelementptr is that of one element, and sets the step in bytes."
    for dtype, size in [("*f32", 4), ("*f16", 2), ("*i32", 4)]:
        for offset in (3, -1):
            text, got = evaluate("addptr", dtype, (dtype, 4096), ("i32", offset))
            same(f"`{text}` of a {dtype} at 4096, and {offset}", got, 4096 + offset * size, hint)
