"""Kernels of the kinds that libraries ship, written the way that their authors write them."""

import functools

import torch
import triton
import triton.language as tl


@triton.jit
def grouped_matmul_kernel(a_table, b_table, c_table, sizes, groups, PROGRAMS: tl.constexpr,
                          BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """Each group has its own matrices, whose sizes are multiples of the tile's."""
    tile = tl.program_id(0)
    first = 0
    for group in range(groups):
        M = tl.load(sizes + 3 * group)
        N = tl.load(sizes + 3 * group + 1)
        K = tl.load(sizes + 3 * group + 2)
        across = tl.cdiv(N, BN)
        last = first + tl.cdiv(M, BM) * across
        while tile < last:
            a = tl.load(a_table + group).to(tl.pointer_type(tl.float16))
            b = tl.load(b_table + group).to(tl.pointer_type(tl.float16))
            c = tl.load(c_table + group).to(tl.pointer_type(tl.float16))
            m = (tile - first) // across * BM + tl.arange(0, BM)
            n = (tile - first) % across * BN + tl.arange(0, BN)
            k = tl.arange(0, BK)
            left = a + m[:, None] * K + k[None, :]
            right = b + k[:, None] * N + n[None, :]
            acc = tl.zeros((BM, BN), tl.float32)
            for _ in range(tl.cdiv(K, BK)):
                tl.multiple_of(left, [16, 16])
                tl.multiple_of(right, [16, 16])
                acc += tl.dot(tl.load(left), tl.load(right))
                left += BK
                right += BK * N
            tl.store(c + m[:, None] * N + n[None, :], acc.to(tl.float16))
            tile += PROGRAMS
        first = last


@functools.lru_cache(maxsize=16)
def table(values, dtype, device):
    return torch.tensor(values, dtype=dtype, device=device)


def grouped_matmul(a, b, c, heights, PROGRAMS, BM, BN, BK, num_warps, num_stages):
    """The next `heights[i]` rows of c are those of a, times b[i]."""
    heights = [int(height) for height in heights]
    matrices = a.split(heights), b.unbind(), c.split(heights)
    tables = [table(tuple(x.data_ptr() for x in each), torch.int64, a.device) for each in matrices]
    sizes = table(tuple((rows, b.shape[2], b.shape[1]) for rows in heights), torch.int32, a.device)
    grouped_matmul_kernel[(PROGRAMS,)](*tables, sizes, len(heights), PROGRAMS, BM, BN, BK,
                                       num_warps=num_warps, num_stages=num_stages)


@triton.jit
def linear_gelu(x, weight, bias, before, after, M, N, K,
                BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """The backward pass needs the result from before the activation too."""
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    n = tl.program_id(1) * BN + tl.arange(0, BN)
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        k = step * BK + tl.arange(0, BK)
        rows = tl.load(x + m[:, None] * K + k[None, :],
                       mask=(m[:, None] < M) & (k[None, :] < K), other=0.0)
        columns = tl.load(weight + n[None, :] * K + k[:, None],
                          mask=(n[None, :] < N) & (k[:, None] < K), other=0.0)
        acc += tl.dot(rows.to(tl.float16), columns.to(tl.float16))
    acc += tl.load(bias + n, mask=n < N, other=0.0)[None, :]
    tile = m[:, None] * N + n[None, :]
    inside = (m[:, None] < M) & (n[None, :] < N)
    tl.store(before + tile, acc, mask=inside)
    tl.store(after + tile, 0.5 * acc * (1 + tl.erf(acc * 0.7071067811865476)), mask=inside)


@triton.jit
def chunk_state(x, b, dt, decay, states, heads, CHUNK: tl.constexpr, P: tl.constexpr, N: tl.constexpr,
                BT: tl.constexpr):
    """What one chunk adds to a state-space layer's state. `decay` is a running sum of logarithms."""
    chunk = tl.program_id(0).to(tl.int64)
    head = tl.program_id(1)
    p = tl.arange(0, P)
    n = tl.arange(0, N)
    t = tl.arange(0, BT)
    own = chunk * heads + head
    x += (chunk * CHUNK + t[None, :]) * heads * P + head * P + p[:, None]
    b += (chunk * CHUNK + t[:, None]) * N + n[None, :]
    at_end = tl.load(decay + own * CHUNK + CHUNK - 1)
    acc = tl.zeros((P, N), tl.float32)
    for first in range(0, CHUNK, BT):
        steps = own * CHUNK + first + t
        scale = tl.exp(at_end - tl.load(decay + steps)) * tl.load(dt + steps)
        scaled = tl.load(b).to(tl.float32) * scale[:, None]
        acc += tl.dot(tl.load(x), scaled.to(x.dtype.element_ty))
        x += BT * heads * P
        b += BT * N
    tl.store(states + own * P * N + p[:, None] * N + n[None, :], acc)


@triton.jit
def chunk_scan(x, c, scores, dt, decay, states, out, heads,
               CHUNK: tl.constexpr, P: tl.constexpr, N: tl.constexpr, BM: tl.constexpr, BT: tl.constexpr):
    """A chunk's outputs, from the state before it and from its own earlier steps."""
    top = tl.program_id(0) * BM
    chunk = tl.program_id(1).to(tl.int64)
    head = tl.program_id(2)
    m = top + tl.arange(0, BM)
    p = tl.arange(0, P)
    n = tl.arange(0, N)
    own = chunk * heads + head
    so_far = tl.load(decay + own * CHUNK + m)
    readers = tl.load(c + (chunk * CHUNK + m[:, None]) * N + n[None, :])
    state = tl.load(states + own * P * N + p[None, :] * N + n[:, None])
    acc = tl.dot(readers, state.to(readers.dtype)) * tl.exp(so_far)[:, None]
    for first in range(0, top + BM, BT):
        t = first + tl.arange(0, BT)
        weights = tl.load(scores + (chunk * CHUNK + m[:, None]) * CHUNK + t[None, :])
        weights *= tl.exp(tl.minimum(so_far[:, None] - tl.load(decay + own * CHUNK + t)[None, :], 0.0))
        weights *= tl.load(dt + own * CHUNK + t)[None, :]
        weights = tl.where(m[:, None] >= t[None, :], weights, 0.0)
        values = tl.load(x + (chunk * CHUNK + t[:, None]) * heads * P + head * P + p[None, :])
        acc += tl.dot(weights.to(values.dtype), values)
    tl.store(out + (chunk * CHUNK + m[:, None]) * heads * P + head * P + p[None, :], acc)


@triton.jit
def latent_decode(q, cache, pages, lengths, out, most_pages, scale, HEADS: tl.constexpr,
                  LATENT: tl.constexpr, ROTARY: tl.constexpr, PAGE: tl.constexpr, BN: tl.constexpr):
    """One token's heads share a paged cache. A key is its latent and rotary parts; a value, the first."""
    sequence = tl.program_id(0)
    h = sequence * HEADS + tl.arange(0, HEADS)
    d = tl.arange(0, LATENT)
    r = LATENT + tl.arange(0, ROTARY)
    width = LATENT + ROTARY
    q_latent = tl.load(q + h[:, None] * width + d[None, :])
    q_rotary = tl.load(q + h[:, None] * width + r[None, :])
    length = tl.load(lengths + sequence)
    peak = tl.full((HEADS,), -float("inf"), tl.float32)
    total = tl.zeros((HEADS,), tl.float32)
    acc = tl.zeros((HEADS, LATENT), tl.float32)
    for first in range(0, length, BN):
        n = first + tl.arange(0, BN)
        inside = n < length
        page = tl.load(pages + sequence * most_pages + n // PAGE, mask=inside, other=0)
        slot = page.to(tl.int64) * PAGE + n % PAGE
        latent = tl.load(cache + slot[None, :] * width + d[:, None], mask=inside[None, :], other=0.0)
        rotary = tl.load(cache + slot[None, :] * width + r[:, None], mask=inside[None, :], other=0.0)
        scores = (tl.dot(q_latent, latent) + tl.dot(q_rotary, rotary)) * scale
        scores = tl.where(inside[None, :], scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        fade = tl.exp(peak - new_peak)
        weights = tl.exp(scores - new_peak[:, None])
        acc = acc * fade[:, None] + tl.dot(weights.to(latent.dtype), tl.trans(latent))
        total = total * fade + tl.sum(weights, 1)
        peak = new_peak
    tl.store(out + h[:, None] * LATENT + d[None, :], acc / total[:, None])


@triton.jit
def merge_moments(mean, spread, count, other_mean, other_spread, other_count):
    both = count + other_count
    share = tl.where(both == 0.0, 0.0, other_count / both)
    gap = other_mean - mean
    return mean + gap * share, spread + other_spread + gap * gap * count * share, both


@triton.jit
def welford_norm(x, out, rows, cols, eps, XBLOCK: tl.constexpr, RBLOCK: tl.constexpr):
    """Long rows, in the shape that a graph compiler emits: one pass for the moments, one to scale."""
    row = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[:, None]
    lane = tl.arange(0, RBLOCK)[None, :]
    mean = tl.zeros((XBLOCK, RBLOCK), tl.float32)
    spread = tl.zeros((XBLOCK, RBLOCK), tl.float32)
    count = tl.zeros((XBLOCK, RBLOCK), tl.float32)
    for first in range(0, cols, RBLOCK):
        inside = (row < rows) & (first + lane < cols)
        value = tl.load(x + row * cols + first + lane, inside, other=0.0,
                        eviction_policy="evict_last").to(tl.float32)
        gap = value - mean
        moved = mean + gap / (count + 1)
        spread = tl.where(inside, spread + gap * (value - moved), spread)
        mean = tl.where(inside, moved, mean)
        count = tl.where(inside, count + 1, count)
    row_mean, row_spread, _ = tl.reduce((mean, spread, count), 1, merge_moments)
    scale = tl.rsqrt(row_spread / cols + eps)[:, None]
    for first in range(0, cols, RBLOCK):
        inside = (row < rows) & (first + lane < cols)
        value = tl.load(x + row * cols + first + lane, inside, other=0.0,
                        eviction_policy="evict_first").to(tl.float32)
        tl.store(out + row * cols + first + lane, (value - row_mean[:, None]) * scale, inside)


@triton.jit
def rotary(x, cos, sin, out, n, LENGTH: tl.constexpr, HEADS: tl.constexpr, D: tl.constexpr,
           XBLOCK: tl.constexpr):
    """From [batch, length, heads, D] to [batch, heads, length, D], by one flat index."""
    i = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    inside = i < n
    d = i % D
    position = i // D % LENGTH
    head = i // (D * LENGTH) % HEADS
    batch = i // (D * LENGTH * HEADS)
    row = x + D * head + D * HEADS * position + D * HEADS * LENGTH * batch
    low = d < D // 2
    upper = tl.load(row + d + D // 2, inside & low, other=0.0, eviction_policy="evict_last")
    lower = tl.load(row + d - D // 2, inside & ~low, other=0.0, eviction_policy="evict_last")
    partner = tl.where(low, -upper.to(tl.float32), lower.to(tl.float32))
    angle = d + D * position
    turned = tl.load(row + d, inside).to(tl.float32) * tl.load(cos + angle, inside)
    tl.store(out + i, turned + partner * tl.load(sin + angle, inside), inside)


@triton.jit
def block_sparse_backward(q, k, v, do, lse, delta, counts, blocks, dk, dv, length, scale,
                          WINDOW: tl.constexpr, SPARSE: tl.constexpr, D: tl.constexpr,
                          BM: tl.constexpr, BN: tl.constexpr):
    """The keys' and values' gradients. A table lists the blocks of queries that see a block of keys."""
    head = tl.program_id(1).to(tl.int64) * length
    n = tl.program_id(0) * BN + tl.arange(0, BN)
    d = tl.arange(0, D)
    tile = (head + n[:, None]) * D + d[None, :]
    keys = tl.load(k + tile)
    values = tl.load(v + tile)
    key_gradient = tl.zeros((BN, D), tl.float32)
    value_gradient = tl.zeros((BN, D), tl.float32)
    own = tl.program_id(0) * BN // SPARSE
    for step in range(tl.load(counts + own) * (SPARSE // BM)):
        block = tl.load(blocks + own * (length // SPARSE) + step // (SPARSE // BM))
        m = block * SPARSE + step % (SPARSE // BM) * BM + tl.arange(0, BM)
        queries = tl.load(q + (head + m[None, :]) * D + d[:, None])
        behind = m[None, :] - n[:, None]
        scores = tl.where((behind >= 0) & (behind < WINDOW), tl.dot(keys, queries) * scale, -float("inf"))
        weights = tl.exp2((scores - tl.load(lse + head + m)[None, :]) * 1.4426950408889634)
        incoming = tl.load(do + (head + m[:, None]) * D + d[None, :])
        value_gradient += tl.dot(weights.to(incoming.dtype), incoming)
        change = weights * (tl.dot(values, tl.trans(incoming)) - tl.load(delta + head + m)[None, :])
        key_gradient += tl.dot(change.to(queries.dtype), tl.trans(queries))
    tl.store(dk + tile, key_gradient * scale)
    tl.store(dv + tile, value_gradient)
