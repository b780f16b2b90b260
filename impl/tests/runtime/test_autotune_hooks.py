"""A config's hook sets the blocks of descriptors, which the caller made with placeholders."""

import numpy as np
import pytest
from runtime_support import fresh

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.runtime.autotuner import Autotuner
from tinytriton.runtime.tensor_descriptor import TensorDescriptor

DATA = np.arange(16 * 8, dtype="f").reshape(16, 8)


@triton.jit
def add_rows(source, total, ROWS: tl.constexpr):
    tl.static_assert(ROWS != 16)
    tl.static_assert(source.block_shape[0] == ROWS)
    at = [tl.program_id(0) * ROWS, 0]
    total.store(at, total.load(at) + source.load(at).reshape(ROWS, 8))


@triton.jit
def add_rows_unchecked(source, total, ROWS: tl.constexpr):
    tl.static_assert(ROWS != 16)
    at = [tl.program_id(0) * ROWS, 0]
    total.store(at, total.load(at) + source.load(at).reshape(ROWS, 8))


def set_blocks(named):
    named["source"].block_shape = [named["ROWS"], 8]
    named["total"].block_shape[:] = [named["ROWS"], 8]


class Subclass(Autotuner):
    def _bench(self, *args, **kwargs):
        return super()._bench(*args, **kwargs)


def tuner(kernel, kind=Autotuner):
    configs = [triton.Config({"ROWS": rows}, pre_hook=set_blocks) for rows in (16, 2, 4, 8)]
    return kind(fresh(kernel), None, configs, [])


def grid(named):
    assert named["source"].block_shape[0] == named["ROWS"]
    return (len(DATA) // named["ROWS"],)


def launch(kernel, array):
    arrays = array(DATA), array(np.ones_like(DATA))
    kernel[grid](*(TensorDescriptor.from_tensor(each, [1, 1]) for each in arrays))
    assert arrays[1].tolist() == (DATA + 1).tolist()
    return kernel.best_config.kwargs["ROWS"]


# A placeholder is an error in one, and would only make a config lose in the other.
kernels = pytest.mark.parametrize("kernel", [add_rows, add_rows_unchecked], ids=["lose", "error"])


@kernels
@pytest.mark.parametrize("backend", ["interpreter", "simulator", "cpu"])
def test_on_the_host(kernel, backend):
    kernel = tuner(kernel)
    with triton.configure(backend=backend):
        assert launch(kernel, np.array) == launch(kernel, np.array)
    assert len(kernel.configs_timings) == (3 if backend == "cpu" else 0)


@kernels
@pytest.mark.parametrize("kind", [Autotuner, Subclass])
def test_the_fastest_is_chosen_and_stored(gpu, kernel, kind):
    gpu.cost = lambda variant: abs(variant.arguments["ROWS"].value - 4) + 1
    first = tuner(kernel, kind)
    assert [launch(first, gpu.tensor) for _ in range(3)] == [4] * 3
    gpu.launches.clear()
    assert (launch(tuner(kernel, kind), gpu.tensor), len(gpu.launches)) == (4, 1)


def test_a_subclass_that_times_nothing_learns_which_configs_fit():
    kernel = tuner(add_rows_unchecked)
    descriptors = [TensorDescriptor.from_tensor(DATA.copy(), [1, 1]) for _ in range(2)]
    times = [kernel._bench(*descriptors, config=each, grid=grid)[0] for each in kernel.configs]
    assert times == [float("inf"), 0, 0, 0]


def test_on_a_real_gpu():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    kernel = tuner(add_rows_unchecked)
    for _ in range(3):
        launch(kernel, lambda data: torch.tensor(data, device="cuda"))
    assert len(kernel.configs_timings) == 3
