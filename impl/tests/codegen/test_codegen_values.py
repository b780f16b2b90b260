"""Runs the generated LLVM IR on this CPU, and compares every bit with `numerics`."""

import operator

import numpy as np
import pytest
from on_host import host_features, run_on_host

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel
from tinytriton.ir.launch import LaunchDescription
from tinytriton.ir.parser import parse_kernel
from tinytriton.ir.types import F8E4, F8E5, F32, Type
from tinytriton.numerics import convert, numpy_dtype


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
