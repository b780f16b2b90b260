# Operands are small integers, so every order of summation gives the same values.
title: A fused MLP, whose input is scaled once and kept across the loop
covers: [kernel.chains, dot.operands]
kernel: |
  @triton.jit
  def mlp(x, gate, up, down, out, m, hidden, BM: tl.constexpr, BH: tl.constexpr, D: tl.constexpr, GATED: tl.constexpr):
      rows = (tl.program_id(0) * BM + tl.arange(0, BM))[:, None] * D
      d = tl.arange(0, D)
      inputs = (tl.load(x + rows + d[None, :]) * 2.0).to(x.dtype.element_ty)
      acc = tl.zeros((BM, D), tl.float32)
      for start in range(0, hidden, BH):
          h = start + tl.arange(0, BH)
          middle = tl.dot(inputs, tl.load(up + d[:, None] * hidden + h[None, :]))
          if GATED:
              middle = tl.where(tl.dot(inputs, tl.load(gate + d[:, None] * hidden + h[None, :])) > 0, middle, 0.0)
          else:
              middle = tl.maximum(middle, 0.0)
          acc += tl.dot(middle.to(inputs.dtype), tl.load(down + h[:, None] * D + d[None, :]))
      tl.store(out + tl.program_id(1) * m * D + rows + d[None, :], acc)
params:
  block: ["(32, 2)", "(64, 4)", "(128, 4)", "(128, 8)"]  # rows, warps
  D: [32, 64, 128]
  BH: [32, 64, 128]
  dtype: [float16, bfloat16]
  waves: [false, true]
  m: 3 * block[0]
  hidden: BH * (11 if waves else 3)
  repeats: 2**22 // (m * D) if waves else 1
constexpr: {BM: "block[0]", GATED: [false, true]}
launch: {num_warps: "block[1]", num_stages: 4 if waves else 2}
wide: waves or block != (64, 4) or BH != D or (dtype == bfloat16) != GATED
grid: [3, repeats]
inputs:
  x: rng.integers(-1, 2, (m, D)).astype(dtype)
  gate: rng.integers(-1, 2, (D, hidden)).astype(dtype)
  up: rng.integers(-1, 2, (D, hidden)).astype(dtype)
  down: rng.integers(-1, 2, (hidden, D)).astype(dtype)
  middle: np.where(f64(x) @ f64(gate if GATED else up) > 0, 2 * f64(x) @ f64(up), 0)
outputs:
  out: {expect: middle @ f64(down), shape: [repeats, m, D], dtype: float32, tolerance: {atol: 0}}
---
title: Chunked linear attention, whose four dots read and update a state
covers: [kernel.chains, shape.permute]
kernel: |
  @triton.jit
  def chunked(q, k, v, out, final, n, C: tl.constexpr, DK: tl.constexpr, DV: tl.constexpr):
      head, repeat = tl.program_id(0), tl.program_id(1)
      c, dk, dv = tl.arange(0, C), tl.arange(0, DK), tl.arange(0, DV)
      state = tl.zeros((DK, DV), tl.float32)
      for start in range(0, n, C):
          t = head * n + start + c
          queries = tl.load(q + t[:, None] * DK + dk[None, :])
          keys = tl.load(k + t[None, :] * DK + dk[:, None])
          values = tl.load(v + t[:, None] * DV + dv[None, :])
          scores = tl.where(c[:, None] >= c[None, :], tl.dot(queries, keys), 0.0)
          result = tl.dot(queries, state.to(queries.dtype)) + tl.dot(scores.to(values.dtype), values)
          tl.store(out + (repeat * 3 * n + t[:, None]) * DV + dv[None, :], result)
          state += tl.dot(keys, values)
      tl.store(final + ((repeat * 3 + head) * DK + dk[:, None]) * DV + dv[None, :], state)
params:
  C: [16, 64]
  DK: [32, 64, 128]
  DV: [32, 64]
  dtype: [float16, bfloat16]
  waves: [false, true]
  n: C * (9 if waves else 3)
  repeats: 2**22 // (3 * (n + DK) * DV) if waves else 1
launch: {num_warps: [4, 8], num_stages: 3 if waves else 2}
wide: waves or (C, DK, DV, dtype, num_warps) not in [(64, 64, 64, bfloat16, 4), (16, 32, 64, float16, 8)]
grid: [3, repeats]
inputs:
  q: rng.integers(-1, 2, (3, n, DK)).astype(dtype)
  k: rng.integers(-1, 2, (3, n, DK)).astype(dtype)
  v: rng.integers(-1, 2, (3, n, DV)).astype(dtype)
outputs:
  out:
    expect: np.tril(f64(q) @ f64(k).mT) @ f64(v)
    shape: [repeats, 3, n, DV]
    dtype: float32
    tolerance: {atol: 0}
  final: {expect: f64(k).mT @ f64(v), shape: [repeats, 3, DK, DV], dtype: float32, tolerance: {atol: 0}}
---
title: A recurrence whose steps are two views of one array
covers: [kernel.chains, order.overlap]
kernel: |
  @triton.jit
  def recur(before, after, w, steps, BM: tl.constexpr, D: tl.constexpr):
      d = tl.arange(0, D)
      at = (tl.program_id(0) * BM + tl.arange(0, BM))[:, None] * D + d[None, :]
      weights = tl.load(w + d[:, None] * D + d[None, :])
      for _ in range(steps):
          tl.store(after + at, tl.dot(tl.load(before + at), weights))
          at += tl.num_programs(0) * BM * D
params:
  block: ["(16, 1)", "(64, 4)", "(128, 4)", "(128, 8)"]  # rows, warps
  D: [32, 64, 128]
  waves: [false, true]
  steps: 5
  programs: 2**21 // (block[0] * D) if waves else 2
constexpr: {BM: "block[0]"}
launch: {num_warps: "block[1]", num_stages: [1, 3]}
wide: waves or num_stages == 1 or (block[0], D, block[1]) not in [(16, 32, 1), (64, 64, 4)]
grid: [programs]
inputs:
  before: rng.integers(-99, 100, (steps + 1, programs * BM, D), int8).astype(float16)
  after: before[1:]
  w: np.roll(np.eye(D), 1, 1).astype(float16)
outputs:
  after:
    expect: np.stack([np.roll(before[0], step + 1, 1) for step in range(steps)])
    tolerance: {atol: 0}
