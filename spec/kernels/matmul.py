"""The kernel that several cases of matmul.yaml share."""

import triton
import triton.language as tl


@triton.jit
def matmul(
    a, b, bias, out, m, n, k, a_strides, b_strides,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    i = tl.program_id(0) // tl.cdiv(n, BN) * BM + tl.arange(0, BM)[:, None]
    j = tl.program_id(0) % tl.cdiv(n, BN) * BN + tl.arange(0, BN)[None, :]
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
    result = tl.maximum(acc + tl.load(bias + j, mask=j < n), 0.0)
    tl.store(out + i * n + j, result, mask=(i < m) & (j < n))
