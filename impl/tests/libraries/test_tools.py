"""`triton.tools`, and what libraries ask about the assembler."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from tinytriton.backends.nvidia.compiler import get_ptxas, ptx_get_version
from tinytriton.tools import ragged_tma
from tinytriton.tools.ragged_tma import atomic_add_ragged, load_ragged, store_ragged

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def copy_slice(source, target, total, seen, start, size, COORDS: tl.constexpr, AXIS: tl.constexpr):
    block = load_ragged(source, start, size, COORDS, AXIS)
    tl.store(seen + tl.arange(0, 64), block.ravel())
    store_ragged(target, start, size, COORDS, block + 1, AXIS)
    atomic_add_ragged(total, start, size, COORDS, block + 1, ragged_dim=AXIS)


@pytest.mark.parametrize("backend", ["interpreter", "simulator"])
@pytest.mark.parametrize("batch", [(), (1,)])
def test_a_ragged_access_stays_inside_its_slice(backend, batch):
    data = np.arange(1, 641, dtype=np.float32).reshape(2, 20, 16)
    data, axis = data if batch else data[0], len(batch)
    for start, size in [(0, 0), (0, 20), (3, 5), (15, 5), (7, 1)]:
        target, total, seen = np.zeros_like(data), np.ones_like(data), np.ones((8, 8), np.float32)
        views = [
            ragged_tma.create_ragged_descriptor(each, [*batch, 8, 8], -2)
            for each in (data, target, total)
        ]
        with triton.configure(backend=backend):
            copy_slice[(1,)](*views, seen, start, size, (*batch, 2, 8), axis)
        inside = (*batch, slice(start + 2, start + min(size, 10)), slice(8, 16))
        expected = np.zeros_like(data)
        expected[inside] = data[inside] + 1
        assert (target == expected).all() and (total == expected + 1).all()
        count = len(data[inside])
        assert (seen[:count] == data[inside]).all() and not seen[count:].any()


def test_the_last_axis_cannot_be_ragged():
    with pytest.raises(triton.KernelError, match=r"axis 1 of an array of shape \[4, 16\]"):
        ragged_tma.create_ragged_descriptor(np.zeros((4, 16), np.float32), [4, 16], 1)


def test_fp4_agrees_with_ml_dtypes_and_packs_along_any_axis():
    torch = pytest.importorskip("torch")
    from tinytriton.tools.mxfp import MXFP4Tensor

    steps = np.arange(-64, 65, dtype=np.float32) / 8
    values = np.concatenate([steps, *(np.nextafter(steps, x) for x in (-9, 9)), [-0.0, np.inf]])
    values = values.astype(np.float32)
    ours, expected = MXFP4Tensor(torch.tensor(values)), values.astype(ml_dtypes.float4_e2m1fn)
    assert ours.data.tolist() == expected.view(np.uint8).tolist()
    assert ours.to(torch.float32).numpy().tobytes() == expected.astype(np.float32).tobytes()
    assert MXFP4Tensor(torch.tensor([0.5, -6, 1])).to_packed_tensor(0).tolist() == [0xF1, 0x02]
    for shape, axis in itertools.product([(3, 4), (4, 5)], [0, 1]):
        drawn = MXFP4Tensor(size=shape).random()
        packed = drawn.to_packed_tensor(axis)
        assert torch.equal(drawn.unpack_packed_tensor(packed, axis, shape), drawn.data)


def test_scales_round_down_to_powers_of_two():
    torch = pytest.importorskip("torch")
    from tinytriton.tools.mxfp import MXScaleTensor

    scales = MXScaleTensor(torch.tensor([1, 1.99, 0.3, 2.0**-140, 3e38, 0, -1, torch.inf]))
    assert scales.data.tolist() == [127, 127, 125, 0, 254, 255, 255, 255]
    expected = [1, 1, 0.25, 2.0**-127, 2.0**127, *[np.nan] * 3]
    np.testing.assert_array_equal(scales.to(torch.float32), expected)
    drawn = MXScaleTensor(size=1000).random(0.5, 4).to(torch.float32)
    assert set(drawn.tolist()) == {0.5, 1, 2, 4}


def test_a_release_of_cuda_gives_its_ptx():
    releases = {"12.0": 80, "12.5": 85, "12.6": 85, "12.8": 87, "13.0": 90, "13.2": 92}
    assert {release: ptx_get_version(release) for release in releases} == releases
    assert ptx_get_version(get_ptxas(100).version) >= 87
