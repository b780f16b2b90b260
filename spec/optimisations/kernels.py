"""Kernels that several cases share. Operands are small integers, so every sum is exact."""

import triton
import triton.language as tl


@triton.jit
def matmul(
    a, b, out, m, n, k, a_strides, b_strides, out_strides,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    i = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    j = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    inner = tl.arange(0, BK)
    left = a + i * a_strides[0] + inner[None, :] * a_strides[1]
    right = b + inner[:, None] * b_strides[0] + j * b_strides[1]
    acc = tl.zeros((BM, BN), tl.int32 if a.dtype.element_ty.is_int() else tl.float32)
    for start in range(0, k, BK):
        x = tl.load(left, mask=(i < m) & (inner[None, :] < k - start), other=0.0)
        y = tl.load(right, mask=(inner[:, None] < k - start) & (j < n), other=0.0)
        acc = tl.dot(x, y, acc, out_dtype=acc.dtype)
        left += BK * a_strides[1]
        right += BK * b_strides[0]
    tl.store(out + i * out_strides[0] + j * out_strides[1], acc, mask=(i < m) & (j < n))


@triton.jit
def multiply_rows(rows, inside, other, b, out, k):
    """Multiplies the 64 rows that start at the pointers `rows` by b, which is k by 64."""
    r, inner = tl.arange(0, 64), tl.arange(0, 32)
    acc = tl.zeros((64, 64), tl.float32)
    for start in range(0, k, 32):
        x = tl.load(rows[:, None] + start + inner[None, :], mask=inside[:, None], other=other)
        acc = tl.dot(x, tl.load(b + (start + inner[:, None]) * 64 + r[None, :]), acc)
    tl.store(out + (tl.program_id(0) * 64 + r[:, None]) * 64 + r[None, :], acc)


@triton.jit
def shifted_rows(a, b, out, m, k, stride, shift, OTHER: tl.constexpr = 0.0):
    i = tl.program_id(0) * 64 + tl.arange(0, 64) + shift
    multiply_rows(a + i * stride, (i >= 0) & (i < m), OTHER, b, out, k)


@triton.jit
def wrapped_rows(a, b, out, m, k):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    multiply_rows(a + i % m * k, i >= 0, 0.0, b, out, k)


@triton.jit
def sliding_rows(a, b, out, k, stride, first, step):
    i = tl.arange(0, 64)
    multiply_rows(a + i * stride + (first + tl.program_id(0) * step), i < 64, 0.0, b, out, k)


@triton.jit
def listed_rows(a, b, out, k, numbers, GATHER: tl.constexpr):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    if GATHER:
        multiply_rows(a + tl.load(numbers + i) * k, i >= 0, 0.0, b, out, k)
    else:
        multiply_rows(a + i * k, i < tl.load(numbers), 0.0, b, out, k)


@triton.jit
def nested_rows(a, b, out, k, stride, strides, LEVELS: tl.constexpr):
    """Each bit of the program id moves by a stride of its own."""
    for level in tl.static_range(LEVELS):
        a += tl.program_id(0) // 2**level % 2 * strides[level]
    i = tl.arange(0, 64)
    multiply_rows(a + i * stride, i < 64, 0.0, b, out, k)
