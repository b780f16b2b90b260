# Operands are small integers, so every order of summation gives the same values.
title: A mixture of experts, with gathered rows, quantised weights and blocks that have no work
covers: [kernel.routing, hint.values]
kernel: |
  @triton.jit
  def experts(x, w, scales, tokens, owners, out, m, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, PACKED: tl.constexpr):
      expert = tl.load(owners + tl.program_id(0))
      if expert < 0:
          return
      tl.assume(expert >= 0)
      rows = tl.load(tokens + tl.program_id(0) * BM + tl.arange(0, BM))[:, None]
      j = tl.max_contiguous(tl.multiple_of(tl.arange(0, BN), BN), BN)[None, :]
      acc = tl.zeros((BM, BN), tl.float32)
      for start in range(0, k, BK):
          inner = start + tl.arange(0, BK)
          a = tl.load(x + rows * k + inner[None, :], mask=rows < m, other=0.0)
          scale = tl.load(scales + (expert * k + start) // BK * BN + j)
          if PACKED:
              pairs = tl.load(w + (expert * k + inner[:, None]) // 2 * BN + j)
              acc += tl.dot(a, (((pairs >> inner[:, None] % 2 * 4) & 15) - 8).to(a.dtype) * scale.to(a.dtype))
          else:
              acc += tl.dot(a, tl.load(w + (expert * k + inner[:, None]) * BN + j)) * scale
      tl.store(out + (tl.program_id(1) * m + rows) * BN + j, acc, mask=rows < m)
params:
  tile:  # BM, BN, BK, warps
    - (16, 64, 64, 4)
    - (32, 32, 32, 2)
    - (64, 64, 64, 4)
    - (64, 128, 128, 4)
    - (128, 128, 64, 8)
  form: ["(float16, True)", "(bfloat16, True)", "(bfloat16, False)", "(float8_e4m3fn, False)"]
  waves: [false, true]
  m: 5 * tile[0] - 7
  k: tile[2] * (13 if waves else 3)
  repeats: 2**22 // (m * tile[1]) if waves else 1
constexpr: {BM: "tile[0]", BN: "tile[1]", BK: "tile[2]", PACKED: "form[1]"}
launch: {num_warps: "tile[3]", num_stages: [2, 3]}
wide: waves or tile != (64, 64, 64, 4) or num_stages == 2 or form[0] == bfloat16
grid: [5, repeats]
inputs:
  x: rng.integers(-2, 3, (m, k)).astype(form[0])
  weights: rng.integers(-8, 8, (3, k, BN))
  w: (weights[:, ::2] + 8 + 16 * (weights[:, 1::2] + 8)).astype(uint8) if PACKED else weights.astype(form[0])
  scales: rng.integers(1, 4, (3, k // BK, BN)).astype(float32)
  tokens: rng.permutation(5 * BM).astype(int32)
  owners: np.array([2, 0, -1, 1, 2], int32)
  owner: owners[np.argsort(tokens)[:m] // BM]
outputs:
  out:
    expect: (f64(x) @ (weights * f64(scales).repeat(BK, 1)))[owner, np.arange(m)]
    shape: [repeats, m, BN]
    dtype: float32
    mask: owner[:, None] >= 0
    tolerance: {atol: 0}
---
title: A product that a flag turns on, in a kernel that then flips the flag
covers: [kernel.routing, order.overlap]
kernel: |
  @triton.jit
  def flagged(flags, same_flags, a, b, out, k, BM: tl.constexpr, BN: tl.constexpr, WRITE: tl.constexpr):
      pid = tl.program_id(0)
      i, j = tl.arange(0, BM)[:, None], tl.arange(0, BN)[None, :]
      flag = tl.load(flags + pid)
      acc = tl.zeros((BM, BN), tl.float32)
      if flag != 0:
          for start in range(0, k, 64):
              inner = start + tl.arange(0, 64)
              acc = tl.dot(tl.load(a + i * k + inner[None, :]), tl.load(b + inner[:, None] * BN + j), acc)
      if WRITE == "atomic":
          tl.atomic_xchg(flags + pid, 1 - flag)
      else:
          tl.store((flags if WRITE == "same" else same_flags) + pid, 1 - flag)
      tl.store(out + (pid * BM + i) * BN + j, acc)
params:
  tile: ["(32, 32, 2)", "(64, 64, 4)", "(128, 64, 4)", "(128, 128, 8)"]  # BM, BN, warps
  waves: [false, true]
  k: 832 if waves else 192
  programs: 2**23 // (tile[0] * tile[1]) if waves else 3
constexpr: {BM: "tile[0]", BN: "tile[1]", WRITE: [same, other, atomic]}
launch: {num_warps: "tile[2]", num_stages: [2, 4]}
wide: waves or tile != (64, 64, 4) or num_stages == 2
grid: [programs]
inputs:
  flags: (rng.permutation(programs) % 2).astype(int32)
  same_flags: flags
  a: rng.integers(-2, 3, (BM, k)).astype(float16)
  b: rng.integers(-2, 3, (k, BN)).astype(float16)
outputs:
  flags: {expect: 1 - flags}
  out:
    expect: np.where(flags[:, None, None], (f64(a) @ f64(b)).astype(float32), 0)
    tolerance: {atol: 0}
---
title: A dot's columns are gathered, with hints in the branch for tables that are in runs
covers: [kernel.routing, hint.scope]
kernel: |
  @triton.jit
  def sampled(a, b, columns, in_runs, out, k, n, B: tl.constexpr):
      pid, r = tl.program_id(0), tl.arange(0, B)
      j = tl.multiple_of(tl.load(columns + pid * B + r), 8)
      is_in_runs = tl.load(in_runs + pid)
      acc = tl.zeros((B, B), tl.float32)
      for start in range(0, k, B):
          rows = b + (start + r)[:, None] * n
          if is_in_runs:
              right = tl.load(rows + tl.max_contiguous(j, 8)[None, :])
          else:
              right = tl.load(rows + j[None, :])
          acc += tl.dot(tl.load(a + r[:, None] * k + start + r[None, :]), right)
      tl.store(out + (pid * B + r[:, None]) * B + r[None, :], acc)
params: {B: [16, 32, 64, 128], k: 5 * B, n: 256}
launch: {num_warps: [4, 8], num_stages: [1, 3]}
wide: (B, num_warps, num_stages) != (64, 4, 3)
grid: [2]
inputs:
  a: rng.integers(-2, 3, (B, k)).astype(float16)
  b: rng.integers(-2, 3, (k, n)).astype(float16)
  starts: rng.integers(0, n // 8, B) * 8
  columns: np.stack([starts, starts[::8].repeat(8) + np.arange(B) % 8]).astype(int32)
  in_runs: np.array([False, True])
outputs:
  out: {expect: "(f64(a) @ f64(b)).T[columns].mT", dtype: float32, tolerance: {atol: 0}}
---
title: A matmul that places its result by the block number that inline PTX reads
covers: [kernel.routing, asm.elementwise]
requires: [gpu, inline-ptx]
kernel: |
  @triton.jit
  def matmul(a, b, out, k, BM: tl.constexpr, BN: tl.constexpr):
      i, j = tl.arange(0, BM)[:, None], tl.arange(0, BN)[None, :]
      acc = tl.zeros((BM, BN), tl.float32)
      for start in range(0, k, 64):
          inner = start + tl.arange(0, 64)
          left = tl.load(a + (tl.program_id(0) % 5 * BM + i) * k + inner[None, :])
          acc = tl.dot(left, tl.load(b + inner[:, None] * BN + j), acc)
      block = tl.inline_asm_elementwise("mov.u32 $0, %ctaid.x;", "=r", [], tl.int32, True, 1)
      tl.store(out + (block * BM + i) * BN + j, acc)
params:
  tile: ["(64, 32, 4)", "(64, 64, 4)", "(128, 64, 4)", "(128, 128, 8)"]  # BM, BN, warps
  k: 256
  repeats: 2**22 // (5 * tile[0] * tile[1])
constexpr: {BM: "tile[0]", BN: "tile[1]"}
launch: {num_warps: "tile[2]", num_stages: [2, 4]}
wide: tile != (64, 32, 4) or num_stages == 2
grid: [5 * repeats]
inputs:
  a: rng.integers(-2, 3, (5 * BM, k)).astype(float16)
  b: rng.integers(-2, 3, (k, BN)).astype(float16)
outputs:
  out: {expect: f64(a) @ f64(b), shape: [repeats, 5 * BM, BN], dtype: float32, tolerance: {atol: 0}}
