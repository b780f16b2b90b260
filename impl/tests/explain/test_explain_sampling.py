"""Expected counts follow from the CUDA programming guide: 32-byte sectors, 32 banks of 4 bytes."""

import math

import numpy as np
import pytest
from explain_support import explained, halves, matmul, rows

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.explain import sampling


@pytest.mark.parametrize(("start", "step"), [(0, 1), (1, 1), (0, 2), (0, 3), (0, 8), (0, 0)])
def test_sectors_are_those_that_each_warp_touches(start, step):
    x, out = np.ones(4096, np.float32), np.ones(128, np.float32)
    load, _ = explained(rows, (1,), x[start:], out, 0, step, BLOCK=128).traffic.values()
    addresses = (start + np.arange(128) * step).reshape(4, 32) * 4
    assert load.requests == 4
    assert load.sectors == sum(len(set(warp // 32)) for warp in addresses)


@pytest.mark.parametrize("step", [1, 2, 3, 8, 32, 33])
def test_a_stride_conflicts_by_its_common_factor_with_the_banks(step):
    @triton.jit
    def pick(x, out, step):
        values = tl.load(x + tl.arange(0, 1024))
        picked = tl.gather(values, tl.arange(0, 128) * step % 1024, 0)
        tl.store(out + tl.arange(0, 128), picked)

    about = explained(pick, (1,), np.ones(1024, np.float32), np.ones(128, np.float32), step)
    (read,) = (t for place, t in about.traffic.items() if "gather" in about.source.lines[place])
    assert read.wavefronts - read.ideal_wavefronts == 4 * (math.gcd(step, 32) - 1)


@triton.jit
def increment(x, same, count):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(x + i, tl.load(same + i) + 1)
    tl.atomic_add(count, 1)
    if tl.program_id(0) == 0:
        print("hello")


@pytest.mark.parametrize("backend", ["interpreter", "simulator"])
def test_a_large_launch_is_sampled_without_effect(backend, capsys):
    x, count = np.zeros(128 * 50, np.int32), np.zeros(1, np.int32)
    with triton.configure(backend=backend):
        about = explained(increment, (50,), x, x, count)
    assert (x == 1).all()
    assert count[0] == 50
    assert capsys.readouterr().out.count("hello") == 1
    assert "4 of 50 programs" in about.variant.sample.note
    assert next(iter(about.traffic.values())).requests == 4 * 4 * 2  # programs, warps, accesses


def test_tensors_on_a_real_gpu():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    x, count = (torch.zeros(n, dtype=torch.int32, device="cuda") for n in (128 * 50, 1))
    about = explained(increment, (50,), x, x, count)
    assert (x == 1).all()
    assert count.item() == 50
    assert next(iter(about.traffic.values())).sectors == 4 * 16 * 2
    assert any("LDG" in row.text and row.place for row in about.listing("sass"))


def test_a_persistent_kernel_is_sampled_by_program():
    def wavefronts(programs):
        out = np.zeros(4096 * programs, np.float32)
        about = explained(matmul, (programs,), halves(), halves(), out, 128)
        assert about.kernel.thread_ir.attrs["persistent"]
        return sampling.total([*about.traffic.values()]).wavefronts

    assert wavefronts(40) == 4 * wavefronts(1) > 0


def test_a_table_of_pointers_is_never_followed_into_real_memory():
    @triton.jit
    def through(table):
        target = tl.load(table).to(tl.pointer_type(tl.int32))
        tl.store(target, tl.load(target) + 1)

    target = np.zeros(1, np.int32)
    about = explained(through, (1,), np.array([target.ctypes.data]))
    assert target[0] == 1
    assert "stopped early" in about.variant.sample.note


def test_long_loops_and_large_arrays_are_cut_short(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ACCESSES", 3)
    about = explained(rows, (4,), halves(), halves(), 1024, 1)
    assert "1 of 4 programs" in about.variant.sample.note
    about = explained(matmul, (1,), halves(), halves(), np.zeros(4096, np.float32), 256)
    assert "stopped after 3" in about.variant.sample.note
    monkeypatch.setattr(sampling, "MAX_COPIED_BYTES", 1000)
    about = explained(rows, (4,), halves(), halves(), 1001, 1)
    assert not about.traffic
    assert "1001 is odd" in about.advice[0].finding
