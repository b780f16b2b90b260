"""Each check finds its mistake on the right line, and lets the nearest right kernel pass."""

import linecache

import numpy as np
import pytest

import tinytriton as triton
import tinytriton.language as tl


def floats(n):
    return np.arange(1, n + 1, dtype=np.float32)


def failure(kernel, grid, *arguments, checks=()):
    """The error's text, and the line that it blames."""
    with pytest.raises(triton.KernelError) as caught, triton.configure(checks=checks):
        kernel[grid](*arguments)
    at = caught.value.location.user
    return caught.value.message, linecache.getline(at.file, at.line)


def run_checked(kernel, grid, *arguments):
    with triton.configure(checks="races, masked, hints, nan"):
        kernel[grid](*arguments)


def test_out_of_bounds_names_the_argument_the_index_the_program_and_the_line():
    @triton.jit
    def kernel(x, out):
        i = tl.program_id(0) * 8 + tl.arange(0, 8)
        row = tl.load(x + i)
        tl.store(out + i, row)

    message, line = failure(kernel, (3,), floats(21), floats(24))
    assert "x[21]" in message and "program (2, 0, 0), lane [5]" in message
    assert "wrapped" not in message and "tl.load" in line


def test_a_pointer_is_checked_against_its_own_argument():
    @triton.jit
    def kernel(a, b):
        tl.store(tl.where(tl.arange(0, 2) == 0, a, b) + 4, 0.0)

    both = floats(16)
    assert "b[4]" in failure(kernel, (1,), both[8:], both[:4])[0]


def test_an_offset_that_wrapped_in_an_earlier_iteration_is_explained():
    @triton.jit
    def kernel(x, stride):
        offset = 0
        for _ in range(3):
            offset += stride
        tl.store(x + offset, 0.0)

    message, _ = failure(kernel, (1,), floats(4), 2**30)
    assert "1073741824 + 1073741824 gave -2147483648 instead of 2147483648" in message


@triton.jit
def add_up(x, total, lock, HOW: tl.constexpr):
    value = tl.load(x + tl.program_id(0))
    if HOW == "atomic":
        tl.atomic_add(total, value)
    else:
        if HOW != "plain":
            while tl.atomic_cas(lock, 0, 1, sem=HOW) == 1:
                pass
        tl.store(total, tl.load(total) + value)
        if HOW != "plain":
            tl.atomic_xchg(lock, 0, sem=HOW)


@pytest.mark.parametrize("how", ["plain", "relaxed"])
def test_an_unordered_update_is_a_race(how):
    arguments = floats(4), floats(1), np.zeros(1, np.int32), how
    message, line = failure(add_up, (4,), *arguments, checks="races")
    assert "load of total[0] races with the store" in message and "tl.load(total)" in line


@pytest.mark.parametrize("how", ["atomic", "acq_rel"])
def test_an_atomic_or_a_lock_is_no_race(how):
    total = floats(1)
    run_checked(add_up, (4,), floats(4), total, np.zeros(1, np.int32), how)
    assert total[0] == 11


def test_stores_race_only_if_their_values_differ():
    @triton.jit
    def kernel(out, step):
        tl.store(out, 5 + step * tl.program_id(0))

    run_checked(kernel, (3,), floats(1), 0)
    assert "store of out[0]" in failure(kernel, (3,), floats(1), 2, checks="races")[0]


def test_a_store_races_with_an_earlier_programs_load_of_overlapping_bytes():
    @triton.jit
    def kernel(whole, part, out):
        tl.store(out + tl.program_id(0), tl.load(whole))
        tl.store(part + 3, 9, mask=tl.program_id(0) == 2)

    x = floats(1)
    assert (
        "with the load" in failure(kernel, (3,), x, x.view(np.int8), floats(3), checks="races")[0]
    )


@triton.jit
def row_sum(x, out, n, CLEANED: tl.constexpr):
    i = tl.arange(0, 8)
    acc = tl.zeros((8,), tl.float32)
    for _ in range(2):
        acc += tl.load(x + i, mask=i < n)
    if CLEANED:
        acc = tl.where(i < n, acc, 0.0)
    tl.store(out, tl.sum(acc))


@pytest.mark.parametrize("checks", ["masked", "all"])
def test_a_masked_lane_is_followed_through_a_loop_and_a_sum(checks):
    message, line = failure(row_sum, (1,), floats(5), floats(1), 5, False, checks=checks)
    assert "without `other`" in message and "tl.store" in line
    run_checked(row_sum, (1,), floats(8), floats(1), 8, False)
    run_checked(row_sum, (1,), floats(5), floats(1), 5, True)


