title: Each operand type at small and large shapes
covers: [dot.operands, dot.shapes, dot.result, dot.accuracy]
kernel: |
  @triton.jit
  def kernel(a, b, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
      m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
      product = tl.dot(tl.load(a + m[:, None] * K + k[None, :]), tl.load(b + k[:, None] * N + n[None, :]))
      tl.static_assert(product.dtype == out.dtype.element_ty)
      tl.store(out + m[:, None] * N + n[None, :], product)
params:
  dtype: [int8, float8_e4m3fn, float8_e5m2, float16, bfloat16, float32, float64]
  shape: [(16, 16, 32), (64, 32, 64), (2, 4, 32)]
constexpr: {M: "shape[0]", N: "shape[1]", K: "shape[2]"}
inputs:
  a: {value: "rng.integers(-4, 5, (M, K))", dtype: dtype}
  b: {value: "rng.integers(-4, 5, (K, N))", dtype: dtype}
outputs:
  out:
    expect: f64(a) @ f64(b)
    dtype: int32 if dtype == int8 else float64 if dtype == float64 else float32
    tolerance: {atol: 0}
---
title: Each shape at each warp count
covers: [dot.shapes, shape.layout]
kernel: |
  @triton.jit
  def kernel(a, b, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
      m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
      product = tl.dot(tl.load(a + m[:, None] * K + k[None, :]), tl.load(b + k[:, None] * N + n[None, :]))
      tl.store(out + m[:, None] * N + n[None, :], product)
params:
  shape: [(1, 1, 16), (1, 64, 32), (64, 1, 16), (16, 8, 16), (32, 64, 16), (64, 8, 128), (128, 64, 32)]
constexpr: {M: "shape[0]", N: "shape[1]", K: "shape[2]"}
launch:
  num_warps: [1, 4, 8, 16]
where: M * N <= 2048 * num_warps
inputs:
  a: {value: "rng.integers(-8, 9, (M, K))", dtype: float16}
  b: {value: "rng.integers(-8, 9, (K, N))", dtype: float16}
outputs:
  out: {expect: f64(a) @ f64(b), dtype: float32, tolerance: {atol: 0}}
---
title: Operands stored by columns, or transposed in the kernel
covers: [dot.operands, shape.permute]
kernel: |
  @triton.jit
  def kernel(a, b, strided, transposed, N: tl.constexpr):
      i, j = tl.arange(0, N)[:, None], tl.arange(0, N)[None, :]
      tl.store(strided + i * N + j, tl.dot(tl.load(a + i + j * N), tl.load(b + i + j * N)))
      tl.store(transposed + i * N + j, tl.dot(tl.load(b + i * N + j).T, tl.trans(tl.load(a + i * N + j))))
params:
  dtype: [int8, float8_e4m3fn, float16, float32]
  result: int32 if dtype == int8 else float32
constexpr:
  N: [32, 64]
inputs:
  a: {value: "rng.integers(-4, 5, (N, N))", dtype: dtype}
  b: {value: "rng.integers(-4, 5, (N, N))", dtype: dtype}
outputs:
  strided: {expect: f64(a).T @ f64(b).T, dtype: result, tolerance: {atol: 0}}
  transposed: {expect: f64(b).T @ f64(a).T, dtype: result, tolerance: {atol: 0}}
---
title: Operands that were computed and not loaded
covers: [dot.operands]
kernel: |
  @triton.jit
  def kernel(x, out, N: tl.constexpr):
      i, j = tl.arange(0, N)[:, None], tl.arange(0, N)[None, :]
      tile = tl.load(x + i * N + j).to(tl.float16)
      triangle = (i >= j).to(tl.float16)
      ones = tl.full([N, N], 1, tl.float16)
      row = tl.broadcast_to(tl.load(x + j), (N, N)).to(tl.float16)
      tl.store(out + i * N + j, tl.dot(triangle, tile * 2) + tl.dot(row, ones))
constexpr:
  N: [16, 64]
inputs:
  x: {shape: [N, N], dtype: int8}
outputs:
  out: {expect: "2 * x.cumsum(0) + x[0].sum()", dtype: float32, tolerance: {atol: 0}}
---
title: A product is the operand of another
covers: [dot.operands, shape.layout]
kernel: |
  @triton.jit
  def kernel(a, b, c, first, second, N: tl.constexpr, USE: tl.constexpr):
      at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
      product = tl.dot(tl.load(a + at), tl.load(b + at).T)
      tl.store(first + at, product)
      product = product.to(a.dtype.element_ty)
      if USE == "left":
          result = tl.dot(product, tl.load(c + at))
      elif USE == "transposed":
          result = tl.dot(tl.trans(product), tl.load(c + at))
      else:
          result = tl.dot(tl.load(c + at), product)
      tl.store(second + at, result)
params:
  dtype: [float16, float32]
constexpr:
  N: [16, 64]
  USE: [left, transposed, right]
launch:
  num_warps: [4, 8]
where: num_warps == 4 or (N, dtype) == (64, float16)
inputs:
  a: {value: "rng.integers(-4, 5, (N, N))", dtype: dtype}
  b: {value: "rng.integers(-4, 5, (N, N))", dtype: dtype}
  c: {value: "rng.integers(-4, 5, (N, N))", dtype: dtype}
  p: f64(a) @ f64(b).T
outputs:
  first: {expect: p, dtype: float32, tolerance: {atol: 0}}
  second: {expect: "dict(left=p @ c, transposed=p.T @ c, right=c @ p)[USE]", dtype: float32, tolerance: {atol: 0}}
---
title: A product is reduced, scanned, reshaped and split
covers: [dot.result, shape.layout]
kernel: |
  @triton.jit
  def kernel(a, b, rows, columns, running, gated, N: tl.constexpr):
      i = tl.arange(0, N)
      at = i[:, None] * N + i[None, :]
      product = tl.dot(tl.load(a + at), tl.load(b + at))
      tl.store(rows + i, tl.argmax(product, 1))
      tl.store(columns + i, tl.sum(product, 0))
      tl.store(running + at, tl.cumsum(product, 1))
      even, odd = tl.split(product.reshape(N, N // 2, 2))
      tl.store(gated + tl.arange(0, N * N // 2), tl.ravel(even - odd))
constexpr:
  N: [16, 64]
launch:
  num_warps: [4, 8]
inputs:
  a: {value: "rng.integers(-4, 5, (N, N))", dtype: bfloat16}
  b: {value: "rng.integers(-4, 5, (N, N))", dtype: bfloat16}
  p: (f64(a) @ f64(b)).astype(float32)
outputs:
  rows: {expect: p.argmax(1), dtype: int32}
  columns: {expect: p.sum(0), tolerance: {atol: 0}}
  running: {expect: p.cumsum(1), tolerance: {atol: 0}}
  gated: {expect: "p[:, ::2] - p[:, 1::2]", tolerance: {atol: 0}}
---
title: Batches of products
covers: [dot.batch]
kernel: |
  @triton.jit
  def kernel(a, b, out, A: tl.constexpr, B: tl.constexpr, NA: tl.constexpr, NB: tl.constexpr):
      product = tl.dot(tl.load(a + tl.arange(0, NA).reshape(A)), tl.load(b + tl.arange(0, NB).reshape(B)))
      tl.store(out + tl.arange(0, product.numel).reshape(product.shape), product)
params:
  batch: ["(1,)", "(2,)", "(8,)", (2, 2)]
  dtype: [int8, float16, float32]
constexpr: {A: batch + (16, 32), B: batch + (32, 16), NA: math.prod(A), NB: math.prod(B)}
where: dtype == float16 or batch == (2,)
inputs:
  a: {value: "rng.integers(-8, 9, A)", dtype: dtype}
  b: {value: "rng.integers(-8, 9, B)", dtype: dtype}
outputs:
  out: {expect: f64(a) @ f64(b), dtype: int32 if dtype == int8 else float32, tolerance: {atol: 0}}
---
title: Inner sizes down to one
covers: [dot.small]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(a, b, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
      m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
      product = tl.dot(tl.load(a + m[:, None] * K + k[None, :]), tl.load(b + k[:, None] * N + n[None, :]))
      tl.store(out + m[:, None] * N + n[None, :], product)
params:
  dtype: [int8, float8_e4m3fn, float16, float32]
  shape: [(1, 1, 1), (32, 16, 1), (4, 4, 4), (64, 32, 8)]
constexpr: {M: "shape[0]", N: "shape[1]", K: "shape[2]"}
inputs:
  a: {value: "rng.integers(-4, 5, (M, K))", dtype: dtype}
  b: {value: "rng.integers(-4, 5, (K, N))", dtype: dtype}
outputs:
  out: {expect: f64(a) @ f64(b), dtype: int32 if dtype == int8 else float32, tolerance: {atol: 0}}
---
title: An accumulator of each type
covers: [dot.acc, dot.result]
kernel: |
  @triton.jit
  def kernel(a, b, c, out, added):
      at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
      x, y, acc = tl.load(a + at), tl.load(b + at), tl.load(c + at)
      result = tl.dot(x, y, acc, out_dtype=acc.dtype)
      tl.static_assert(result.dtype == acc.dtype)
      tl.store(out + at, result)
      tl.store(added + at, acc + tl.dot(y, x, out_dtype=acc.dtype))
params:
  row: [(int8, int32), (float8_e5m2, float16), (float16, float16), (float16, float32), (bfloat16, float32),
        (float32, float32), (float64, float64)]
inputs:
  a: {value: "rng.integers(-4, 5, (32, 32))", dtype: "row[0]"}
  b: {value: "rng.integers(-4, 5, (32, 32))", dtype: "row[0]"}
  c: {value: "rng.integers(-99, 99, (32, 32))", dtype: "row[1]"}
outputs:
  out: {expect: f64(a) @ f64(b) + c, dtype: "row[1]", tolerance: {atol: 0}}
  added: {expect: f64(b) @ f64(a) + c, dtype: "row[1]", tolerance: {atol: 0}}
---
title: The old accumulator is still there after a dot
covers: [dot.acc, loop.carried]
kernel: |
  @triton.jit
  def kernel(a, b, out, steps):
      at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      acc = tl.zeros([64, 64], tl.float32)
      before = acc
      for step in range(steps):
          before = acc
          acc = tl.dot(tl.load(a + step * 4096 + at), tl.load(b + step * 4096 + at), acc=acc)
      tl.store(out + at, acc + 1000 * before)
params:
  steps: [0, 1, 3]
inputs:
  a: {value: "rng.integers(-2, 3, (3, 64, 64))", dtype: float16}
  b: {value: "rng.integers(-2, 3, (3, 64, 64))", dtype: float16}
  p: (f64(a) @ f64(b))[:steps]
outputs:
  out: {expect: "p.sum(0) + 1000 * p[:-1].sum(0)", dtype: float32, tolerance: {atol: 0}}
---
title: The operand types must match and be multipliable
covers: [dot.operands]
kernel: |
  @triton.jit
  def kernel(TYPES: tl.constexpr):
      tl.dot(tl.zeros([32, 32], TYPES[0]), tl.zeros([32, 32], TYPES[1]))
constexpr:
  TYPES: [(float16, float32), (float16, bfloat16), (int8, float16), (int32, int32), (float8_e4m3fn, float16)]
error: {phase: compile, kind: type}
---
title: The operand shapes must agree
covers: [dot.shapes, dot.batch]
kernel: |
  @triton.jit
  def kernel(SHAPES: tl.constexpr):
      tl.dot(tl.zeros(SHAPES[0], tl.float16), tl.zeros(SHAPES[1], tl.float16))
constexpr:
  SHAPES: [((16, 32), (16, 32)), ((16,), (16,)), ((2, 16, 16), (16, 16)), ((2, 16, 16), (1, 16, 16))]
error: {phase: compile, kind: shape}
---
title: The accumulator has the shape of the result
covers: [dot.acc]
kernel: |
  @triton.jit
  def kernel():
      tile = tl.zeros([16, 16], tl.float16)
      tl.dot(tile, tile, tl.zeros([16, 32], tl.float32))
error: {phase: compile, kind: shape}
---
title: The accumulator has the type of the result
covers: [dot.acc]
kernel: |
  @triton.jit
  def kernel():
      tile = tl.zeros([16, 16], tl.bfloat16)
      tl.dot(tile, tile, tile)
error: {phase: compile, kind: type}
---
title: No dot gives bf16
covers: [dot.result]
kernel: |
  @triton.jit
  def kernel():
      tile = tl.zeros([16, 16], tl.bfloat16)
      tl.dot(tile, tile, out_dtype=tl.bfloat16)
error: {phase: compile, kind: type}
---
title: An fp16 accumulator sets the type of the result
covers: [dot.acc]
kernel: |
  @triton.jit
  def kernel(a, out):
      i = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
      v = tl.load(a + i)
      total = tl.dot(v, v, v)
      tl.static_assert(total.dtype == tl.float16)
      tl.store(out + i, total)
inputs:
  a: rng.integers(-3, 4, (16, 16)).astype(float16)
outputs:
  out: {expect: f64(a) @ f64(a) + a, dtype: float16, tolerance: {atol: 0}}
