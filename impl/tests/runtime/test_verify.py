"""What `--verify` compares, what it finds, and what it declines."""

import ctypes
import re
import subprocess
import sys

import numpy as np
import pytest
from runtime_support import accumulate, add, fresh, over, tuned
from verify_support import bump

import tinytriton as triton
import tinytriton.language as tl
from tinytriton import pipeline
from tinytriton.runtime import preconditions
from tinytriton.verify import comparison, ledger, measuring

BACKENDS = triton.backends_available()


def outcomes(log):
    return [entry["outcome"] for entry in log()]


def ones(count=64, dtype=np.float32):
    return np.ones(count, dtype)


@pytest.mark.parametrize("backend", BACKENDS)
def test_one_wrong_element_is_named_with_its_cause(verified, plant, backend, capsys):
    plant("licm")
    out = np.zeros((4, 64), np.float32)
    with triton.configure(backend=backend):
        fresh(bump)[(4,)](ones(256), out, 130)
    difference, diagnosis = verified()
    assert "bump" in difference["text"] and "`out`: 1 of 256 elements" in difference["text"]
    assert "out[2, 2] is 1.0, and should be 1.5" in difference["text"]
    assert diagnosis["causes"] == ["licm"]
    assert "TINYTRITON_DISABLE=licm" in capsys.readouterr().err
    # The interpreter's own run is not optimised.
    assert out[2, 2] == (1.5 if backend == "interpreter" else 1.0)


def test_a_kernel_that_cannot_round_differently_must_match_to_the_last_place(verified, plant):
    plant("fold", becomes=0.5 + 2**-23)
    fresh(bump)[(1,)](ones(), ones(), 5)
    assert outcomes(verified) == ["differs", "diagnosis"]


@pytest.mark.parametrize("becomes", [float("nan"), float("inf")])
def test_a_result_that_is_no_number_is_wrong(verified, plant, becomes):
    plant("cse", becomes=becomes)
    fresh(bump)[(1,)](ones(), ones(), 5)
    assert f"out[5] is {becomes}" in verified()[0]["text"]


def test_of_two_faults_the_first_is_named(verified, plant):
    plant("cse", "dce")
    fresh(bump)[(1,)](ones(), ones(), 5)
    assert "`cse`, and at least one other" in verified()[1]["text"]


@pytest.mark.parametrize("backend", BACKENDS[1:])
def test_the_reproducer_runs_alone(verified, plant, backend, monkeypatch):
    plant("licm")
    x = ones(130)
    with triton.configure(backend=backend):
        fresh(bump)[(2,)](x[1:], x[1:], 7)
    [script] = re.findall(r"\S+reproduce\.py", verified()[1]["text"])
    monkeypatch.delenv(ledger.FOLDER_VARIABLE)
    monkeypatch.setenv("TMPDIR", script.rpartition("/")[0])
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    planting = (
        "import runpy, verify_support as it; it.pipeline.TILE_PASSES = it.passes_with_fault('licm')"
        f"; runpy.run_path({script!r})"
    )
    spoiled = subprocess.run([sys.executable, "-c", planting], capture_output=True, text=True)
    assert spoiled.returncode == 1 and "out + 7 is 1.0, and should be 1.5" in spoiled.stderr
    monkeypatch.setenv("TINYTRITON_CACHE_DIR", script.rpartition("/")[0])
    mended = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert mended.returncode == 0 and "1 launch verified" in mended.stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_launch_has_its_ordinary_effect(verified, backend, capfd):
    @triton.jit
    def shift(x, out):
        i = tl.arange(0, 32)
        tl.device_print("here", tl.program_id(0))
        tl.store(out + 2 * i, tl.load(x + 2 * i) + tl.load(out + 2 * i))

    data, seen = np.arange(80, dtype=np.float32), []
    expected = data.copy()
    expected[3:67:2] += data[2:66:2]
    with triton.configure(backend=backend), triton.observe(seen.append):
        shift[(1,)](data[2::2], data[3::2], num_warps=1)
    assert data.tolist() == expected.tolist()
    assert outcomes(verified) == ["agrees"]
    assert sum(hasattr(event, "grid") for event in seen) == 1
    printed = capfd.readouterr().out
    with triton.configure(backend=backend, verify=False):
        shift[(1,)](data[2::2], data[3::2], num_warps=1)
    assert "here" in printed and capfd.readouterr().out == printed


