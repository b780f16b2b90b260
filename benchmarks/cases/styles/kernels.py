"""Kernels spelt differently from the yardstick's, to show whether its gains carry over."""

import triton
import triton.language as tl


@triton.jit
def wrapped_matmul(a, b, c, M, N, K, stride_am, stride_ak, stride_bk, stride_bn, stride_cm, stride_cn,
                   BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, GROUP: tl.constexpr):
    """Rows and columns past the edge wrap round instead of being masked; only K has a mask."""
    per_group = GROUP * tl.cdiv(N, BN)
    group, place = tl.program_id(0) // per_group, tl.program_id(0) % per_group
    group_rows = min(tl.cdiv(M, BM) - group * GROUP, GROUP)
    rows = (group * GROUP + place % group_rows) * BM + tl.arange(0, BM)
    cols = (place // group_rows) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    left = a + ((rows % M)[:, None] * stride_am + depth[None, :] * stride_ak)
    right = b + (depth[:, None] * stride_bk + (cols % N)[None, :] * stride_bn)
    total = tl.zeros((BM, BN), dtype=tl.float32)
    for step in range(tl.cdiv(K, BK)):
        remaining = K - step * BK
        total += tl.dot(tl.load(left, mask=depth[None, :] < remaining, other=0.0),
                        tl.load(right, mask=depth[:, None] < remaining, other=0.0))
        left += BK * stride_ak
        right += BK * stride_bk
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(c + stride_cm * rows[:, None] + stride_cn * cols[None, :], total.to(tl.float16), mask=inside)


@triton.jit
def batched_matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """One product per batch entry, through block pointers on a three-dimensional grid."""
    top, side = tl.program_id(0) * BM, tl.program_id(1) * BN
    entry = tl.program_id(2).to(tl.int64)
    left = tl.make_block_ptr(a + entry * M * K, (M, K), (K, 1), (top, 0), (BM, BK), (1, 0))
    right = tl.make_block_ptr(b + entry * K * N, (K, N), (N, 1), (0, side), (BK, BN), (1, 0))
    total = tl.zeros((BM, BN), dtype=tl.float32)
    for _ in range(0, K, BK):
        x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
        y = tl.load(right, boundary_check=(0, 1), padding_option="zero")
        total = tl.dot(x, y, total)
        left = tl.advance(left, (0, BK))
        right = tl.advance(right, (BK, 0))
    result = tl.make_block_ptr(c + entry * M * N, (M, N), (N, 1), (top, side), (BM, BN), (1, 0))
    tl.store(result, total.to(c.dtype.element_ty), boundary_check=(0, 1))


@triton.jit
def split_k_matmul(a, b, c, M, N, K,
                   BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SPLIT: tl.constexpr):
    """c += a @ b. SPLIT programs take turns along K, recompute their addresses, and add atomically."""
    across = tl.cdiv(N, BN)
    rows = tl.program_id(0) // across * BM + tl.arange(0, BM)[:, None]
    cols = tl.program_id(0) % across * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), dtype=tl.float32)
    for first in range(tl.program_id(1) * BK, K, SPLIT * BK):
        depth = first + tl.arange(0, BK)
        x = tl.load(a + rows * K + depth[None, :], mask=(rows < M) & (depth[None, :] < K), other=0.0)
        y = tl.load(b + depth[:, None] * N + cols, mask=(depth[:, None] < K) & (cols < N), other=0.0)
        total = tl.dot(x, y, total)
    tl.atomic_add(c + rows * N + cols, total, mask=(rows < M) & (cols < N), sem="relaxed")


@triton.jit
def strided_attention(q, k, v, out, scale, heads, length, stride_batch, stride_head, stride_row,
                      D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    """Any length, any strides but the last; the keys are loaded already transposed."""
    start = tl.program_id(1) // heads * stride_batch + tl.program_id(1) % heads * stride_head
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.arange(0, BN)
    d = tl.arange(0, D)
    own = start + rows[:, None] * stride_row + d[None, :]
    queries = tl.load(q + own, mask=rows[:, None] < length, other=0.0)
    keys_at = k + start + cols[None, :] * stride_row + d[:, None]
    values_at = v + start + cols[:, None] * stride_row + d[None, :]
    largest = tl.zeros([BM], dtype=tl.float32) - float("inf")
    norm = tl.zeros([BM], dtype=tl.float32)
    result = tl.zeros([BM, D], dtype=tl.float32)
    for first in range(0, length, BN):
        present = first + cols < length
        keys = tl.load(keys_at + first * stride_row, mask=present[None, :], other=0.0)
        scores = tl.where(present[None, :], tl.dot(queries, keys) * scale, float("-inf"))
        larger = tl.maximum(largest, tl.max(scores, 1))
        weights = tl.exp(scores - larger[:, None])
        shrink = tl.exp(largest - larger)
        norm = norm * shrink + tl.sum(weights, 1)
        values = tl.load(values_at + first * stride_row, mask=present[:, None], other=0.0)
        result = result * shrink[:, None] + tl.dot(weights.to(values.dtype), values)
        largest = larger
    tl.store(out + own, result / norm[:, None], mask=rows[:, None] < length)


@triton.jit
def attention_backward(q, k, v, do, lse, delta, dq, dk, dv, length, scale,
                       D: tl.constexpr, OWN: tl.constexpr, STEP: tl.constexpr):
    """Each program owns OWN keys, then OWN queries, and walks over the other side in STEPs.

    `lse` is the forward pass's log-sum-exp in base 2, and `delta` the row sums of `out * do`.
    """
    head = tl.program_id(1).to(tl.int64) * length
    own = head + tl.program_id(0) * OWN + tl.arange(0, OWN)
    d = tl.arange(0, D)
    own_tile = own[:, None] * D + d[None, :]
    scale2 = scale * 1.4426950408889634

    keys, values = tl.load(k + own_tile), tl.load(v + own_tile)
    key_grad = tl.zeros((OWN, D), tl.float32)
    value_grad = tl.zeros((OWN, D), tl.float32)
    for first in range(0, length, STEP):
        other = head + first + tl.arange(0, STEP)
        queries = tl.load(q + other[:, None] * D + d[None, :])
        grads = tl.load(do + other[:, None] * D + d[None, :])
        p = tl.exp2(tl.dot(keys, tl.trans(queries)) * scale2 - tl.load(lse + other)[None, :])
        value_grad = tl.dot(p.to(grads.dtype), grads, value_grad)
        ds = p * (tl.dot(values, tl.trans(grads)) - tl.load(delta + other)[None, :])
        key_grad = tl.dot(ds.to(queries.dtype), queries, key_grad)
    tl.store(dk + own_tile, key_grad * scale)
    tl.store(dv + own_tile, value_grad)

    own_queries, own_grads = tl.load(q + own_tile), tl.load(do + own_tile)
    own_lse, own_delta = tl.load(lse + own)[:, None], tl.load(delta + own)[:, None]
    query_grad = tl.zeros((OWN, D), tl.float32)
    for first in range(0, length, STEP):
        tile = (head + first + tl.arange(0, STEP))[:, None] * D + d[None, :]
        step_keys, step_values = tl.load(k + tile), tl.load(v + tile)
        weights = tl.exp2(tl.dot(own_queries, tl.trans(step_keys)) * scale2 - own_lse)
        slopes = weights * (tl.dot(own_grads, tl.trans(step_values)) - own_delta)
        query_grad = tl.dot(slopes.to(step_keys.dtype), step_keys, query_grad)
    tl.store(dq + own_tile, query_grad * scale)
