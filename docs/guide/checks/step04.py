"""LLVM itself works out what the reader's instruction gives for constant arguments."""

import math
import re
import struct
from functools import partial

import llvmlite.binding as llvm
from mini.ir import COMPARISONS, Op, Type
from mini.step04_llvm import llvm_instruction, llvm_load, llvm_store, llvm_type, only_if
from mini.values import compute

from .tools import Wrong, hinting, need, same

llvm.initialize_all_targets()
MACHINE = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine("sm_80")
_AS_I32 = {"i32": "bitcast", "f32": "bitcast", "i1": "zext"}


def _literal(dtype, value):
    if dtype.startswith("*"):
        return f"inttoptr (i64 {value} to ptr addrspace(1))"
    return f"0x{struct.pack('>d', value).hex()}" if dtype[0] == "f" else str(value).lower()


def _simplified(header, lines, what):
    """The function with this body, once LLVM has worked out all that it can."""
    try:
        module = llvm.parse_assembly("\n".join([f"define {header} {{", *lines, "}"]))
        module.verify()
    except RuntimeError as error:
        raise Wrong(f"{what}\n{error}".strip()) from None
    passes = llvm.create_new_module_pass_manager()
    passes.add_simplify_cfg_pass()
    passes.add_instruction_combine_pass()
    passes.run(module, llvm.create_pass_builder(MACHINE, llvm.create_pipeline_tuning_options()))
    return str(module)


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
    refusal = f"for `{name}` on {' and '.join(dtype for dtype, _ in args)}, LLVM refuses `{text}`:"
    found = re.search(
        r"ret i32 (-?\d+)", _simplified("i32 @f()", [*lines, "ret i32 %bits"], refusal)
    )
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


BRANCHES = {
    "expected instruction opcode": "Every basic block must end with a `br`, the one before too.",
    "PHI node": "A phi lists each basic block that jumps straight to its own, and no other.",
    "does not dominate": "The loaded value exists only if the mask was true: pair it with `.on`.",
    "multiple definition": "Make each new name from `label`, so that two accesses do not clash.",
}
# Each with its size in bytes. Step 6 makes vectors.
ACCESSED = [(Type("f32"), 4), (Type("f16"), 2), (Type("i32", (4,)), 16)]


def _what_runs(type, write, last="%v"):
    """What is left of two accesses in a row, `write(label)`, when their masks are constants."""
    lines = []
    for label in ("first", "second"):
        more = write(label)
        need(isinstance(more, list), f"expected a list of lines, got {more!r}")
        lines += more
    name, refusal = llvm_type(type), "\n".join(["LLVM refuses these lines:", *lines, ""])
    # LLVM may not delete or merge a volatile access.
    lines = [re.sub(r"\b(load|store) ", r"\1 volatile ", line) for line in lines]
    header = f"{name} @f(ptr addrspace(1) %p, {name} %v)"
    with hinting(BRANCHES):
        text = _simplified(header, [*lines, f"ret {name} {last}"], refusal)
    return [line.strip() for line in text.replace("volatile ", "").splitlines() if line[:2] == "  "]


def check_a_thread_jumps_over_a_line():
    line, hint = "store i32 %v, ptr addrspace(1) %p, align 4", "`br` takes its first label if true."
    for mask, times in [("true", 2), ("false", 0)]:
        left = _what_runs(Type("i32"), partial(only_if, mask, line))
        same(f"how many of two lines run if their mask is {mask}", left.count(line), times, hint)


def check_a_masked_store():
    for type, size in ACCESSED:
        store = f"store {llvm_type(type)} %v, ptr addrspace(1) %p, align {size}"
        left = _what_runs(type, partial(llvm_store, type, ["%p", "%v", "true"]))
        same(f"a store of {type}", left[0], store, "Its `align` is `byte_size(type)`.")
        left = _what_runs(type, partial(llvm_store, type, ["%p", "%v", "false"]))
        same("what runs if the mask is false", left[:-1], [], "Put the store in `only_if`.")


def _loads(type, mask):
    def write(label):
        return llvm_load(type, ["%p", mask, "%v"], label, f"%{label}_result")

    return _what_runs(type, write, "%second_result")


def check_a_masked_load():
    for type, size in ACCESSED:
        name, hint = llvm_type(type), "Such a thread must jump over the load, and take `other`."
        same("what runs if the mask is false", _loads(type, "false"), [f"ret {name} %v"], hint)
        *loads, last = _loads(type, "true")
        same("the number of loads, for two accesses", len(loads), 2)
        value, _, load = loads[1].partition(" = ")
        expected = f"load {name}, ptr addrspace(1) %p, align {size}"
        same(f"a load of {type}", load, expected, "Its `align` is `byte_size(type)`.")
        same(
            "the result if the mask is true", last, f"ret {name} {value}", "It is what was loaded."
        )
