"""Batching must be invisible, and programs that wait for each other must all finish."""

import numpy as np
import pytest

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.interpreter import run


@pytest.fixture(params=[1, 3, 4096])
def any_batch_size(request, monkeypatch):
    monkeypatch.setattr(run, "_BATCH_PROGRAMS", request.param)


@triton.jit
def diverging(a, b, out):
    pid = tl.program_id(0)
    source = a
    if pid % 3 == 0:
        source = b + 1
    total = tl.zeros((4,), tl.int32)
    for i in range(pid % 5, 1, -1):
        total += tl.load(source + tl.arange(0, 4)) * i
        source += 1
    n = pid + 1
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        total += 1
    tl.store(out + pid * 4 + tl.arange(0, 4), total)


def test_programs_that_part_ways_each_get_their_own_result(any_batch_size):
    a, b = np.arange(8, dtype=np.int32), np.arange(100, 108, dtype=np.int32)
    out = np.zeros((20, 4), np.int32)
    diverging[(20,)](a, b, out)
    for pid in range(20):
        source, n, steps = b[1:] if pid % 3 == 0 else a, pid + 1, 0
        while n != 1:
            n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
        total = sum(source[k : k + 4] * i for k, i in enumerate(range(pid % 5, 1, -1)))
        assert (out[pid] == total + steps).all()


def test_prints_come_program_by_program(any_batch_size, capsys):
    @triton.jit
    def kernel():
        print("first", tl.program_id(0))
        print("tile", tl.arange(0, 2) + tl.program_id(0))

    kernel[(2,)]()
    lines = capsys.readouterr().out.replace(":", "").splitlines()
    assert lines == [
        *("pid (0, 0, 0) first 0", "pid (0, 0, 0) tile [0 1]"),
        *("pid (1, 0, 0) first 1", "pid (1, 0, 0) tile [1 2]"),
    ]


def test_equal_updates_by_all_programs_each_count(any_batch_size):
    @triton.jit
    def kernel(total):
        tl.atomic_add(total + tl.zeros((4,), tl.int32), 1)

    total = np.zeros(1, np.int32)
    kernel[(5, 2)](total)
    assert total[0] == 40


def test_a_program_may_wait_for_a_later_one():
    @triton.jit
    def kernel(turn, order):
        me = tl.num_programs(0) - 1 - tl.program_id(0)
        while tl.load(turn, volatile=True) != me:
            pass
        tl.store(order + me, tl.program_id(0))
        tl.atomic_add(turn, 1)

    order = np.zeros(30, np.int32)
    kernel[(30,)](np.zeros(1, np.int32), order)
    assert order.tolist() == list(range(29, -1, -1))


def test_counting_tries_does_not_hide_a_deadlock():
    @triton.jit
    def kernel(lock, out):
        tries = 0
        while tl.atomic_xchg(lock, 1) == 1:
            tries += 1
        tl.store(out, tries)

    with pytest.raises(triton.KernelError, match=r"program \(1, 0, 0\)") as caught:
        kernel[(200,)](np.zeros(1, np.int32), np.zeros(1, np.int32))
    assert caught.value.kind == "deadlock"


def test_a_wait_that_gives_up_is_no_deadlock():
    @triton.jit
    def kernel(flag, out):
        tries = 0
        while (tl.load(flag, volatile=True) == 0) & (tries < 300):
            tries += 1
        tl.store(out + tl.program_id(0), tries)

    out = np.zeros(2, np.int32)
    kernel[(2,)](np.zeros(1, np.int32), out)
    assert out.tolist() == [300, 300]


def test_a_loop_that_forgets_to_advance_is_stopped():
    @triton.jit
    def kernel(out, n):
        i = 0
        while i < n:
            tl.store(out + i, 7)

    with pytest.raises(triton.KernelError, match="can never end"):
        kernel[(3,)](np.zeros(4, np.int32), 4)
