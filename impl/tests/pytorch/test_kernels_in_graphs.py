"""Our kernels under PyTorch's tracers."""

import dataclasses
from contextvars import ContextVar

import pytest

torch = pytest.importorskip("torch")

import pytorch_support  # noqa: E402
from pytorch_support import DEVICE, accumulate, compiled, over, randn, scale  # noqa: E402
from tinytriton.tools.tensor_descriptor import TensorDescriptor  # noqa: E402
from torch.library import triton_op, wrap_triton  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import tinytriton as triton  # noqa: E402
import tinytriton.language as tl  # noqa: E402
from tinytriton.language.extra.libdevice import tanh  # noqa: E402

FACTOR = tl.constexpr(5)  # `pytorch_support` has another


def traced(function, **options):
    return torch.compile(function, backend="aot_eager", fullgraph=True, **options)


compilers = pytest.mark.parametrize("compile", [traced, compiled])


@triton_op("tinytriton_tests::triple", mutates_args=())
def triple(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    wrap_triton(scale)[over(x.numel())](x.contiguous(), out, x.numel(), 3.0, BLOCK=16)
    return out


triple.register_autograd(lambda _, gradient: triple(gradient.contiguous()))


def double(x):
    out = torch.empty_like(x)
    scale[(triton.cdiv(x.numel(), 32),)](x, out, x.numel(), num_warps=2)
    return out


@pytest.mark.parametrize("compile", [lambda function: function, traced, compiled])
def test_an_operator_forward_and_backward(compile, launched):
    x = randn(50, requires_grad=True)
    y = compile(lambda x: triple(x.sin()))(x)
    y.sum().backward()
    assert_close(y, 3 * x.sin())
    assert_close(x.grad, 3 * x.cos())
    assert sum(name.startswith("scale") for name in launched) == 2


@compilers
def test_launches_in_an_autograd_function_with_dynamic_shapes(compile):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda _, x: double(x))
        backward = staticmethod(lambda _, gradient: double(gradient.contiguous()))

    function = compile(lambda x: Double.apply(x) ** 2, dynamic=True)
    for n in (40, 77):
        x = randn(n, requires_grad=True)
        function(x).sum().backward()
        assert_close(x.grad, 8 * x)


@compilers
def test_a_tuned_kernel_updates_its_argument_once(compile):
    def function(x, total):
        before = total.clone()
        accumulate[over(100)](x, total, 100)
        return before

    x, total = randn(100), torch.ones(100, device=DEVICE)
    assert_close(compile(function)(x, total), torch.ones_like(x))
    assert_close(total, 1 + x)


def test_only_written_arguments_count_as_mutated():

    graphs = []
    backend = torch._dynamo.backends.common.aot_autograd(
        fw_compiler=lambda graph, _: graphs.append(graph) or graph
    )
    torch.compile(double, backend=backend, fullgraph=True)(randn(8))
    (node,) = (node for node in graphs[0].graph.nodes if "tensors_to_clone" in node.kwargs)
    assert node.kwargs["tensors_to_clone"] == ["out"]