def test_garbage_that_is_left_alone_is_no_difference(verified):
    out = np.frombuffer(np.random.default_rng(0).bytes(512), np.float32).copy()
    out[100:103] = np.nan, np.inf, -np.inf
    x = ones()
    x[:3] = np.nan, np.inf, -np.inf
    fresh(add)[(1,)](x, x, out, 50)
    assert verified()[0]["exact"]


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.uint64, np.float64])
def test_every_element_type_is_compared(verified, plant, dtype):
    @triton.jit
    def mark(x, out):
        i = tl.arange(0, 64)
        tl.store(out + i, tl.load(x + i) + (tl.where(i == 9, 0.5, 0.0) > 0).to(tl.int8))

    plant("licm")
    x = np.full(64, 2**62 if dtype in (np.int64, np.uint64) else 0, np.int64)
    mark[(1,)](x, np.zeros(64, dtype))
    assert "1 of 64" in verified()[0]["text"]


def test_later_launches_are_compared_at_the_stated_rate(verified):
    kernel, total = fresh(accumulate), ones()
    with triton.configure(verify_every=3):
        for size in range(50, 57):
            kernel[(1,)](ones(), total, size | 1, 64)
    assert outcomes(verified) == ["agrees"] * 3 and total[0] == 8


def test_a_fallback_variant_is_compared_when_first_used(verified):
    @triton.jit
    def wrap(x, out, start, n):
        i = tl.arange(0, 64)
        tl.store(out + i, tl.load(x + 32 + (start + i) % n))

    ran = [wrap[(1,)](ones(), ones(), start, 32) for start in (32, 64, -32, -64)]
    assert ran[0] is ran[1] and ran[1] is not ran[2]
    assert outcomes(verified) == ["agrees"] * 2


@triton.jit
def through_table(x, out):
    tl.store(out, tl.load(tl.load(x).to(tl.pointer_type(tl.int64))))


@triton.jit
def ticket(x, out):
    tl.store(out + tl.program_id(0), tl.atomic_add(out + 8, 1))


@triton.jit
def float_sum(x, out):
    tl.atomic_add(out.to(tl.pointer_type(tl.float32)), 0.1)


@triton.jit
def clock(x, out):
    tl.store(out + tl.program_id(0), tl.extra.cuda.globaltimer())


@triton.jit
def in_turn(x, out):
    while tl.atomic_add(out, 0) != tl.program_id(0):
        pass
    tl.atomic_add(out, 1)


@triton.jit
def own_address(x, out):
    tl.store(out + tl.program_id(0), out.to(tl.int64))


@pytest.mark.parametrize(
    "kernel, reason",
    [
        (through_table, "table of pointers"),
        (ticket, "order of atomics"),
        (float_sum, "order of atomics"),
        (clock, "clock"),
        (in_turn, "wait for each other"),
        (own_address, "as a number"),
    ],
)
def test_what_cannot_be_compared_is_listed(verified, kernel, reason):
    target = ones(1, np.int64)
    programs = 1 if kernel is through_table else 2
    kernel[(programs,)](np.array([target.ctypes.data]), np.zeros(9, np.int64))
    [entry] = verified()
    assert entry["outcome"] == "not compared" and reason in entry["reason"]
    summary = ledger.summarise([entry, entry])
    assert "0 launches verified" in summary and f"{kernel.__name__}, 2 launches: " in summary


def test_atomics_whose_order_cannot_matter_are_compared(verified):
    @triton.jit
    def count(x, total, top):
        value = tl.load(x + tl.program_id(0))
        tl.atomic_add(total, value.to(tl.int32))
        tl.atomic_max(top, value)

    count[(4,)](np.float32([1, -5, 7, 2]), np.zeros(1, np.int32), ones(1))
    assert outcomes(verified) == ["agrees"]


def test_a_gross_error_shows_through_float_atomics(verified, plant):
    @triton.jit
    def halves(out):
        tl.atomic_add(out, 0.5)

    plant("licm")
    halves[(8,)](ones(1))
    assert outcomes(verified) == ["differs", "diagnosis"]


def test_a_kernel_that_races_with_itself_is_not_our_fault(verified, plant):
    @triton.jit
    def last_wins(out):
        tl.store(out, tl.program_id(0) + 0.5)

    plant("licm")  # stands for a schedule in which another program comes last
    with triton.configure(backend="interpreter"):
        last_wins[(3,)](ones(1))
    assert "order in which its threads run" in verified()[0]["reason"]


def test_addresses_that_depend_on_rounding_are_never_nudged(verified, plant):
    @triton.jit
    def look_up(x, out):
        tl.store(out, tl.load(x + (tl.load(x) * 62.0 + 1.0).to(tl.int32)) + 0.5)

    look_up[(1,)](ones(), ones(1))
    plant("licm")
    fresh(look_up)[(1,)](ones(), ones(1))
    assert outcomes(verified) == ["agrees", "not compared"]


def test_a_precondition_that_goes_unchecked_is_found(verified, monkeypatch):
    @triton.jit
    def repeat(x, out, times):
        i = tl.arange(0, 128)
        for _ in range(times):
            tl.store(out + i, tl.load(x + i) + 1)

    monkeypatch.setattr(preconditions, "check_overlaps", lambda *_: None)
    repeat[(1,)](x := ones(128), x, 8)
    assert verified()[1]["causes"] == ["prefetch"]