def test_the_hint_for_a_masked_lane_names_what_that_kind_of_load_takes():
    @triton.jit
    def kernel(x, out, n, BLOCK: tl.constexpr, PADDING: tl.constexpr):
        i, block = tl.arange(0, 8), tl.make_block_ptr(x, (n,), (1,), (0,), (8,), (0,))
        padded = tl.load(block, boundary_check=(0,), padding_option=PADDING)
        tl.store(out, tl.sum(padded if BLOCK else tl.load(x + i, mask=i < n)))

    for is_block, remedy in ((True, 'padding_option="zero"'), (False, "other=0.0")):
        with pytest.raises(triton.KernelError) as caught:
            run_checked(kernel, (1,), floats(5), floats(1), 5, is_block, "")
        assert remedy in caught.value.hint
        assert ("`other`" in str(caught.value)) != is_block
    run_checked(kernel, (1,), floats(5), floats(1), 5, True, "zero")


def test_a_masked_lane_may_not_become_an_address():
    @triton.jit
    def kernel(where, x, n, m):
        i = tl.arange(0, 4)
        tl.store(x + tl.load(where + i, mask=i < n), 1.0, mask=i < m)

    where = np.arange(4, dtype=np.int32)
    run_checked(kernel, (1,), where, floats(4), 3, 3)
    assert "in an address" in failure(kernel, (1,), where, floats(4), 3, 4, checks="masked")[0]


@triton.jit
def promising(out, start, period, least):
    tl.assume(start >= least)
    i = tl.multiple_of(start + tl.arange(0, 16), 16)
    i = tl.max_contiguous(i % period, 8)
    tl.store(out + tl.arange(0, 16), i)


@pytest.mark.parametrize(
    ("arguments", "promise"),
    [((32, 8, 33), "assume"), ((40, 8, 0), "multiple_of"), ((32, 12, 0), "max_contiguous")],
)
def test_a_false_promise_is_found(arguments, promise):
    run_checked(promising, (1,), floats(16), 32, 8, 0)
    message, line = failure(promising, (1,), floats(16), *arguments, checks="hints")
    assert promise in message and promise in line


@triton.jit
def squash(x, out, RIGHT: tl.constexpr):
    i = tl.arange(0, 4)
    e = tl.exp(tl.load(x + i))
    tl.store(out + i, 1 / (1 + e) if RIGHT else e / (1 + e))


def test_the_first_op_to_leave_the_finite_numbers_is_blamed():
    message, line = failure(squash, (1,), floats(4) * 25, floats(4), False, checks="nan")
    assert "exp(100.0) gave inf" in message and "tl.exp" in line


def test_an_infinity_that_vanishes_and_a_nan_that_was_loaded_pass():
    x, out = np.array([100, np.nan, 0, -np.inf], np.float32), floats(4)
    run_checked(squash, (1,), x, out, True)
    np.testing.assert_array_equal(out, [0, np.nan, 0.5, 1])


@triton.jit
def accumulate(x, out):
    pointers = x + tl.program_id(0) + tl.arange(0, 2)
    total = tl.zeros((2,), tl.float32)
    for step in range(3):
        total += tl.load(pointers + step)
    tl.store(out + tl.program_id(0), tl.sum(total))


def line_with(text):
    return next(n for n, line in enumerate(linecache.getlines(__file__), 1) if text in line)


def test_a_breakpoint_shows_one_programs_variables_on_each_visit():
    stops = []
    with triton.stop_at(line_with("total += tl.load(pointers"), 1, action=stops.append):
        accumulate[(3,)](floats(8), floats(3))
    assert [stop.variables["step"] for stop in stops] == [0, 1, 2]
    assert [stop.variables["total"].tolist() for stop in stops] == [[0, 0], [2, 3], [5, 7]]
    pointers = stops[0].variables["pointers"]
    assert (pointers.argument, pointers.offsets.tolist()) == ("x", [1, 2])


def test_a_breakpoint_that_is_never_reached_says_so():
    with pytest.raises(ValueError, match="never reached line 1"), triton.stop_at(1):
        accumulate[(3,)](floats(8), floats(3))


@triton.jit
def doubled(x):
    twice = x * 2
    return twice + 0.5


@triton.jit
def calling(out):
    twice = tl.load(out)
    for _ in tl.static_range(2):
        twice = doubled(twice)
    tl.store(out, twice)


@pytest.mark.parametrize(
    ("text", "seen"), [("return twice + 0.5", [2, 5]), ("twice = doubled(twice)", [1, 2.5])]
)
def test_a_breakpoint_works_in_calls_and_unrolled_loops(text, seen):
    stops = []
    with triton.stop_at(line_with(text), action=stops.append), triton.configure(checks="all"):
        calling[(1,)](floats(1))
    assert [stop.variables["twice"] for stop in stops] == seen
