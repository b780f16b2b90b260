"""Runs the generated LLVM IR on this CPU, and compares every bit with `numerics`."""

import ctypes
import operator
import random

import llvmlite.binding as llvm
import numpy as np
import pytest

from tinytriton.codegen.emit import Emitter
from tinytriton.codegen.packing import llvm_type
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel
from tinytriton.ir.launch import LaunchDescription
from tinytriton.ir.parser import parse_kernel
from tinytriton.ir.types import F8E4, F8E5, F32, I1, I8, I16, I32, I64, U8, U32, U64, Type
from tinytriton.numerics import convert, evaluate, numpy_dtype
from tinytriton.options import DEFAULT_TARGETS

# PTX's prmt, without the sign replication that codegen never asks for.
PRMT = """define i32 @prmt(i32 %a, i32 %b, i32 %selector) {
  %pair0 = insertelement <2 x i32> poison, i32 %a, i32 0
  %pair = insertelement <2 x i32> %pair0, i32 %b, i32 1
  %bytes = bitcast <2 x i32> %pair to <8 x i8>
  %r0 = bitcast i32 0 to <4 x i8>
"""
for i in range(4):
    PRMT += f"""  %s{i} = lshr i32 %selector, {4 * i}
  %n{i} = and i32 %s{i}, 7
  %b{i} = extractelement <8 x i8> %bytes, i32 %n{i}
  %r{i + 1} = insertelement <4 x i8> %r{i}, i8 %b{i}, i32 {i}
"""
PRMT += "  %result = bitcast <4 x i8> %r4 to i32\n  ret i32 %result\n}"


def host_features():
    return llvm.get_host_cpu_features().flatten()


def run_on_host(kernel, *columns):
    """Calls the kernel once per row of the columns. Gives [rows, registers] per yielded value."""
    e = Emitter(kernel, DEFAULT_TARGETS["sm_80"], "f")
    for position, arg in enumerate(kernel.body.args):
        slot = e.writer.value(f"getelementptr i64, ptr %inputs, i32 {position}")
        register = e.writer.value(f"load {llvm_type(arg.type.element)}, ptr {slot}")
        e.values[arg] = [e.integers.know(register, -kernel.divisors[position])]
    for op in kernel.body.walk():
        op.location = None
    slots = 0
    for value, registers in zip(kernel.body.yielded, e.region(kernel.body), strict=True):
        for register in registers:
            slot = e.writer.value(f"getelementptr i64, ptr %outputs, i32 {slots}")
            e.writer.do(f"store {llvm_type(value.type.element)} {register}, ptr {slot}")
            slots += 1
    declarations = [text for text in e.writer.globals.values() if "prmt" not in text]
    lines = [PRMT, *declarations, "define void @f(ptr %inputs, ptr %outputs) {", *e.writer.body()]
    module = llvm.parse_assembly(
        "\n".join([*lines, "ret void }"]).replace("llvm.nvvm.prmt", "prmt")
    )
    module.verify()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        features=host_features(), opt=0
    )
    inputs = np.stack([c.view(f"u{c.itemsize}").astype(np.uint64) for c in columns], axis=1)
    outputs = np.zeros((len(inputs), slots), np.uint64)
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
        function = signature(engine.get_function_address("f"))
        for given, made in zip(inputs, outputs, strict=True):
            function(given.ctypes.data, made.ctypes.data)
    types = [value.type for value in kernel.body.yielded]
    parts = np.split(outputs, np.cumsum([type.size for type in types])[:-1], axis=1)
    return [
        (part & 1 if type.element is I1 else part)
        .astype(f"u{type.element.bytes}")
        .view(numpy_dtype(type.element))
        for part, type in zip(parts, types, strict=True)
    ]


def random_integer_program(rng, element):
    """Address-like arithmetic on arrays of four registers, with every op's result yielded."""
    block, array, dtype = Block([Type(element)] * 3), Type(element, (4,)), numpy_dtype(element)
    build, values, shown = Builder(block), list(block.args), []

    def constants(choices):
        numbers = np.array([rng.choice(choices) % 2**64 for _ in range(4)], np.uint64)
        return build.const(tuple(numbers.astype(dtype).tolist()), array)

    top = 1 << element.bits - 1
    for _ in range(40):
        name = rng.choice(
            ["add", "add", "sub", "mul", "xor", "or", "and", "shl", "shr", "div", "rem"]
        )
        if name in ("shl", "shr"):
            right = constants([0, 1, 3, 4, element.bits - 1])
        elif name in ("div", "rem"):
            right = constants([1, 2, 3, 16])
        elif rng.random() < 0.6:
            right = constants([0, 1, 2, 3, 7, 16, 48, 127, -1, -16, top, top - 1])
        else:
            right = rng.choice(values)
        values.append(value := build.value(name, [rng.choice(values[-6:]), right], array))
        other = rng.choice([I1, I8, U8, I16, I32, U32, I64, U64])
        shown += [value, build.value("cast", [value], array.of(other))]
        if rng.random() < 0.2:
            values.append(rng.choice(block.args))
    build.op("yield", shown)
    return Kernel("f", block, (1, 16, 64), LaunchDescription(threads=32))


