title: Attention with a running softmax
covers: [kernel.attention, dot.acc, reduce.axis]
kernel: |
  @triton.jit
  def attention(q, k, v, out, n, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr):
      i = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
      d = tl.program_id(1) * n * D + tl.arange(0, D)[None, :]
      queries = tl.load(q + i * D + d, mask=i < n, other=0.0)
      peak = tl.full([BM], -float("inf"), tl.float32)
      total = tl.zeros([BM], tl.float32)
      acc = tl.zeros([BM, D], tl.float32)
      stop = tl.minimum((tl.program_id(0) + 1) * BM, n) if CAUSAL else n
      for start in range(0, stop, BN):
          j = start + tl.arange(0, BN)
          keys = tl.load(k + j[:, None] * D + d, mask=j[:, None] < n, other=0.0)
          scores = tl.dot(queries, tl.trans(keys)) * scale
          visible = j[None, :] < n
          if CAUSAL:
              visible = visible & (j[None, :] <= i)
          scores = tl.where(visible, scores, -float("inf"))
          higher = tl.maximum(peak, tl.max(scores, 1))
          weights = tl.exp(scores - higher[:, None])
          shrink = tl.exp(peak - higher)
          total = total * shrink + tl.sum(weights, 1)
          values = tl.load(v + j[:, None] * D + d, mask=j[:, None] < n, other=0.0)
          acc = tl.dot(weights.to(values.dtype), values, acc * shrink[:, None])
          peak = higher
      tl.store(out + i * D + d, acc / total[:, None], mask=i < n)
params:
  # length, head size, BM, BN, warps, stages, dtype
  setting:
    - (1, 16, 16, 16, 1, 1, float16)
    - (47, 16, 16, 16, 4, 2, float16)
    - (65, 32, 32, 64, 2, 2, bfloat16)
    - (192, 64, 64, 64, 4, 3, float16)
    - (127, 64, 64, 32, 8, 3, bfloat16)
    - (256, 64, 128, 64, 4, 3, bfloat16)
    - (256, 128, 128, 128, 8, 2, float16)
    - (80, 32, 64, 32, 4, 2, float32)
  n: setting[0]
  dtype: setting[6]
constexpr: {D: "setting[1]", BM: "setting[2]", BN: "setting[3]", CAUSAL: [true, false]}
launch: {num_warps: "setting[4]", num_stages: "setting[5]"}
grid: [cdiv(n, BM), 2]
inputs:
  q: {shape: [2, n, D], dtype: dtype}
  k: {shape: [2, n, D], dtype: dtype}
  v: {shape: [2, n, D], dtype: dtype}
  scale: D ** -0.5
  weights: np.exp(f64(q) @ f64(k).mT * scale) * (np.tri(n) if CAUSAL else 1)
  p: weights / weights.sum(2, keepdims=True)
outputs:
  out:
    expect: p @ f64(v)
    dtype: float32
    tolerance:
      rtol: 0
      # Each weight is rounded to the dtype; in float32 the scores too lose bits, to tf32.
      atol: (2**-10 if dtype == float16 else 2**-7) * (p @ abs(f64(v)))
---
title: The gradients of keys and values, which transpose computed tiles
covers: [kernel.attention, shape.permute]
kernel: |
  @triton.jit
  def backward(q, k, v, do, dk, dv, n, B: tl.constexpr, D: tl.constexpr):
      tile = tl.arange(0, B)[:, None] * D + tl.arange(0, D)[None, :]
      mine = tl.program_id(0) * B * D + tile
      keys = tl.load(k + mine)
      values = tl.load(v + mine)
      key_total = tl.zeros([B, D], tl.float32)
      value_total = tl.zeros([B, D], tl.float32)
      for start in range(0, n, B):
          queries = tl.load(q + start * D + tile)
          gradient = tl.load(do + start * D + tile)
          p = tl.dot(queries, keys.T)
          value_total += tl.dot(p.to(tl.float16).T, gradient)
          ds = tl.where(p > 0, tl.dot(gradient, values.T), 0.0)
          key_total += tl.dot(ds.to(tl.float16).T, queries)
      tl.store(dk + mine, key_total)
      tl.store(dv + mine, value_total)
params:
  n: 128
  tile: ["(16, 16, 1)", "(32, 64, 4)", "(64, 64, 4)", "(64, 32, 8)"]
