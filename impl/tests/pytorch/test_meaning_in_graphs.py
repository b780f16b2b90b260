"""A launch in a graph means what it does outside one."""

import pytest

torch = pytest.importorskip("torch")

import pytorch_support  # noqa: E402
from pytorch_support import DEVICE, compiled, randn  # noqa: E402
from torch.library import triton_op, wrap_triton  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import tinytriton as triton  # noqa: E402
import tinytriton.language as tl  # noqa: E402


def test_each_launch_keeps_its_options():
    @triton.jit
    def square_less_one(x, out):
        tl.store(out, tl.load(x) * tl.load(x) - 1)

    def function(x):
        fused, apart = torch.empty_like(x), torch.empty_like(x)
        square_less_one[(1,)](x, fused)
        square_less_one[(1,)](x, apart, enable_fp_fusion=False)
        return torch.cat([fused, apart])

    x = torch.tensor([1 + 2**-13], device=DEVICE)
    with triton.configure(backend="simulator" if DEVICE == "cpu" else "cuda"):
        assert compiled(function)(x).tolist() == [2**-12 + 2**-26, 2**-12]


@triton.autotune([triton.Config({})], [])
@triton.jit
def times_factor_in_place(x):
    tl.store(x, pytorch_support.times_factor(tl.load(x)))


def test_a_helpers_global_may_change(monkeypatch):
    @compiled
    def function(x):
        times_factor_in_place[(1,)](x)
        return x

    assert function(torch.ones(1, device=DEVICE)).item() == 3
    monkeypatch.setattr(pytorch_support, "FACTOR", tl.constexpr(7))
    assert function(torch.ones(1, device=DEVICE)).item() == 7


@triton.jit
def bump_and_triple(a, b):
    tl.store(a, tl.load(a) + 1)
    tl.store(b, tl.load(b) * 3)


@pytest.mark.parametrize("dynamic", [False, True])
def test_two_written_arguments_may_be_one(dynamic):
    def function(x):
        y = x + 1
        bump_and_triple[(1,)](y[1:], y[1:3])
        return y

    x = randn(4)
    fast = torch.compile(function, backend=pytorch_support.backend, dynamic=dynamic)
    assert_close(fast(x), function(x))


@pytest.mark.parametrize("dynamic", [False, True])
def test_written_parts_of_one_tensor_stay_in_the_graph(dynamic):
    def function(x):
        bump_and_triple[(1,)](x[:, :4], x[:, 4:])
        return x + 1

    x = randn(3, 8)
    whole = torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=dynamic)
    assert_close(whole(x.clone()), function(x))


def test_an_operator_that_writes_one_tensor_twice_is_refused():
    @triton_op("tinytriton_tests::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        y = x + 1
        wrap_triton(bump_and_triple)[(1,)](y, y)
        return y

    with pytest.raises(Exception, match="writes `a` and `b`, which may share memory"):
        compiled(twice)(randn(2))
