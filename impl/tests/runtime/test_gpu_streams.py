"""Launches beside busy streams, on a real GPU. `test_streams.py` has the rules on a mock one."""

import numpy as np
import pytest
from runtime_support import add, over, tuned

import tinytriton as triton

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
N, CYCLES = 256, 100_000_000  # about 50 ms


class Named:
    """Shows a tensor through the CUDA Array Interface alone."""

    def __init__(self, tensor, stream):
        named = {"version": 3, "stream": stream.cuda_stream}
        self.tensor, self.__cuda_array_interface__ = tensor, tensor.__cuda_array_interface__ | named


class Packed:
    """Shows it through DLPack alone."""

    def __init__(self, tensor, stream):
        self.tensor, self.stream, self.__dlpack_device__ = tensor, stream, tensor.__dlpack_device__

    def __dlpack__(self, **options):
        with torch.cuda.stream(self.stream):
            return self.tensor.__dlpack__(**options)


class Unnamed(Packed):
    """Has the interface too, but from before it could name a stream."""

    @property
    def __cuda_array_interface__(self):
        return self.tensor.__cuda_array_interface__ | {"version": 2, "stream": None}


class Cupy:
    """A real CuPy array, which names whichever stream is CuPy's current one."""

    def __init__(self, tensor, stream):
        cupy = pytest.importorskip("cupy")
        self.array = cupy.asarray(tensor)
        with as_cupy(stream):
            self.__cuda_array_interface__ = self.array.__cuda_array_interface__


def as_cupy(stream):
    return pytest.importorskip("cupy").cuda.ExternalStream(stream.cuda_stream)


@pytest.fixture
def tensors():
    """Three of zeros. Everything is loaded, since loading a kernel may wait for all streams."""
    x, out, seen = (torch.zeros(N, device="cuda") for _ in range(3))
    add[over(N)](x, x, out, N)
    seen.copy_(x.fill_(0))
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    return x, out, seen


def slowly_fill(tensor, stream):
    with torch.cuda.stream(stream):
        torch.cuda._sleep(CYCLES)
        tensor.fill_(1)


def values(tensor):
    torch.cuda.synchronize()
    return tensor.unique().tolist()


@pytest.mark.parametrize("how", ["plain", "stream", "interpreter", "host"])
@pytest.mark.parametrize("kind", [Named, Packed, Unnamed, Cupy])
def test_the_kernel_follows_the_producer_and_precedes_the_consumer(tensors, kind, how):
    (x, out, seen), (producer, consumer, third) = tensors, (torch.cuda.Stream() for _ in range(3))
    arrays = kind(x, producer), kind(x, producer), kind(out, consumer)
    if how == "host":
        arrays = np.ones(N, "f"), *arrays[1:]
    slowly_fill(x, producer)
    with triton.configure(backend="interpreter" if how == "interpreter" else "cuda"):
        add[over(N)](*arrays, N, stream=third if how == "stream" else None)
    with torch.cuda.stream(consumer):
        seen.copy_(out)
    assert values(seen) == [2]


@pytest.mark.parametrize("kind", [Named, Packed])
def test_an_input_is_not_overwritten_while_the_kernel_waits(tensors, kind):
    (x, out, slow), owner = tensors, torch.cuda.Stream()
    slowly_fill(slow, torch.cuda.current_stream())
    add[over(N)](slow, kind(x, owner), out, N)
    with torch.cuda.stream(owner):
        x.fill_(5)
    assert values(out) == [1]


def test_an_array_of_cupy_beside_tensors(tensors):
    (x, out, seen), theirs = tensors, torch.cuda.Stream()
    array = pytest.importorskip("cupy").asarray(out)
    slowly_fill(x, torch.cuda.current_stream())
    with as_cupy(theirs):
        add[over(N)](x, x, array, N)
    with torch.cuda.stream(theirs):
        seen.copy_(out)
    assert values(seen) == [2]


def test_tuning_saves_what_another_stream_is_still_writing(tensors):
    (x, total, _), (first, second) = tensors, (torch.cuda.Stream() for _ in range(2))
    kernel = tuned((32, 64))
    kernel.warmup(x, total, N)
    x.fill_(1)
    torch.cuda.synchronize()
    for _ in range(10):
        slowly_fill(total, second)
    kernel[over(N)](Named(x, first), Named(total, second), N)
    assert (values(total), len(kernel.configs_timings)) == ([2], 2)


@pytest.mark.parametrize("kind", [Named, Cupy])
def test_capture_with_an_array_whose_stream_is_outside_the_graph(tensors, kind):
    (x, out, _), outside, graph = tensors, torch.cuda.Stream(), torch.cuda.CUDAGraph()
    foreign = kind(x, outside)
    with torch.cuda.stream(torch.cuda.Stream()):
        slowly_fill(x, outside)
        graph.capture_begin()
        add[over(N)](foreign, out, out, N)
        graph.capture_end()
    graph.replay()
    graph.replay()
    assert values(out) == [2]


def test_capture_joins_a_stream_that_is_in_the_graph(tensors):
    (x, out, seen), fork, graph = tensors, torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fork.wait_stream(torch.cuda.current_stream())
        slowly_fill(x, fork)
        add[over(N)](out, Named(x, fork), out, N)
        with torch.cuda.stream(fork):
            seen.copy_(out)
        torch.cuda.current_stream().wait_stream(fork)
    graph.replay()
    assert values(seen) == [1]


@pytest.mark.parametrize("how", ["plain", "stream", "interpreter", "graph"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_pending_array_of_jax(tensors, dtype, how, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")

    def slow(start):
        ones = jax.lax.fori_loop(0, 200, lambda _, x: x / 2 + 0.5, jax.numpy.full(1 << 26, start))
        return (ones[:N] + start).astype(dtype)

    (zeros, out, _), graph, slow = tensors, torch.cuda.CUDAGraph(), jax.jit(slow)
    add[over(N)](slow(1.0).block_until_ready(), zeros, out, N)
    torch.cuda.synchronize()
    pending, stream = slow(3.0), torch.cuda.Stream() if how == "stream" else None
    if how == "graph":
        with torch.cuda.graph(graph):
            add[over(N)](pending, zeros, out, N)
        graph.replay()
    else:
        with triton.configure(backend="interpreter" if how == "interpreter" else "cuda"):
            add[over(N)](pending, zeros, out, N, stream=stream)
    assert values(out) == [4]
