title: Copy
covers: [kernel.elementwise, load.mask, store.mask]
kernel: |
  @triton.jit
  def copy(x, out, n, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      tl.store(out + i, tl.load(x + i, mask=i < n), mask=i < n)
params:
  n: [1023, 2048]
  dtype: [int8, float16, float32, float64]
constexpr:
  BLOCK: [8, 1024]
grid: [cdiv(n, BLOCK)]
inputs:
  x: {shape: [n], dtype: dtype}
outputs:
  out: {expect: x}
---
title: Vector add
covers: [kernel.elementwise, load.mask, store.mask]
kernel: |
  @triton.jit
  def add(x, y, out, n, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      inside = i < n
      tl.store(out + i, tl.load(x + i, mask=inside) + tl.load(y + i, mask=inside), mask=inside)
params:
  n: [0, 1, 511, 512, 513, 1040]
  dtype: [float32, bfloat16]
constexpr:
  BLOCK: 512
launch:
  num_warps: [1, 4]
grid: [n // BLOCK + 1]
inputs:
  x: {shape: [n], dtype: dtype}
  y: {shape: [n], dtype: dtype}
outputs:
  out:
    expect: np.pad(x + y, (0, 8))
    mask: np.arange(n + 8) < n
---
title: Vector add in a grid-stride loop
covers: [kernel.elementwise, for.range, launch.program-id]
kernel: |
  @triton.jit
  def add(x, y, out, n, BLOCK: tl.constexpr):
      for start in range(tl.program_id(0) * BLOCK, n, tl.num_programs(0) * BLOCK):
          i = start + tl.arange(0, BLOCK)
          tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)
params:
  n: [100, 4096, 5001]
constexpr:
  BLOCK: 512
grid: [3]
inputs:
  x: {shape: [n], dtype: float16}
  y: {shape: [n], dtype: float16}
outputs:
  out: {expect: x + y}
---
title: Strided transpose
covers: [kernel.elementwise, shape.permute]
kernel: |
  @triton.jit
  def transpose(x, out, m, n, row_stride, column_stride, BM: tl.constexpr, BN: tl.constexpr):
      i = tl.program_id(0) * BM + tl.arange(0, BM)
      j = tl.program_id(1) * BN + tl.arange(0, BN)
      inside = (i[:, None] < m) & (j[None, :] < n)
      tile = tl.load(x + i[:, None] * row_stride + j[None, :] * column_stride, mask=inside)
      tl.store(out + j[:, None] * m + i[None, :], tl.trans(tile), mask=tl.trans(inside))
params:
  view: ["(64, 128, 1)", "(33, 65, 1)", "(48, 32, 2)"]
  dtype: [int8, float16, float32]
  tile: ["(32, 64)", "(4, 2)"]
  m: view[0]
  n: view[1]
constexpr:
  BM: tile[0]
  BN: tile[1]
grid: [cdiv(m, BM), cdiv(n, BN)]
inputs:
  x: rng.integers(-100, 100, (m, (n + 16) * view[2])).astype(dtype)[:, :n * view[2]:view[2]]
  row_stride: strides(x)[0]
  column_stride: strides(x)[1]
outputs:
  out: {expect: np.ascontiguousarray(x.T)}
---
title: Transpose by addresses alone
covers: [kernel.elementwise, shape.layout]
kernel: |
  @triton.jit
  def transpose(x, out, M: tl.constexpr, N: tl.constexpr):
      i = tl.arange(0, M)[:, None]
      j = tl.arange(0, N)[None, :]
      tl.store(out + j * M + i, tl.load(x + i * N + j))
params:
  tile: ["(64, 64, 4)", "(128, 16, 8)", "(8, 32, 1)"]
  dtype: [int8, bfloat16, float32, int64]
constexpr:
  M: tile[0]
  N: tile[1]
launch:
  num_warps: tile[2]
inputs:
  x: rng.integers(-100, 100, (M, N)).astype(dtype)
outputs:
  out: {expect: np.ascontiguousarray(x.T)}
---
title: Bias add
covers: [kernel.elementwise, broadcast.implicit]
kernel: |
  @triton.jit
  def bias_add(x, bias, out, m, n, BM: tl.constexpr, BN: tl.constexpr):
      i = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
      j = tl.program_id(1) * BN + tl.arange(0, BN)
      inside = (i < m) & (j < n)
      y = tl.load(x + i * n + j, mask=inside) + tl.load(bias + j, mask=j < n)
      tl.store(out + i * n + j, y, mask=inside)
params:
  size: ["(1, 1)", "(15, 129)", "(32, 256)"]
  dtype: [float16, float32]
  m: size[0]
  n: size[1]
constexpr:
  BM: [1, 16]
  BN: 128
grid: [cdiv(m, BM), cdiv(n, BN)]
inputs:
  x: {shape: [m, n], dtype: dtype}
  bias: {shape: [n], dtype: dtype}
outputs:
  out: {expect: x + bias}
---
title: Embedding look-up
covers: [kernel.elementwise, pointer.arithmetic]
kernel: |
  @triton.jit
  def embed(table, tokens, out, n, D: tl.constexpr, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      j = tl.arange(0, D)[None, :]
      token = tl.load(tokens + i, mask=i < n, other=0)
      rows = tl.load(table + token[:, None] * D + j)
      tl.store(out + i[:, None] * D + j, rows, mask=(i < n)[:, None])
params:
  n: 37
  index: [int32, int64]
constexpr:
  D: [2, 128]
  BLOCK: 16
grid: [cdiv(n, BLOCK)]
inputs:
  table: {shape: [50, D], dtype: bfloat16}
  tokens: rng.integers(0, 50, n).astype(index)
outputs:
  out:
    expect: table[tokens]
