"""A launch is ordered with the streams of its arrays. The mock driver tracks what follows what."""

from types import SimpleNamespace

import numpy as np
import pytest
from runtime_support import add, fresh, over, tuned

import tinytriton as triton


class Named:
    """Names its stream through version 3 of the CUDA Array Interface, as CuPy's arrays do."""

    def __init__(self, stream):
        self.data = np.ones(8, "f")
        self.__cuda_array_interface__ = self.data.__array_interface__ | {"stream": stream}


class Packed:
    """Has work pending on stream 40, which it reveals only through DLPack."""

    def __init__(self, gpu):
        self.gpu, self.data = gpu, np.ones(8, "f")
        gpu.enqueue(40, "fill")

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        assert stream != 0
        self.gpu.followed[stream or 1] |= self.gpu.followed[40]
        return self.data.__dlpack__()


class Unnamed(Packed):
    @property
    def __cuda_array_interface__(self):
        return self.data.__array_interface__ | {"version": 2}


class LikeJax(Unnamed):
    def block_until_ready(self):
        self.gpu.followed["host"] |= self.gpu.followed[40]
        return self


def busy(gpu, *streams):
    for stream in streams:
        gpu.enqueue(stream, stream)
    return set(streams)


def comes_after_the_launch(gpu, *streams):
    return all("launch" in gpu.enqueue(stream, "later") for stream in streams)


@pytest.mark.parametrize(
    ("streams", "chosen", "expected"),
    [
        ((5, 6, 8), None, 5),
        ((1, 2, 6), None, 1),
        ((5, 5, 5), 9, 9),
        ((5, 5, 6), 0, 0),
        ((5, 5, 5), SimpleNamespace(cuda_stream=9), 9),
        ((5, 5, 5), SimpleNamespace(ptr=9), 9),
        ((5, 5, 5), SimpleNamespace(__cuda_stream__=lambda: (0, 9)), 9),
    ],
)
def test_named_streams_are_ordered_both_ways(gpu, streams, chosen, expected):
    kernel, arrays = fresh(add), [*map(Named, streams)]
    for _ in range(3):
        gpu.followed.clear()
        pending = busy(gpu, *streams)
        kernel[(1,)](*arrays, 8, stream=chosen)
        assert (gpu.launches[-1].stream, gpu.launches[-1].follows) == (expected, pending)
        assert comes_after_the_launch(gpu, *streams)
    assert (arrays[2].data[0], "cuStreamSynchronize" in gpu.calls) == (2, False)


def test_one_stream_needs_no_event(gpu):
    x = gpu.tensor([1] * 8)
    fresh(add)[(1,)](Named(5), Named(5), Named(5), 8)
    fresh(add)[(1,)](x, x, Named(gpu.stream), 8)
    fresh(add)[(1,)](x, x, x, 8, stream=9)
    assert [each.stream for each in gpu.launches] == [5, gpu.stream, 9]
    assert "cuEventCreate" not in gpu.calls


@pytest.mark.parametrize("tensor_first", [True, False])
def test_tensors_beside_other_arrays_are_on_the_current_stream(gpu, tensor_first):
    arrays, pending = [gpu.tensor([1] * 8), Named(5)], busy(gpu, 5, gpu.stream)
    first, second = arrays if tensor_first else arrays[::-1]
    fresh(add)[(1,)](first, second, second, 8)
    assert gpu.launches[0].follows == pending
    assert comes_after_the_launch(gpu, *pending)


@pytest.mark.parametrize("backend", ["cuda", "interpreter", "simulator"])
@pytest.mark.parametrize("chosen", [None, 9])
@pytest.mark.parametrize("kind", [Packed, Unnamed, LikeJax])
def test_an_array_that_hides_its_stream_is_waited_for_and_outlived(gpu, kind, chosen, backend):
    x, out = kind(gpu), Named(5)
    with triton.configure(backend=backend):
        fresh(add)[(1,)](Named(5), x, out, 8, stream=chosen)
    assert out.data[0] == 2
    assert "fill" in (gpu.launches[0].follows if backend == "cuda" else gpu.copies[0])
    assert ("launch" if backend == "cuda" else "copy") in gpu.enqueue(40, "free")


@pytest.mark.parametrize("backend", ["cuda", "interpreter"])
def test_a_launch_that_copies_arrays_across_is_ordered_too(gpu, backend):
    pending, out = busy(gpu, 5, 6), np.zeros(8, "f")
    with triton.configure(backend=backend):
        fresh(add)[(1,)](Named(5), Named(6), out, 8)
    assert (gpu.copies[0] >= pending, out[0]) == (True, 2)


@pytest.mark.parametrize("chosen", [None, 9])
def test_tuning_saves_after_the_other_streams_and_orders_its_hooks(gpu, chosen):
    pending, total, hooks = busy(gpu, 5, 6), Named(6), []

    def hook(named):
        hooks.append(gpu.enqueue(gpu.stream, f"hook {len(hooks)}"))

    tuned((16, 32), pre_hook=hook)[over(8)](Named(5), total, 8, stream=chosen)
    assert (gpu.copies[0] >= pending, total.data[0]) == (True, 2)
    assert all("copy" in seen for seen in hooks)
    assert all(f"hook {n}" in trial.follows for n, trial in enumerate(gpu.launches[:-1]))
    assert comes_after_the_launch(gpu, *pending)


@pytest.mark.parametrize("captured", [{7}, {7, 5}, {5}])
def test_a_captured_launch_is_in_the_graph_and_joins_only_its_streams(gpu, captured):
    pending, gpu.captured = busy(gpu, 5, 6), captured
    fresh(add)[(1,)](Named(6), Named(5), LikeJax(gpu), 8)
    assert gpu.launches[0].stream in captured
    assert gpu.launches[0].follows >= pending | {"fill"}
    assert comes_after_the_launch(gpu, *captured)
    assert "GLOBAL" in gpu.capture_mode.name