@pytest.mark.parametrize("element", [I8, U8, I32, U32, I64], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_offsets_and_known_bits_change_no_value(element, seed):
    kernel = random_integer_program(random.Random(seed), element)
    top = 1 << element.bits - 1
    noise = np.random.default_rng(seed).integers(0, 2**64, (3, 64), np.uint64)
    noise[:, :4] = [0, top - 1, top, 2**64 - 1]
    columns = [
        (n // np.uint64(d) * np.uint64(d)).astype(numpy_dtype(element))
        for n, d in zip(noise, kernel.divisors, strict=True)
    ]
    known = {arg: column[:, None] for arg, column in zip(kernel.body.args, columns, strict=True)}
    for op in kernel.body.ops[:-1]:
        if op.name == "const":
            known[op.result] = np.array([op.attrs["value"]], numpy_dtype(element))
        else:
            known[op.result] = evaluate(op, [known[value] for value in op.operands])
    for value, got in zip(kernel.body.yielded, run_on_host(kernel, *columns), strict=True):
        np.testing.assert_array_equal(got, np.broadcast_to(known[value], got.shape), str(value.op))


@pytest.mark.parametrize("test", ["lt", "le", "ge"])
def test_neighbouring_comparisons_with_a_multiple_are_shared_and_right(test):
    steps = (0, 1, 15, 16, 17, 63, 64, 70, -1)
    kernel = parse_kernel(f"""kernel f(%x: i32 divisor 64, %n: i32 divisor 16) {{threads=32}} {{
      %steps = const {{value={steps}}} : i32[9]
      %offsets = add %x, %steps : i32[9]
      %mask = {test} %offsets, %n : i1[9]
      yield %mask
    }}""")
    xs, ns = np.int32([(x, n) for x in (-64, 0, 2**31 - 64) for n in range(-96, 96, 16)]).T.copy()
    (got,) = run_on_host(kernel, xs, ns)
    expected = getattr(operator, test)(xs[:, None] + np.int32(steps), ns[:, None])
    np.testing.assert_array_equal(got, expected)


def cast_kernel(source, target, **attrs):
    block = Block([Type(source)])
    build = Builder(block)
    build.op("yield", [build.value("cast", block.args, Type(target), **attrs)])
    return Kernel("f", block, (1,), LaunchDescription(threads=32))


def assert_same_floats(got, expected):
    numbers = ~np.isnan(expected.astype(np.float32))
    np.testing.assert_array_equal(~np.isnan(got.astype(np.float32)), numbers)
    bits = f"u{got.itemsize}"
    np.testing.assert_array_equal(got.view(bits)[numbers], expected.view(bits)[numbers])


@pytest.mark.parametrize("target", [F8E4, F8E5], ids=str)
@pytest.mark.parametrize("rounding", [None, "rtz"])
def test_software_rounding_to_fp8(target, rounding):
    ties = np.arange(2**13, dtype=np.uint32) << 19
    xs = np.concatenate([ties - 1, ties, ties + 1]).view(np.float32)
    (got,) = run_on_host(cast_kernel(F32, target, rounding=rounding), xs)
    assert_same_floats(got[:, 0], convert(xs, F32, target, rounding))


@pytest.mark.parametrize("source", [F8E4, F8E5], ids=str)
def test_software_widening_of_every_fp8(source):
    if "-f16c" in host_features():
        pytest.skip("this CPU cannot convert f16")
    xs = np.arange(256, dtype=np.uint8).view(numpy_dtype(source))
    (got,) = run_on_host(cast_kernel(source, F32), xs)
    assert_same_floats(got[:, 0], convert(xs, source, F32))


LOOP = """kernel f(%start: i32, %stop: i32, %step: i32) {threads=32} {
  STEP
  %zero = const {value=0} : i32
  %one = const {value=1} : i32
  %spaced = const {value=(0, 5, 9)} : i32[3]
  %first = add %start, %spaced : i32[3]
  %trips, %last, %moved = for %start, %stop, %by, %zero, %zero, %first : i32, i32, i32[3]
      (%i: i32, %n: i32, %previous: i32, %xs: i32[3]) {
    %more = add %n, %one : i32
    %next = add %xs, %one : i32[3]
    yield %more, %i, %next
  }
  yield %trips, %last, %moved
}"""


@pytest.mark.parametrize("step", [None, 1, -1, 3, -3, 2**30, -(2**31)])
def test_loops_follow_pythons_range_even_where_the_index_would_wrap(step):
    ends = [-(2**31), -(2**31) + 4, -7, 0, 1, 8, 2**31 - 3, 2**31 - 1]
    steps = [step] if step else [1, -1, 3, -3, 2**30, 2**31 - 1, -(2**31)]
    loops = [range(a, b, c) for a in ends for b in ends for c in steps if len(range(a, b, c)) < 99]
    definition = f"const {{value={step}}}" if step else "bitcast %step"
    kernel = parse_kernel(LOOP.replace("STEP", f"%by = {definition} : i32"))
    columns = np.array([(r.start, r.stop, r.step) for r in loops], np.int32).T.copy()
    trips, last, moved = run_on_host(kernel, *columns)
    assert trips.ravel().tolist() == [len(r) for r in loops]
    assert last.ravel().tolist() == [r[-1] if r else 0 for r in loops]
    np.testing.assert_array_equal(moved, columns[0][:, None] + trips + np.int32([0, 5, 9]))


def test_repacking_puts_the_first_element_lowest():
    kernel = parse_kernel("""kernel f(%x: i64) {threads=32} {
      %bytes = bitcast %x : u8[8]
      %reversed = pick %bytes {indices=(7, 6, 5, 4, 3, 2, 1, 0)} : u8[8]
      %words = bitcast %reversed : f32[2]
      %back = bitcast %words : i64
      yield %bytes, %back
    }""")
    parts, back = run_on_host(kernel, np.array([0x0807060504030201]))
    assert parts.tolist() == [[1, 2, 3, 4, 5, 6, 7, 8]]
    assert back.item() == 0x0102030405060708