constexpr: {B: "tile[0]", D: "tile[1]"}
launch: {num_warps: "tile[2]"}
grid: [n // B]
inputs:
  q: rng.integers(-2, 3, (n, D)).astype(float16)
  k: rng.integers(-2, 3, (n, D)).astype(float16)
  v: rng.integers(-2, 3, (n, D)).astype(float16)
  do: rng.integers(-2, 3, (n, D)).astype(float16)
  p: f64(q) @ f64(k).T
outputs:
  dk:
    expect: np.where(p > 0, f64(do) @ f64(v).T, 0).T @ f64(q) + 0.0
    dtype: float32
  dv:
    expect: p.T @ f64(do) + 0.0
    dtype: float32
---
title: Attention whose queries are scaled once, before the loop
covers: [kernel.attention, dot.operands]
kernel: |
  @triton.jit
  def attention(q, k, v, out, n, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr):
      rows, d = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
      queries = (tl.load(q + rows[:, None] * D + d[None, :]) * 0.125).to(q.dtype.element_ty)
      peak = tl.full([BM], -float("inf"), tl.float32)
      total = tl.zeros([BM], tl.float32)
      acc = tl.zeros([BM, D], tl.float32)
      for start in range(0, (tl.program_id(0) + 1) * BM if CAUSAL else n, BN):
          columns = start + tl.arange(0, BN)
          keys = tl.load(k + columns[None, :] * D + d[:, None])
          values = tl.load(v + columns[:, None] * D + d[None, :])
          scores = tl.dot(queries, keys)
          if CAUSAL:
              scores = tl.where(rows[:, None] >= columns[None, :], scores, -float("inf"))
          higher = tl.maximum(peak, tl.max(scores, 1))
          shrink, weights = tl.exp2(peak - higher), tl.exp2(scores - higher[:, None])
          acc = acc * shrink[:, None] + tl.dot(weights.to(values.dtype), values)
          peak, total = higher, total * shrink + tl.sum(weights, 1)
      tl.store(out + (tl.program_id(1) * n + rows[:, None]) * D + d[None, :], acc / total[:, None])
params:
  block: ["(32, 2)", "(64, 4)", "(128, 4)", "(128, 8)"]  # rows, warps
  D: [32, 64, 128]
  BN: [32, 64, 128]
  waves: [false, true]
  dtype: bfloat16 if waves else float16
  n: 640 if waves else 256
  repeats: 2**22 // (n * D) if waves else 1
constexpr: {BM: "block[0]", CAUSAL: [false, true]}
launch: {num_warps: "block[1]", num_stages: 2 if waves else 4}
wide: waves or D != 64 or BN != 64 or block not in [(64, 4), (128, 8)]
grid: [n // BM, repeats]
inputs:
  q: rng.integers(-2, 3, (n, D)).astype(dtype)
  k: rng.integers(-2, 3, (n, D)).astype(dtype)
  v: rng.integers(-2, 3, (n, D)).astype(dtype)
  weights: np.exp2(f64(q) @ f64(k).T / 8) * (np.tri(n) if CAUSAL else 1)
  p: weights / weights.sum(1, keepdims=True)
outputs:
  out:
    expect: p @ f64(v)
    shape: [repeats, n, D]
    dtype: float32
    # The scores are exact, and each weight is rounded to the dtype.
    tolerance: {atol: "(2**-10 if dtype == float16 else 2**-7) * (p @ abs(f64(v))) + 2**-20"}
---
title: Decoding over a paged cache, for sequences of any length, empty ones included
covers: [kernel.attention, kernel.routing]
kernel: |
  @triton.jit
  def decode(q, k, v, pages, lengths, out, most, D: tl.constexpr, G: tl.constexpr, BN: tl.constexpr, PAGE: tl.constexpr):
      sequence = tl.program_id(0)
      length = tl.load(lengths + sequence)
      if length == 0:
          return
      d = tl.arange(0, D)
      at = (sequence * G + tl.arange(0, G))[:, None] * D + d[None, :]
      queries = tl.load(q + at)
      peak = tl.full([G], -float("inf"), tl.float32)
      total = tl.zeros([G], tl.float32)
      acc = tl.zeros([G, D], tl.float32)
      for start in range(0, length, BN):
          j = start + tl.arange(0, BN)
          slots = tl.load(pages + sequence * most + j // PAGE, mask=j < length, other=0) * PAGE + j % PAGE
          keys = tl.load(k + slots[None, :] * D + d[:, None], mask=j[None, :] < length, other=0.0)
          scores = tl.where(j[None, :] < length, tl.dot(queries, keys) * 0.125, -float("inf"))
          higher = tl.maximum(peak, tl.max(scores, 1))
          shrink, weights = tl.exp2(peak - higher), tl.exp2(scores - higher[:, None])
          values = tl.load(v + slots[:, None] * D + d[None, :], mask=j[:, None] < length, other=0.0)
          acc = tl.dot(weights.to(tl.float16), values, acc * shrink[:, None])
          peak, total = higher, total * shrink + tl.sum(weights, 1)
      tl.store(out + tl.program_id(1) * 5 * G * D + at, acc / total[:, None])
params:
  G: [16, 64]
  D: [32, 64, 128]
  BN: [32, 64]
  PAGE: [1, 16]
  waves: [false, true]
  longest: 704 if waves else 144
  most: longest // PAGE
  repeats: 2**22 // (5 * G * D) if waves else 1
launch: {num_stages: 3}
wide: waves or (G, D, BN, PAGE) not in [(16, 128, 32, 16), (64, 64, 64, 1)]
grid: [5, repeats]
inputs:
  q: rng.integers(-2, 3, (5, G, D)).astype(float16)
  k: rng.integers(-2, 3, (5 * most, PAGE, D)).astype(float16)
  v: rng.integers(-2, 3, (5 * most, PAGE, D)).astype(float16)
  pages: rng.permutation(5 * most).reshape(5, most).astype(int32)
  lengths: np.array([longest, 0, 1, 64, longest - 37], int32)
  values: f64(v)[pages].reshape(5, longest, D)
  scores: f64(q) @ f64(k)[pages].reshape(5, longest, D).mT / 8
  weights: np.exp2(scores) * (np.arange(longest) < lengths[:, None, None])
  p: np.nan_to_num(weights / weights.sum(2, keepdims=True))
outputs:
  out:
    expect: p @ values
    shape: [repeats, 5, G, D]
    dtype: float32
    mask: lengths[:, None, None] > 0
    tolerance: {atol: "2**-10 * (p @ abs(values)) + 2**-20"}
