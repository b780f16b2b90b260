"""Arguments, variants, settings and errors, on the CPU backends."""

import itertools
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from runtime_support import add, fresh, put, python

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.interpreter.memory import HostPointer, Memory
from tinytriton.runtime import specialisation as rule
from tinytriton.runtime import variants
from tinytriton.runtime.events import Compilation, Launch
from tinytriton.runtime.specialisation import IS_ONE

FACTOR = tl.constexpr(2)


@pytest.fixture
def x():
    return np.arange(16, dtype=np.float32)


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (lambda x: add(x, x, x, 4), "without a grid"),
        (lambda x: add[4](x, x, x, 4), "tuple of one to three whole numbers, not 4"),
        (lambda x: add[(4 / 2,)](x, x, x, 4), r"not \(2.0,\)"),
        (lambda x: add[(1, 1, 1, 2)](x, x, x, 4), r"not \(1, 1, 1, 2\)"),
        (lambda x: add[(1, 70000)](x, x, x, 4), "axis 1 of the grid has 70000"),
        (lambda x: add[(1,)](x, x, x), "missing an argument for `n`"),
        (lambda x: add[(1,)](x, x, x, 4, num_warp=2), "did you mean `num_warps`"),
        (lambda x: add[(1,)](x, x, x, 4, num_warps=3), "power of two, not 3"),
        (lambda x: add[(1,)](x, x, x, 4, num_warps=64), "2048 threads"),
        (lambda x: add[(1,)](x, [1], x, 4), "`y` is a list"),
        (lambda x: add[(1,)](x, x, x, 2**64), "does not fit"),
        (lambda x: add[(1,)](x.astype(complex), x, x, 4), "`x` has dtype complex128"),
        (lambda x: add[(1,)](x.astype(">f4"), x, x, 4), "`x` has dtype >f4"),
        (lambda x: add[(1,)](x, x, np.broadcast_to(x, 16), 4), "`out` is a read-only array"),
    ],
)
def test_a_bad_launch_names_its_line_and_its_cause(x, launch, message):
    with pytest.raises(triton.KernelError, match=message) as caught:
        launch(x)
    assert (caught.value.phase, caught.value.location.file) == ("launch", __file__)
    assert caught.value.location.line == launch.__code__.co_firstlineno


def test_a_grid_may_have_further_sides_of_one(x):
    out = np.zeros_like(x)
    add[(2, 1, 1, 1)](x, x, out, 16, BLOCK=8)
    np.testing.assert_array_equal(out, 2 * x)


def test_parameters_may_have_the_binders_own_names():
    @triton.jit
    def awkward(self, type, len, grid, warmup, num_warps: tl.constexpr):
        tl.store(self, type + len + grid + warmup + num_warps)

    out = np.zeros(1, np.int32)
    kernel = awkward[(1,)](self=out, type=1, len=np.int64(2), grid=3, warmup=4, num_warps=8)
    assert (out[0], kernel.metadata.num_warps) == (18, 8)


def test_equal_constants_of_different_types_are_different_variants():
    @triton.jit
    def constant(out, VALUE: tl.constexpr):
        tl.store(out, VALUE[0])

    values = [(1,), (True,), (1.0,), (0.0,), (-0.0,)]
    assert len({constant[(1,)](np.zeros(1), value) for value in values * 2}) == len(values)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "bool"])
def test_torch_tensors_and_dlpack(name):
    torch = pytest.importorskip("torch")
    out = torch.zeros(4, dtype=getattr(torch, name))

    class Packed:
        __dlpack__, __dlpack_device__ = out[2:].__dlpack__, out.__dlpack_device__

    put[(1,)](out[1:], 1.0)
    put[(1,)](Packed(), 1.0)
    assert out.float().tolist() == [0, 1, 1, 0]


def test_reinterpret(x):
    put[(1,)](triton.reinterpret(x, tl.int32), 0x40400000)
    assert x[0] == 3.0


@pytest.mark.parametrize("backend", ["interpreter", "simulator"])
def test_a_pointer_table_reaches_live_arrays_and_no_further(backend):
    @triton.jit
    def follow(table, out, index):
        tl.store(out, tl.load(tl.load(table).to(tl.pointer_type(tl.float32)) + index))

    held, out = [np.full(4, 7, np.float32)], np.zeros(1, np.float32)
    table = np.array([held[0].ctypes.data])
    # An earlier launch's window on memory may still await the collector.
    held.append(Memory([HostPointer("", 0, int(table[0]), int(table[0]) + 64)]).window)
    with triton.configure(backend=backend):
        follow[(1,)](table, out, 3)
        with pytest.raises(triton.KernelError, match="out of bounds"):
            follow[(1,)](table, out, 4)
    assert out[0] == 7


