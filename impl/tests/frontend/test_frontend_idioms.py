"""Ways of using Triton that its documentation lacks and public kernel libraries rely on."""

import math

import numpy as np
import pytest
from frontend_support import define, kernel_of

import tinytriton
import tinytriton.language as tl
from tinytriton.runtime.autotuner import Autotuner


@pytest.fixture(autouse=True)
def on_the_interpreter():
    with tinytriton.configure(backend="interpreter"):
        yield


def test_a_python_function_wrapped_in_constexpr_runs_at_compile_time():
    source = """
    @tl.constexpr
    def double(size):
        return 2 * size

    @triton.jit
    def kernel(x, GROW: tl.constexpr):
        tl.store(x, tl.sum(tl.arange(0, GROW(double(2)))) + (GROW == double))
    """
    names, x = define(source), np.zeros(1, np.int32)
    names["kernel"][(1,)](x, lambda size: 4 * size)
    assert x[0] == sum(range(16))
    names["kernel"][(1,)](x, names["double"])
    assert x[0] == sum(range(8)) + 1


def test_a_combine_function_may_make_a_tile_to_ask_for_its_dtype():
    source = """
    @triton.jit
    def combine(a, b):
        if (a + tl.zeros((1,), tl.int1)).dtype.is_floating():
            return a * b
        return a + b

    @triton.jit
    def kernel(x):
        tl.store(x, tl.reduce(tl.load(x + tl.arange(0, 2)), 0, combine))
    """
    x = np.array([3, 5], np.float32)
    define(source)["kernel"][(1,)](x)
    assert x[0] == 15


def test_a_jit_function_shows_its_globals():
    names = define("@triton.jit\ndef kernel():\n    pass\n")
    assert names["kernel"].__globals__ is names


def test_a_subclass_of_the_autotuner_can_prune_and_try_configs_itself():
    kernel = kernel_of(
        "tl.static_assert(STEP < 3)\ntl.atomic_add(x, STEP)", "x, STEP: tl.constexpr"
    )
    configs = [tinytriton.Config({"STEP": step}) for step in (1, 2, 3)]
    pruning = {"early_config_prune": lambda configs, named: configs[len(named["x"]) :]}
    tuner, x = Autotuner(kernel, None, configs, [], prune_configs_by=pruning), np.zeros(1, np.int32)
    tuner.nargs = {"x": x}
    times = [tuner._bench(x, config=each, grid=(1,))[0] for each in tuner.prune_configs({})]
    tuner.pre_hook(tuner.nargs, reset_only=True)
    assert (times, x[0]) == ([0.0, math.inf], 0)


def test_a_wrapper_of_a_host_tensor_is_bounded_by_its_storage():
    torch = pytest.importorskip("torch")
    base = torch.arange(4.0)

    class Last:
        dtype, untyped_storage = base.dtype, base.untyped_storage

        def data_ptr(self):
            return base[3:].data_ptr()

    kernel = kernel_of("tl.store(x, tl.load(x + n))")
    kernel[(1,)](Last(), -2)
    assert base.tolist() == [0, 1, 2, 1]
    with pytest.raises(tinytriton.KernelError, match="out of bounds"):
        kernel[(1,)](Last(), 1)


def test_a_view_with_a_zeroed_stride_reaches_its_whole_storage():
    torch = pytest.importorskip("torch")
    base = torch.arange(4.0)
    kernel = kernel_of("tl.store(x, tl.load(x + n))")
    kernel[(1,)](base.as_strided((4,), (0,)), 3)
    assert base[0] == 3
    with pytest.raises(tinytriton.KernelError, match="out of bounds"):
        kernel[(1,)](base[:2], 3)


@pytest.mark.parametrize(
    ("language", "expected"),
    [(None, [-3, 0]), ("3.6", [-3, 0]), ("3.8", [-4, 0]), ("3.9", [-4, 1])],
)
def test_a_named_release_decides_where_releases_disagree(language, expected):
    body = "tl.store(out, -7 // tl.cdiv(4, 2))\ntl.store(out + 1, tl.load(x) == 0.1)"
    kernel, x, out = kernel_of(body, "x, out"), np.full(1, 0.1, np.float16), np.zeros(2, np.int32)
    kernel[(1,)](x, out)
    with tinytriton.configure(language=language):
        kernel[(1,)](x, out)
    assert out.tolist() == expected


def test_a_named_release_is_the_only_one_tried(monkeypatch):
    monkeypatch.setenv("TINYTRITON_LANGUAGE", "3.6")
    with pytest.raises(tinytriton.KernelError, match="must be known at compile time"):
        kernel_of("tl.arange(0, tl.cdiv(7, 2))", "")[(1,)]()


def test_atomic_accesses_carry_their_order_into_the_ptx():
    kernel = kernel_of('tl.atomic_store(out, tl.atomic_load(x, scope="sys"))', "x, out")
    with tinytriton.configure(backend="cuda", arch="sm_80"):
        ptx = kernel.warmup(tl.int8, tl.float16).asm["ptx"]
    assert "ld.acquire.sys.global.b8" in ptx and "st.release.gpu.global.b16" in ptx
