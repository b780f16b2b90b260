"""The runtime on a real GPU, beside PyTorch and CuPy."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from runtime_support import add, fresh, matmul, over, put, python, tuned

import tinytriton as triton
import tinytriton.language as tl

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
N = 100_000


@pytest.fixture
def x():
    return torch.arange(N, dtype=torch.float32, device="cuda")


def test_launches_go_to_the_current_stream(x):
    kernel, out, stream = fresh(add), torch.zeros_like(x), torch.cuda.Stream()
    kernel[over(N)](x, x, out, N)
    kernel[over(N)](x, x, out, N)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
        x.fill_(1)
        kernel[over(N)](x, x, out, N)
    torch.cuda.synchronize()
    assert bool((out == 2).all())
    assert len(kernel.shortcuts) == 1


def test_new_threads_and_autograd(x):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            out = torch.empty_like(x)
            add[over(N)](x.contiguous(), x.contiguous(), out, N)
            return out

        backward = forward

    out = torch.zeros_like(x)
    for _ in range(3):  # threads with no context, cold and then warm
        with ThreadPoolExecutor(1) as pool:
            pool.submit(add[over(N)], x, out, out, N).result()
    assert torch.equal(out, 3 * x)
    Double.apply(x.requires_grad_()).backward(out)
    assert torch.equal(x.grad, 2 * out)


def test_graph_capture_of_cold_and_untuned_kernels(x):
    kernel, tuner, graph = fresh(add), tuned(), torch.cuda.CUDAGraph()
    out, total = torch.zeros_like(x), torch.zeros_like(x)
    with torch.cuda.graph(graph):
        kernel[over(N)](x, x, out, N)
        kernel[over(N)](x, out, out, N)
        tuner[over(N)](out, total, N)
    for _ in range(2):
        graph.replay()
    assert torch.equal(total, 6 * x)
    assert not tuner.configs_timings


def test_tuning_an_accumulating_kernel_gives_one_call(x):
    blocks, total = (32, 64, 128, 256, 512, 1024), torch.ones_like(x)
    first, second = tuned(blocks), tuned(blocks)
    first[over(N)](x, total, N)
    second[over(N)](x, total, N)
    assert torch.equal(total, 2 * x + 1)
    assert (len(first.configs_timings), second.configs_timings) == (5, {})
    assert second.best_config == first.best_config


@pytest.mark.parametrize("k", [512, 100, 0])
def test_tensor_maps_follow_fresh_buffers(k):
    kept = []
    for _ in range(3):
        a = torch.randint(4, (1000, k), device="cuda").half()
        b = torch.randint(4, (k, 2304), device="cuda").half()
        c = torch.full((1000, 2304), -1.0, device="cuda")
        matmul[(8, 18)](a, b, c, 1000, 2304, k, 128, num_warps=8)
        assert torch.equal(c.double(), a.double() @ b.double())
        kept += [a, b, c]


def test_cupy_arrays_on_their_stream():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.asarray(np.arange(N, dtype="f"))
        add[over(N)](x, x, x, N)
        assert np.array_equal(x.get(), 2 * np.arange(N))


def test_warm_launches_see_changed_constants(x):
    @triton.jit
    def kernel(out, OBJECT: tl.constexpr, LONGEST: tl.constexpr):
        tl.store(out, SHIFT + OBJECT.n + (100 if LONGEST > 4 else 0))

    SHIFT, held = tl.constexpr(0), SimpleNamespace()
    for SHIFT.value, held.n, longest in [(1, 10, 3), (2, 10, 3), (2, 20, 3), (2, 20, 7)]:
        for _ in range(3):
            kernel[(1,)](x.zero_(), held, torch.tensor([1, longest], device="cuda").max())
            assert x[0].item() == SHIFT.value + held.n + 100 * (longest > 4)


def test_dlpack_and_bare_pointers(x):
    class Packed:
        __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

    class Bare:
        data_ptr, dtype = x.data_ptr, x.dtype

    out = torch.zeros_like(x)
    add[over(N)](Packed(), Bare(), out, N)
    assert torch.equal(out, 2 * x)


def test_arrays_cross_to_the_other_side(x):
    data = np.arange(300, dtype="f")
    with triton.configure(backend="cuda"):
        add[(1,)](data[1:65], data[101:165], data[101:165], 64)
    with triton.configure(backend="simulator"):
        add[(1,)](x[1:65], x[101:165], x[101:165], 64)
    assert data.tolist() == [2 * i - 100 if 101 <= i < 165 else i for i in range(300)]
    assert data.tolist() == x[:300].tolist()


@pytest.mark.parametrize("option", ["launch_pdl", "launch_cooperative_grid"])
def test_launch_attributes(x, option):
    for value in (5, 7):
        put[(1,)](x, value, **{option: True})
        assert x[0].item() == value


def test_device_print_reaches_stdout(capfd):
    @triton.jit
    def speak(x):
        tl.device_print("heard", tl.load(x))

    with triton.configure(backend="cuda"):
        speak[(1,)](np.array([42], np.int32))
    assert "42" in capfd.readouterr().out


def test_do_bench(x):
    for bench in (triton.testing.do_bench, triton.testing.do_bench_cudagraph):
        low, high = bench(lambda: put[(1,)](x, 2), rep=2, quantiles=(0.2, 0.8))
        assert 0 < low <= high


def test_adamw_and_inductor_under_run(tmp_path):
    pytest.importorskip("triton")
    script = """
        import torch, triton, triton.language as tl

        @triton.jit
        def double(x, n: tl.constexpr):
            tl.store(x + tl.arange(0, n), 2 * tl.load(x + tl.arange(0, n)))

        @torch.compile
        def f(x):
            y = x.sin() + 1
            double[(1,)](y, 64)
            return y.cos() + x

        x = torch.nn.Parameter(torch.ones(64, device="cuda"))
        x.sum().backward()
        torch.optim.AdamW([x], lr=0.5, weight_decay=0).step()
        x = x.detach()
        torch.testing.assert_close(x, torch.full_like(x, 0.5))
        events = []
        with triton.observe(events.append):
            torch.testing.assert_close(f(x), (2 * (x.sin() + 1)).cos() + x)
        launched = {event.kernel.name for event in events if isinstance(event, triton.Launch)}
        print(triton.__name__, *sorted({name.split("_")[0] for name in launched}))
    """
    arguments, files = ("-m", "tinytriton", "run", "main.py"), {"main.py": script}
    said = python(tmp_path, *arguments, files=files, TORCHINDUCTOR_COMPILE_THREADS="1")
    assert said.split()[-3:] == ["tinytriton", "double", "triton"]  # Inductor's are triton_*