def test_a_reference_that_cannot_compile_is_listed(verified, monkeypatch):
    def lower(kernel, context, *rest, lower=pipeline.lower):
        if not context.enabled("fold"):
            raise triton.KernelError("launch", "resource", "too large")
        return lower(kernel, context, *rest)

    monkeypatch.setattr(pipeline, "lower", lower)
    out = ones()
    fresh(add)[(1,)](ones(), ones(), out, 64)
    assert "too large" in verified()[0]["reason"] and out[0] == 2


def test_the_users_own_error_reaches_the_user(verified):
    with pytest.raises(triton.KernelError, match="bounds"):
        fresh(add)[(1,)](ones(8), ones(8), ones(8), 64)
    assert verified() == []


class TestOnTheMockGpu:
    @pytest.fixture(autouse=True)
    def on_gpu(self, verified, monkeypatch):
        for name in ("_count", "_widen"):  # their code stays loaded on the driver that it met
            kernel = getattr(measuring, name)
            monkeypatch.setattr(kernel, "variants", type(kernel.variants)(kernel))
        with triton.configure(backend="cuda"):
            yield

    def test_copies_keep_alignment_and_overlap_and_are_freed(self, gpu, verified):
        kernel, x, total = fresh(add), gpu.tensor(range(65)), gpu.tensor(range(65))
        for _ in range(3):
            kernel[(1,)](*(each[1:].as_subclass(type(x)) for each in (x, total, total)), 64)
        assert total.tolist() == [4 * i for i in range(65)]
        assert outcomes(verified) == ["agrees"] and not gpu.blocks
        own, copied = [each.values for each in gpu.launches if each.kernel.name == "add"][:2]
        assert copied[0] == own[0] and copied[1] == copied[2] != own[2]
        assert (copied[2] - own[2]) % 256 == 0

    def test_a_warm_launch_is_verified_once_that_is_asked_for(self, gpu, verified, monkeypatch):
        kernel, x = fresh(add), gpu.tensor(range(64))
        monkeypatch.delenv("TINYTRITON_VERIFY")
        for _ in range(3):
            kernel[(1,)](x, x, x, 64)
        monkeypatch.setenv("TINYTRITON_VERIFY", "1")
        kernel[(1,)](x, x, x, 64)
        assert outcomes(verified) == ["agrees"]

    def test_a_write_beyond_the_view_is_copied_and_compared(self, gpu, verified):
        x, out = gpu.tensor(range(64)), gpu.tensor([0] * 64)
        fresh(add)[(1,)](x, x, out[:1].as_subclass(type(x)), 64)
        assert out.tolist() == [2 * i for i in range(64)] and outcomes(verified) == ["agrees"]
        assert [each.values[4] for each in gpu.launches if each.kernel.name == "_count"][-1] == 64

    @pytest.mark.parametrize("change, reason", [("capturing", "graph"), ("room", "no memory")])
    def test_a_launch_that_is_left_out_leaves_the_next_due(self, gpu, verified, change, reason):
        kernel, x, usual = fresh(add), gpu.tensor(range(64)), getattr(gpu, change)
        for value in (True, usual):
            setattr(gpu, change, value)
            kernel[(1,)](x, x, x, 64)
        assert outcomes(verified) == ["not compared", "agrees"] and x[1] == 4
        assert reason in verified()[0]["reason"]

    def test_a_fault_below_the_compiler_is_traced(self, gpu, verified, monkeypatch):
        @triton.jit
        def scale(x, out):
            i = tl.arange(0, 64)
            tl.store(out + i, tl.load(x + i) * 3 + 1)

        def misassembled(*arguments, launch=gpu._cuLaunchKernel):
            launch(*arguments)
            kernel, values = gpu.launches[-1].kernel, gpu.launches[-1].values
            if "vectorize" not in kernel.options.disabled:
                ctypes.memset(values[1] + 4 * 9, 0, 4)

        monkeypatch.setattr(gpu, "_cuLaunchKernel", misassembled)
        monkeypatch.setattr(comparison, "OPTIMISATIONS", ("fma", "vectorize"))
        scale[(1,)](gpu.tensor(range(64)), gpu.tensor(range(64)))
        difference, diagnosis = verified()
        assert "out[9] is 0.0, and should be 28.0" in difference["text"]
        assert diagnosis["causes"] == ["vectorize"] and "reproduce.py" in diagnosis["text"]
        assert not gpu.blocks

    def test_only_the_config_that_tuning_chooses_is_compared(self, gpu, verified):
        x, total = gpu.tensor([1] * 64), gpu.tensor([0] * 64)
        tuned()[over(64)](x, total, 64)
        assert outcomes(verified) == ["agrees"] and total.tolist() == [1] * 64
