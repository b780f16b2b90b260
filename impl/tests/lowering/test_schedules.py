"""What the schedule and the lowering choose. The spec checks that the results are right."""

import numpy as np
import pytest

import tinytriton as triton
import tinytriton.language as tl


def compiled(kernel, *arguments, arch="sm_90a", disable=(), **options):
    with triton.configure(backend="simulator", arch=arch, disable=disable):
        return kernel.warmup(*arguments, grid=(1,), **options)


def ops(variant, name):
    return [op for op in variant.thread_ir.body.walk() if op.name == name]


def aligned(dtype):
    memory = np.zeros(64, np.uint8)
    return memory[-memory.ctypes.data % 16 :][:32].view(dtype)


F16, F32 = aligned(np.float16), aligned(np.float32)


@triton.jit
def scale_in_place(x, n, STEP: tl.constexpr):
    for first in range(0, n, STEP):
        at = x + first + tl.arange(0, 1024)
        tl.store(at, tl.load(at) * 2)


@pytest.mark.parametrize(("step", "barriers"), [(1024, 0), (512, 1)])
def test_only_overlapping_iterations_are_kept_apart_by_a_barrier(step, barriers):
    assert len(ops(compiled(scale_in_place, F32, 4096, step), "barrier")) == barriers


@triton.jit
def softmax(x, out):
    row = tl.load(x + tl.arange(0, 4096))
    e = tl.exp(row - tl.max(row))
    tl.store(out + tl.arange(0, 4096), e / tl.sum(e))


def test_a_reduction_across_warps_costs_one_barrier():
    variant = compiled(softmax, F32, F32)
    assert len(ops(variant, "barrier")) == 2
    assert [op.attrs["vector"] for op in ops(variant, "load") + ops(variant, "store")] == [4, 4]


@triton.jit
def transpose_twice(x, first, second):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    tile = tl.load(x + rows * 64 + columns)
    tl.store(first + columns * 64 + rows, tile)
    tl.store(second + columns * 64 + rows, tile + 1)


def test_buffers_that_are_never_live_together_share_memory():
    variant = compiled(transpose_twice, F32, F32, F32)
    assert len(ops(variant, "shared_buffer")) == 2
    assert variant.metadata.shared == 64 * 64 * 4


@triton.jit
def matmul(a, b, out, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows, columns, inner = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, K)
    a += rows * depth + inner[None, :]
    b += inner[:, None] * N + columns
    total = tl.zeros((M, N), tl.float32)
    for _ in range(0, depth, K):
        total += tl.dot(tl.load(a), tl.load(b))
        a += K
        b += K * N
    tl.store(out + rows * N + columns, total)


def test_hopper_gets_a_producer_warp_and_keeps_a_wgmma_running():
    variant = compiled(matmul, F16, F16, F16, 512, 128, 256, 64, num_warps=8, num_stages=4)
    [roles] = ops(variant, "roles")
    assert roles.attrs["warps"] == (8, 1)
    assert roles.attrs["registers"] == (232, 40)
    assert [op.attrs["pending"] for op in ops(variant, "wgmma_wait")] == [1, 0]
    assert ops(variant, "tma_store")
    assert not ops(variant, "load") + ops(variant, "store")
    assert variant.thread_ir.attrs["persistent"]


def test_sm_80_gets_asynchronous_copies_and_ldmatrix():
    variant = compiled(matmul, F16, F16, F16, 512, 128, 128, 32, arch="sm_80", num_stages=4)
    assert {op.attrs["bytes"] for op in ops(variant, "copy_async")} == {16}
    assert [op.attrs["pending"] for op in ops(variant, "copy_wait")] == [2, 0]
    assert {op.attrs["trans"] for op in ops(variant, "load_matrix")} == {False, True}
    assert variant.metadata.shared == 4 * 2 * 128 * 32 * 2


@pytest.mark.parametrize(("arch", "stages"), [("sm_90a", 4), ("sm_80", 3)])
def test_stages_that_do_not_fit_are_dropped_with_a_remark(arch, stages):
    variant = compiled(
        matmul, F16, F16, F16, 512, 128, 256, 64, arch=arch, num_warps=8, num_stages=9
    )
    assert any(f"num_stages is lowered to {stages}" in each.message for each in variant.remarks)


def test_tiles_that_cannot_fit_are_refused_at_their_line():
    with pytest.raises(triton.KernelError, match="bytes of shared memory") as refusal:
        compiled(matmul, F16, F16, F16, 512, 256, 256, 512, num_warps=16)
    assert (refusal.value.phase, refusal.value.kind) == ("launch", "resource")
    assert refusal.value.location.function == "matmul"
