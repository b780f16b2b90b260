"""The language's library: its names, and what the spec's cases do not reach."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from frontend_support import define, kernel_of

import tinytriton
import tinytriton.language as tl
from tinytriton.language.extra import libdevice
from tinytriton.numerics.libdevice import ROUTINES


@pytest.fixture(autouse=True)
def on_the_interpreter():
    with tinytriton.configure(backend="interpreter"):
        yield


def test_every_public_name_of_triton_exists_with_its_parameters():
    text = Path(__file__).with_name("language_names.txt").read_text().partition("\n")[2]
    for name, parameters in re.findall(r"(\w+)(\(.*?\))?", text):
        found = getattr(tl, name)
        if parameters:
            ours = [each for each in inspect.signature(found).parameters if each[0] != "_"]
            assert f"{name}({','.join(ours)})" == name + parameters


def test_every_libdevice_routine_has_a_definition_on_the_cpu():
    symbols = {symbol for forms in libdevice.OVERLOADS.values() for symbol, _ in forms.values()}
    assert symbols - ROUTINES.keys() == set()
    assert tl.extra.cuda.libdevice.tanh is libdevice.tanh


@pytest.mark.parametrize(
    "key", ["1", "-1, 4:8", ":, 8:", "..., 5", "2:, None, ::2", "::-1", ":, 3:7", "n, :2", ":, -n"]
)
def test_a_subscript_takes_what_numpy_does(key):
    x, n = np.arange(64, dtype=np.int32).reshape(4, 16), 2
    expected = eval(f"x[{key}]", {"x": x, "n": n})
    body = f"""
    part = tl.reshape(tl.load(x + tl.arange(0, 64)), 4, 16)[{key}]
    tl.static_assert(part.shape == {expected.shape})
    tl.store(out + tl.arange(0, part.numel), tl.ravel(part))
    """
    out = np.zeros(expected.size, np.int32)
    kernel_of(body, "x, out, n")[(1,)](x, out, n)
    assert out.tolist() == expected.ravel().tolist()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_sorting_keeps_every_nan_and_puts_it_last(dtype):
    x = np.array([1, -np.nan, -np.inf, 0, np.nan, np.inf, -2, 0.5], dtype)
    expected = np.sort(x)
    kernel_of("p = x + tl.arange(0, 8)\ntl.store(p, tl.sort(tl.load(p)))", "x")[(1,)](x)
    np.testing.assert_array_equal(x, expected)


def test_a_histogram_ignores_values_without_a_bin():
    x, out = np.random.default_rng(0).integers(-9, 300, 1024, np.int32), np.zeros(256, np.int32)
    body = "tl.store(out + tl.arange(0, 256), tl.histogram(tl.load(x + tl.arange(0, 1024)), 256))"
    kernel_of(body, "x, out")[(1,)](x, out)
    assert out.tolist() == [np.sum(x == each) for each in range(256)]


def test_a_mapped_loop_does_not_run_for_elements_that_a_branch_keeps_out():
    source = """
    @triton.jit
    def halvings(n):
        count = 0
        if n > 0:
            while n != 1:
                n, count = n // 2, count + 1
        return count

    @triton.jit
    def kernel(x):
        p = x + tl.arange(0, 4)
        tl.store(p, tl.map_elementwise(halvings, tl.load(p)))
    """
    x = np.array([0, 1, 9, -4], np.int32)
    define(source)["kernel"][(1,)](x)
    assert x.tolist() == [0, 0, 3, 0]


def test_an_aggregate_has_jit_methods_and_passes_through_a_loop():
    source = """
    @tl.core._aggregate
    class Counter:
        total: tl.tensor
        step: tl.constexpr

        @triton.constexpr_function
        def __init__(self, total, step):
            self.total, self.step = total, tl.constexpr(step)

        @triton.jit
        def advanced(self):
            return Counter(self.total + tl.sum(tl.arange(0, self.step)), self.step)

    @triton.jit
    def kernel(x, n):
        counter = Counter(tl.load(x), 4)
        for _ in range(n):
            counter = counter.advanced()
        tl.store(x, counter.total)
    """
    x = np.array([100], np.int32)
    define(source)["kernel"][(1,)](x, 3)
    assert x[0] == 118


def test_a_library_can_define_its_own_external_function():
    source = """
    @tl.core.extern
    def cube_root(x, _semantic=None):
        forms = {(tl.core.dtype("fp32"),): ("__nv_cbrtf", tl.core.dtype("fp32"))}
        return tl.core.extern_elementwise("", "", [x], forms, is_pure=True, _semantic=_semantic)

    @triton.jit
    def kernel(x):
        tl.store(x, cube_root(tl.load(x)))
    """
    x = np.array([27], np.float32)
    define(source)["kernel"][(1,)](x)
    assert x[0] == 3
