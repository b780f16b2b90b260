import numpy as np
import pytest
from explain_support import explained, halves, matmul, rows

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.explain.resources import find_resources
from tinytriton.options import DEFAULT_TARGETS, Target


def findings(*launch, **options):
    return [advice.finding for advice in explained(*launch, **options).advice]


def test_an_odd_stride_is_named_with_its_line_and_its_value():
    about = explained(rows, (4,), halves(), halves(), 1001, 1)
    (advice,) = about.advice
    assert "tl.load" in about.source.lines[advice.place]
    assert advice.finding.startswith(f"line {advice.place.line} loads 2 bytes at a time from `x`")
    assert advice.finding.endswith("because the stride `stride` = 1001 is odd")
    assert "1008" in advice.fix


def test_following_the_advice_leaves_none():
    assert findings(rows, (4,), halves(), halves(), 1008, 1) == []


@pytest.mark.parametrize(
    ("start", "stride", "step", "jit", "cause"),
    [
        (0, 1004, 1, {}, "the stride `stride` = 1004 is not a multiple of 8"),
        (3, 1008, 1, {}, "`x` starts 6 bytes past a 16-byte boundary"),
        (0, 1008, 2, {}, "the stride `step` = 2 keeps its elements apart"),
        (0, 1008, 1, {"do_not_specialize": ["step"]}, "the stride `step` = 1 is not known to be 1"),
        (
            *(0, 1008, 1, {"do_not_specialize": ["stride"]}),
            "the stride `stride` = 1008 is not known to be a multiple of 8",
        ),
    ],
)
def test_only_the_guilty_argument_is_blamed(start, stride, step, jit, cause):
    (finding,) = findings(rows, (4,), halves()[start:], halves(), stride, step, jit=jit)
    assert finding.partition(" because ")[2] == cause


def test_two_causes_are_both_named():
    (finding,) = findings(rows, (4,), halves()[1:], halves(), 1001, 1)
    assert "1001 is odd" in finding
    assert "`x` starts 2 bytes past" in finding


def test_a_constant_is_traced_through_a_loop():
    @triton.jit
    def walk(x, out, count, PITCH: tl.constexpr):
        pointers, total = x + tl.arange(0, 1024), tl.zeros((1024,), tl.float16)
        for _ in range(count):
            total += tl.load(pointers)
            pointers += PITCH
        tl.store(out + tl.arange(0, 1024), total)

    (finding,) = findings(walk, (1,), halves(), halves(), 5, PITCH=1001)
    assert finding.endswith("`PITCH` = 1001 is odd")


def test_loaded_offsets_and_indices_are_quoted():
    @triton.jit
    def lookup(x, table, out):
        i = tl.arange(0, 1024)
        near = tl.load(x + tl.load(table) + i)
        far = tl.load(x + tl.load(table + i))
        tl.store(out + i, near + far)

    far, near = findings(lookup, (1,), halves(), np.arange(1024, dtype=np.int32) * 8, halves())
    assert "`tl.load(table)` on line" in near
    assert "its addresses come from `tl.load(table + i)`" in far


def test_a_matmul_gets_advice_only_when_its_rows_are_unaligned():
    a, b, out = halves(), halves(), np.zeros(4096, np.float32)
    assert not [each for each in findings(matmul, (1,), a, b, out, 128) if "bank" not in each]
    assert "from `a`" in findings(matmul, (1,), a, b, out, 101)[0]


def test_idle_threads_are_noticed():
    (advice,) = explained(rows, (1,), halves(), halves(), 16, 1, BLOCK=32).advice
    assert "num_warps=1" in advice.fix


@pytest.mark.parametrize(
    ("target", "threads", "shared", "registers", "blocks", "limit"),
    [
        (Target(), 128, 0, 32, 16, "threads"),
        (Target(), 32, 0, 32, 32, "the number of blocks"),
        (Target(), 256, 0, 33, 6, "registers"),  # 33 rounds up to 40
        (Target(), 128, 0, 255, 2, "registers"),
        (Target(), 128, 76_800, 32, 3, "shared memory"),  # 3 * (75 + 1) KiB is all 228
        (Target(), 128, 76_801, None, 2, "shared memory"),
        (DEFAULT_TARGETS["sm_80"], 128, 60_000, 32, 2, "shared memory"),
        (Target("sm_80", "sm_89", 101_376), 128, 0, 32, 12, "threads"),
    ],
)
def test_occupancy(target, threads, shared, registers, blocks, limit):
    found = find_resources(target, threads, shared, registers)
    assert (found.blocks, found.limited_by) == (blocks, limit)


def test_an_item_of_a_tuple_is_named():
    @triton.jit
    def shifted(x, strides):
        tl.store(x + tl.program_id(0) * strides[1] + tl.arange(0, 1024), 0)

    (finding,) = findings(shifted, (2,), halves(), (3, 1025))
    assert finding.endswith("the stride `strides[1]` = 1025 is odd")