def test_every_recompile_says_why(monkeypatch):
    @triton.jit
    def scale(out, n, SHIFT: tl.constexpr = 0):
        tl.store(out, n * FACTOR + SHIFT)

    out = np.zeros(1, np.float32)
    assert scale[(1,)](out, 32).reason == "first use"
    assert scale[(1,)](out, 24).reason == "`n` is a multiple of 8, was a multiple of 16"
    assert scale[(1,)](out, 24, 5).reason == "`SHIFT` is 5, was 0"
    assert scale[(1,)](out, 24, 5, num_warps=1).reason == "num_warps is 1, was 4"
    monkeypatch.setitem(globals(), "FACTOR", tl.constexpr(3))
    assert "global" in scale[(1,)](out, 24, 5, num_warps=1).reason
    assert out[0] == 77


def test_do_not_specialize(x):
    kernel = fresh(put, do_not_specialize=["value"], do_not_specialize_on_alignment=[0])
    assert len({kernel[(1,)](x[start:], n) for start in (0, 1) for n in (1, 7, 16)}) == 1


@pytest.mark.parametrize("seed", range(5))
def test_variants_are_bounded_and_assume_nothing_false(seed):
    launches, existing = list(itertools.product((IS_ONE, 1, 4, 8, 16), repeat=4)), set()
    random.Random(seed).shuffle(launches)
    for facts in launches:
        chosen = variants.choose_facts(facts, existing)
        existing.add(chosen)
        for assumed, true in zip(chosen, facts, strict=True):
            assert assumed == true or (assumed != IS_ONE and (true or 1) % assumed == 0)
    assert len(existing) <= variants.OWN_VARIANTS + 3 * 4


def test_settings_nest_and_belong_to_one_thread(monkeypatch):
    monkeypatch.setenv("TINYTRITON_DISABLE", " Fold, cse ,")
    with triton.configure(backend="simulator"), triton.configure(arch="sm_80"):
        here = triton.settings.current()
        with ThreadPoolExecutor(1) as pool:
            there = pool.submit(triton.settings.current).result()
    assert (here.backend, here.arch, here.disable) == ("simulator", "sm_80", {"fold", "cse"})
    assert (there.backend, there.arch) == (None, None)
    monkeypatch.setenv("TINYTRITON_DISABLE", "vectorise")
    with pytest.raises(triton.SettingsError, match=r"TINYTRITON_DISABLE .* 'vectorize'"):
        triton.settings.current()


def test_observers_see_each_compile_and_launch(x):
    kernel, events = fresh(put), []
    with triton.observe(events.append):
        kernel[(1,)](x, 2)
        kernel[(3,)](x, 2)
    kernel[(1,)](x, 2)
    assert [type(event) for event in events] == [Compilation, Launch, Launch]
    assert (events[2].grid, events[2].location.file) == ((3, 1, 1), __file__)


def test_warmup_compiles_for_the_gpu_without_one_and_dumps(x, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_KERNEL_DUMP", "1")
    monkeypatch.setenv("TRITON_DUMP_DIR", str(tmp_path / "dump"))
    with triton.configure(backend="cuda"):
        kernel = fresh(add).warmup(x, tl.float32, x, 16, grid=(1,))
    assert (x[1], kernel.metadata.shared) == (1, 0)
    (dumped,) = tmp_path.glob("dump/*/add.ptx")
    assert ".entry add" in dumped.read_text() == kernel.asm["ptx"]
    kernel[(1, 1, 1)](x, x, x, 16)
    assert x[1] == 2


def test_a_compiler_bug_says_so_and_leaves_a_reproducer(x, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("tinytriton.pipeline.lower", lambda *_: 1 / 0)
    with triton.configure(backend="simulator"), pytest.raises(triton.CompilerBugError) as caught:
        fresh(put)[(1,)](x, 2)
    assert "a bug in TinyTriton" in str(caught.value)
    text = Path(re.search(r"report it with (.*\.py)", str(caught.value))[1]).read_text()
    assert "# def put(out, value):" in text
    with pytest.raises(ZeroDivisionError):
        exec(text, {})


def test_an_error_without_a_line_points_at_the_kernel(x, monkeypatch):
    def refuse(*_):
        raise triton.KernelError("launch", "resource", "too large")

    monkeypatch.setattr("tinytriton.pipeline.lower", refuse)
    with triton.configure(backend="cuda"), pytest.raises(triton.OutOfResources, match="def put"):
        fresh(put).warmup(x, 2)


def test_importing_is_light(tmp_path):
    code = "import sys, tinytriton as t; t.jit; print({'numpy', 'llvmlite'} & set(sys.modules))"
    assert python(tmp_path, "-c", code) == "set()\n"


def test_doctor_runs_a_kernel_on_each_backend(tmp_path):
    said = python(tmp_path, "-m", "tinytriton", "doctor")
    assert said.count("gives the right result") == len(triton.backends_available())


def test_the_inline_rule_is_the_rule():
    scope = {f"_{name}": value for name, value in rule.INLINE_NAMES.items()}
    for n in (edge + step for edge in (-(2**31), 0, 2**31, 2**63) for step in range(-17, 18)):
        texts = [rule.inline_classify("n"), *(rule.inline_has_divisor("n", d) for d in (16, 4))]
        found = [eval(text.replace("$", "_"), scope, {"n": n}) for text in texts]
        assert found == [rule.classify(n), n % 16 == 0, n % 8 == 4]