def test_all_that_a_kernel_names_reaches_inductor():
    offset = tl.constexpr(0.5)

    @triton.constexpr_function
    def half(n):
        return n // 2

    @triton.heuristics({"BLOCK": lambda named: triton.next_power_of_2(named["n"])})
    @triton.jit
    def kernel(x, out, unused, n: tl.int64, stride, step, KIND: tl.constexpr, BLOCK: tl.constexpr):
        i = tl.arange(0, BLOCK)
        value = tl.load(x + i * stride.to(tl.int64), mask=i < n)
        for _ in range(n // 10):
            value += step
        value = pytorch_support.times_factor(tanh(value)) * FACTOR + offset + half(BLOCK)
        tl.store(out + i, value.to(KIND) + (n << 32 > 0), mask=i < n)

    def function(x):
        out = torch.empty_like(x)
        kernel[(1,)](x, out, None, x.numel(), 1, 0.25, tl.float32)
        return out

    x = randn(20)
    assert_close(compiled(function)(x), (x + 0.5).tanh() * 15 + 17.5)


@compilers
def test_a_descriptor_from_the_host(compile):
    @triton.jit
    def kernel(source, target):
        target.store([0, 0], source.load([0, 0]) + 1)

    def function(x):
        out = torch.empty_like(x)
        source = TensorDescriptor.from_tensor(x, [8, 16])
        kernel[(1,)](source, TensorDescriptor.from_tensor(out, [8, 16]))
        return out

    x = randn(8, 16)
    assert_close(compile(function)(x), x + 1)


@pytest.mark.parametrize("backend", ["aot_eager", pytorch_support.backend])
def test_a_descriptor_keeps_its_padding(backend):
    @triton.jit
    def kernel(source, target):
        target.store([0, 0], source.load([4, 0]))

    def function(x):
        out = torch.empty_like(x)
        source = TensorDescriptor.from_tensor(x + 1, [8, 16], padding="nan")
        kernel[(1,)](source, TensorDescriptor.from_tensor(out, [8, 16]))
        return out

    x = randn(8, 16)
    expected = torch.cat([x[4:] + 1, torch.full_like(x[4:], torch.nan)])
    assert_close(torch.compile(function, backend=backend)(x), expected, equal_nan=True)


@dataclasses.dataclass(frozen=True)
class Settings:
    shift: int = 4


SETTINGS = tl.constexpr(Settings())


@pytest.mark.parametrize("what", ["global", "function", "tuple"])
def test_what_a_graph_cannot_hold_is_a_graph_break(what):
    @triton.jit
    def with_global(x):
        tl.store(x, tl.load(x) * (SETTINGS.shift - 1))

    @triton.jit
    def with_function(x, f: tl.constexpr):
        tl.store(x, f(tl.load(x)))

    @triton.jit
    def with_tuple(x, pair):
        tl.store(x, tl.load(x) * (pair[0] + pair[1]))

    def function(x):
        if what == "global":
            with_global[(1,)](x)
        elif what == "function":
            with_function[(1,)](x, pytorch_support.times_factor)
        else:
            with_tuple[(1,)](x, (1, 2))
        return x

    x = torch.ones(1, device=DEVICE)
    with pytest.raises(torch._dynamo.exc.Unsupported):
        compiled(function)(x)
    assert torch.compile(function, backend=pytorch_support.backend)(x).item() == 3


def test_a_mistake_in_a_kernel_is_shown_at_its_own_line():
    @triton.jit
    def kernel(x):
        tl.store(x, tl.arange(0, 3))

    with pytest.raises(Exception, match=r"test_kernels_in_graphs.py:\d+(?s:.*)power of two"):
        compiled(lambda x: kernel[(1,)](x))(randn(4))


@pytest.mark.parametrize("strict", [True, False])
def test_export(strict, launched):
    class Model(torch.nn.Module):
        def forward(self, x):
            total = triple(double(x))
            accumulate[over(x.numel())](x, total, x.numel())
            return total

    sizes = [{0: torch.export.Dim.DYNAMIC}]
    program = torch.export.export(Model(), (randn(40),), dynamic_shapes=sizes, strict=strict)
    assert not launched
    x = randn(70)
    assert_close(program.module()(x), 7 * x)
    assert_close(program.run_decompositions().module()(x), 7 * x)


def test_the_search_for_a_tables_arrays_passes_over_fake_tensors():
    from tinytriton.runtime import arrays

    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(4)
    real = torch.ones(4)
    assert real.data_ptr() in {array.address for array in arrays.live_host_arrays()}
    assert type(fake) not in arrays.torch_classes  # or a warm launch would take it for real


def test_meta_and_fake_tensors_run_nothing(launched):
    def function(x):
        accumulate[over(8)](x, x.clone(), 8)
        return triple(double(x))

    assert function(torch.empty(8, device="meta")).is_meta
    with torch._subclasses.FakeTensorMode():
        assert function(torch.empty(8, device=DEVICE)).shape == (8,)
    assert not launched
    with pytest.raises(triton.KernelError, match="`out` is on the device `meta`"):
        scale[(1,)](randn(8), torch.empty(8, device="meta"), 8)


def test_inductors_helpers_in_a_kernel():
    from torch._inductor.runtime import triton_helpers
    from torch._inductor.runtime.triton_helpers import libdevice, math, maximum

    @triton.jit
    def kernel(x, out):
        value = tl.load(x + tl.arange(0, triton_helpers.constexpr_next_power_of_2(3)))
        tl.store(out, libdevice.sqrt(maximum(triton_helpers.max2(math.abs(value), 0), 4.0)))

    def function(x):
        out = x.new_empty(())
        kernel[(1,)](x, out)
        return out

    x = torch.tensor([1.0, -9.0, 2.0, 3.0], device=DEVICE)
    assert function(x).item() == compiled(function)(x).item() == 3


def test_a_descriptor_as_triton_3_6_makes_it_in_a_graph():
    @triton.jit
    def kernel(source, out):
        tl.store(out + tl.arange(0, 16), source.load([0]))

    x, out = randn(12), randn(16)
    fields = {"base": x, "shape": [12], "strides": [1], "block_shape": [16], "padding": "zero"}
    kernel[(1,)](type("TensorDescriptor", (), fields)(), out)
    assert_close(out, torch.nn.functional.pad(x, (0, 4)))


@triton.constexpr_function
def doubled(n):
    return 2 * n


HOST_HELPERS = {
    "cdiv": lambda n: triton.cdiv(n, 4) + triton.cdiv(n, FACTOR),
    "next_power_of_2": lambda n: triton.next_power_of_2(n),
    "of what is not positive": lambda n: triton.next_power_of_2(n - 8),
    "of what is huge": lambda n: triton.next_power_of_2(n * 2**40 + 1),
    "of a constant": lambda n: n + triton.next_power_of_2(FACTOR) + triton.next_power_of_2(33),
    "constexpr_function": lambda n: doubled(n=n),
    "Config": lambda n: n + triton.Config({"BLOCK": 4}, num_warps=2).all_kwargs()["BLOCK"],
    "set_allocator": lambda n: triton.set_allocator(print) or n,
}


@pytest.mark.parametrize("name", HOST_HELPERS)
def test_host_helpers_keep_sizes_symbolic(name, monkeypatch):
    monkeypatch.setattr("tinytriton.compat.allocation._allocator", ContextVar("allocator"))
    graphs = []

    def function(x):
        return x + HOST_HELPERS[name](x.shape[0])

    def backend(graph, _):
        graphs.append(graph)
        return graph

    fast = torch.compile(function, backend=backend, fullgraph=True, dynamic=True)
    for n in (5, 8, 9, 16, 17, 1000):
        x = torch.zeros(n, dtype=torch.int64)
        assert_close(fast(x), function(x))
    assert len(graphs) == 1


def test_an_export_keeps_the_next_power_of_two_symbolic():
    class Model(torch.nn.Module):
        def forward(self, x):
            return x + triton.next_power_of_2(x.shape[0])

    sizes = ({0: torch.export.Dim.DYNAMIC},)
    exported = torch.export.export(Model(), (torch.zeros(5),), dynamic_shapes=sizes, strict=False)
    assert [exported.module()(torch.zeros(n))[0] for n in (5, 8, 9)] == [8, 8, 16]


@compilers
def test_a_block_and_its_warps_are_computed_from_a_symbolic_size(compile):
    def function(x):
        out, block = torch.empty_like(x), triton.next_power_of_2(x.shape[0])
        scale[(1,)](x, out, x.shape[0], BLOCK=block, num_warps=min(max(block // 32, 1), 8))
        return out

    fast = compile(function, dynamic=True)
    for n in (20, 31, 100):
        assert_close(fast(x := randn(n)), x * 2)
