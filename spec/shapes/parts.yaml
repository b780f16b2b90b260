title: Constant indices pick rows, columns and elements
covers: [index.element]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, row, column, elements, M: tl.constexpr, N: tl.constexpr):
      i, j = tl.arange(0, M), tl.arange(0, N)
      tile = tl.load(x + i[:, None] * N + j[None, :])
      tl.static_assert(tile[1].dtype == tile.dtype and len(tile[1, 0].shape) == 0)
      tl.store(row + j, tile[1])
      tl.store(column + i, tile[:, N - 2])
      tl.store(elements, tile[0, 1])
      tl.store(elements + 1, tile[-1][-1])
params:
  case: [(2, 2, int8), (4, 8, int1), (32, 64, float32), (64, 4, float16)]
constexpr: {M: "case[0]", N: "case[1]"}
inputs:
  x: rng.choice(edge_values(case[2]), (M, N))
outputs:
  row: {expect: "x[1].copy()"}
  column: {expect: "x[:, N - 2].copy()"}
  elements: {expect: "x[[0, -1], [1, -1]]"}
---
title: A runtime index
covers: [index.element]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, out):
      j = tl.arange(0, 32)
      tile = tl.load(x + tl.arange(0, 8)[:, None] * 32 + j[None, :])
      for i in range(8):
          tl.store(out + i * 32 + j, tile[7 - i] * tile[i, tl.program_id(0) + 3])
inputs:
  x: {shape: [8, 32], dtype: float32}
outputs:
  out: {expect: "x[::-1] * x[:, 3:4]"}
---
title: A constant index is in range
covers: [index.element]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(INDEX: tl.constexpr):
      tl.arange(0, 8)[INDEX]
constexpr:
  INDEX: [8, -9]
error: {phase: compile, kind: value}
---
title: Slices of a vector
covers: [index.slice]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, out, START: tl.constexpr, STOP: tl.constexpr, STEP: tl.constexpr):
      part = tl.load(x + tl.arange(0, 256))[START:STOP:STEP]
      tl.store(out + tl.arange(0, part.shape[0]), part)
params:
  bounds: [(None, 128, None), (192, 256, None), (3, 7, None), (-16, None, None), (5, 6, None), (1, None, 2),
           (None, None, -1), (10, 22, 3)]
constexpr: {START: "bounds[0]", STOP: "bounds[1]", STEP: "bounds[2]"}
inputs:
  x: {shape: [256], dtype: float32}
outputs:
  out: {expect: "x[START:STOP:STEP].copy()"}
---
title: Slices, indices and new axes together
covers: [index.slice, index.element]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 16)[:, None]
      tile = tl.load(x + i * 64 + tl.arange(0, 64)[None, :])
      result = tile[:, :32] - tile[:, 32:] + tile[3, None, 16:48] * tile[:, 5:6]
      tl.store(out + i * 32 + tl.arange(0, 32)[None, :], result)
launch:
  num_warps: [1, 8]
inputs:
  x: {shape: [16, 64], dtype: int32}
outputs:
  out: {expect: "x[:, :32] - x[:, 32:] + x[3, None, 16:48] * x[:, 5:6]"}
---
title: The length of a slice is a power of two
covers: [index.slice]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(STOP: tl.constexpr):
      tl.arange(0, 8)[2:STOP]
constexpr:
  STOP: [2, 5]
error: {phase: compile, kind: shape}
