title: Narrow integers are widened before they are summed
covers: [reduce.sum]
kernel: |
  @triton.jit
  def kernel(x, out):
      total = tl.sum(tl.load(x + tl.arange(0, 512)))
      tl.static_assert(total.dtype == out.dtype.element_ty)
      tl.store(out, total)
params:
  dtype: [int1, int8, uint8, int16, uint16, int32, uint32, int64, uint64]
  result: dtype if dtype.itemsize >= 4 else int32 if dtype.kind == "i" else uint32
inputs:
  x: rng.choice(edge_values(dtype), 512)
outputs:
  out: {expect: "x.sum(dtype=result, keepdims=True)"}
---
title: A sum in a type of the caller's choice
covers: [reduce.sum]
kernel: |
  @triton.jit
  def kernel(x, out):
      total = tl.sum(tl.load(x + tl.arange(0, 256)), dtype=out.dtype.element_ty)
      tl.static_assert(total.dtype == out.dtype.element_ty)
      tl.store(out, total)
params:
  row: [(int32, int64, 2**31 - 1), (float16, float32, 60000), (int8, int8, 127)]
inputs:
  x: rng.integers(row[2] // 2, row[2], 256).astype(row[0])
outputs:
  out: {expect: "x.sum(dtype=row[1], keepdims=True)"}
---
title: A float sum keeps its type
covers: [reduce.sum, reduce.accuracy]
kernel: |
  @triton.jit
  def kernel(x, out):
      total = tl.sum(tl.load(x + tl.arange(0, 128)))
      tl.static_assert(total.dtype == x.dtype.element_ty)
      tl.store(out, total)
params:
  dtype: [float16, bfloat16, float32, float64]
inputs:
  x: {value: "rng.integers(-1, 3, 128)", dtype: dtype}
outputs:
  out: {expect: "[f64(x).sum()]", dtype: dtype}
---
title: The error of a float sum, and its special values
covers: [reduce.accuracy]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 8)
      tl.store(out + i, tl.sum(tl.load(x + i[:, None] * 64 + tl.arange(0, 64)[None, :]), 1))
params:
  dtype: [float32, float64]
inputs:
  special: np.pad([[inf, 1], [inf, -inf], [nan, 0]], ((0, 5), (31, 31)))
  x: (rng.normal(size=(8, 64)) + special).astype(dtype)
outputs:
  out:
    expect: x.astype(np.longdouble).sum(1).astype(dtype)
    tolerance: {atol: 64 * finfo(dtype).eps / 2 * abs(np.nan_to_num(x - special)).sum(1)}
---
title: Narrow floats are added in fp32
covers: [reduce.accuracy]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 8)
      tl.store(out + i, tl.sum(tl.load(x + i[:, None] * 256 + tl.arange(0, 256)[None, :]), 1))
params:
  dtype: [float16, bfloat16]
inputs:
  x: {value: "rng.integers(-2000, 2000, (8, 256))", dtype: dtype}
outputs:
  out: {expect: f64(x).sum(1), dtype: dtype}
---
title: The extrema of each type
covers: [reduce.extrema]
kernel: |
  @triton.jit
  def kernel(x, largest, smallest):
      i = tl.arange(0, 32)
      tile = tl.load(x + i[:, None] * 8 + tl.arange(0, 8)[None, :])
      tl.static_assert(tl.max(tile).dtype == largest.dtype.element_ty)
      tl.static_assert(tl.min(tile).dtype == largest.dtype.element_ty)
      tl.store(largest + i, tl.max(tile, 1))
      tl.store(smallest + i, tile.min(1))
params:
  dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64, float16, bfloat16, float32, float64]
  result: dtype if dtype.itemsize >= 4 else float32 if "float" in dtype.name else int32
inputs:
  x: rng.choice(edge_values(dtype)[f64(edge_values(dtype)) != 0], (32, 8))
outputs:
  largest: {expect: "np.fmax.reduce(x.astype(result), 1)"}
  smallest: {expect: "np.fmin.reduce(x.astype(result), 1)"}
---
title: The extrema skip NaN unless there is nothing else
covers: [reduce.extrema]
kernel: |
  @triton.jit
  def kernel(x, largest, smallest):
      i = tl.arange(0, 4)
      tile = tl.load(x + i[:, None] * 4 + i[None, :])
      tl.store(largest + i, tl.max(tile, 1))
      tl.store(smallest + i, tl.min(tile, 1))
inputs:
  x: np.array([[nan, 6, 8, -inf], [1, 2, 3, nan], [nan, nan, 5, nan], [nan, nan, nan, nan]], float32)
outputs:
  largest: {expect: [8, 3, 5, nan], dtype: float32}
  smallest: {expect: [-inf, 1, 5, nan], dtype: float32}
---
title: The lowest index wins a tie
covers: [reduce.index, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, largest, smallest, M: tl.constexpr, N: tl.constexpr):
      i, j = tl.arange(0, M), tl.arange(0, N)
      tile = tl.load(x + i[:, None] * N + j[None, :])
      tl.static_assert(tl.argmax(tile, 1).dtype == tl.int32)
      tl.store(largest + i, tl.argmax(tile, 1))
      tl.store(smallest + j[None, :], tl.argmin(tile, axis=0, keep_dims=True))
params:
  row: [(1, 1, int32), (4, 2, uint8), (2, 1024, float32), (64, 32, float16), (256, 4, int64)]
constexpr: {M: "row[0]", N: "row[1]"}
launch:
  num_warps: [1, 8]
inputs:
  x: {value: "rng.integers(0, 20, (M, N))", dtype: "row[2]"}
outputs:
  largest: {expect: x.argmax(1), dtype: int32}
  smallest: {expect: x.argmin(0), dtype: int32}
---
title: An extremum with its index
covers: [reduce.index]
kernel: |
  @triton.jit
  def kernel(x, values, indices, any_index):
      tile = tl.load(x + tl.arange(0, 256))
      largest, at_largest = tl.max(tile, 0, return_indices=True)
      smallest, at_smallest = tl.min(tile, 0, return_indices=True, return_indices_tie_break_left=True)
      tl.static_assert(largest.dtype == values.dtype.element_ty)
      tl.store(values, largest)
      tl.store(values + 1, smallest)
      tl.store(indices, at_largest)
      tl.store(indices + 1, at_smallest)
      tl.store(any_index, tl.argmax(tile, 0, tie_break_left=False))
params:
  dtype: [int8, uint32, float16, bfloat16, float64]
inputs:
  x: {value: "rng.integers(-20, 20, 256)", dtype: dtype}
outputs:
  values: {expect: "[f64(x).max(), f64(x).min()]", dtype: float32 if dtype == bfloat16 else dtype}
  indices: {expect: "[f64(x).argmax(), f64(x).argmin()]", dtype: int32}
  any_index: {shape: [1], dtype: int32, check: "f64(x)[any_index[0]] == f64(x).max()"}
---
title: An index skips NaN
covers: [reduce.index]
kernel: |
  @triton.jit
  def kernel(x, largest, smallest):
      i = tl.arange(0, 4)
      tile = tl.load(x + i[:, None] * 4 + i[None, :])
      tl.store(largest + i, tl.argmax(tile, 1))
      tl.store(smallest + i, tl.argmin(tile, 1))
inputs:
  x: np.array([[nan, 6, 8, -inf], [1, 3, 2, nan], [nan, nan, 5, nan], [7, nan, nan, 4]], float32)
outputs:
  largest: {expect: [2, 1, 2, 0], dtype: int32}
  smallest: {expect: [3, 0, 2, 3], dtype: int32}
---
title: The index among nothing but NaN is in range
covers: [reduce.index]
kernel: |
  @triton.jit
  def kernel(x, out):
      tile = tl.load(x + tl.arange(0, 4))
      tl.store(out, tl.argmax(tile, 0))
      tl.store(out + 1, tl.argmin(tile, 0))
inputs:
  x: np.full(4, nan, float32)
outputs:
  out: {shape: [2], dtype: int32, check: np.all((out >= 0) & (out < 4))}
---
title: Bitwise reductions
covers: [reduce.bitwise]
kernel: |
  @triton.jit
  def kernel(x, parity, union):
      i = tl.arange(0, 64)
      tile = tl.load(x + i[:, None] * 4 + tl.arange(0, 4)[None, :])
      tl.static_assert(tl.xor_sum(tile).dtype == tile.dtype)
      tl.store(parity + tl.arange(0, 4), tl.xor_sum(tile, 0))
      tl.store(union + i, tl.reduce_or(tile, axis=1))
params:
  dtype: [int1, int8, uint16, int32, uint64]
inputs:
  x: rng.choice(edge_values(dtype), (64, 4))
outputs:
  parity: {expect: "np.bitwise_xor.reduce(x, 0)"}
  union: {expect: "np.bitwise_or.reduce(x, 1)"}
---
title: Floats have no bitwise reduction
covers: [reduce.bitwise]
kernel: |
  @triton.jit
  def kernel():
      tl.xor_sum(tl.zeros([4], tl.float32), 0)
error: {phase: compile, kind: type}
---
title: A custom reduction widens nothing
covers: [reduce.custom]
kernel: |
  @triton.jit
  def multiply(a, b):
      return a * b

  @triton.jit
  def kernel(x, rows, everything):
      i = tl.arange(0, 4)
      tile = tl.load(x + i[:, None] * 128 + tl.arange(0, 128)[None, :])
      product = tl.reduce(tile, 1, multiply)
      tl.static_assert(product.dtype == tile.dtype)
      tl.store(rows + i, product)
      tl.store(everything, tl.reduce(tile, axis=None, combine_fn=multiply))
params:
  dtype: [int8, uint16, int64]
inputs:
  x: (rng.integers(0, 50, (4, 128)) * 2 + 1).astype(dtype)
outputs:
  rows: {expect: "x.prod(1, dtype=dtype)"}
  everything: {expect: "[x.prod(dtype=dtype)]", dtype: dtype}
---
title: Mean and variance in one reduction of three tiles
covers: [reduce.custom]
kernel: |
  @triton.jit
  def merge(mean_a, squares_a, count_a, mean_b, squares_b, count_b):
      count = count_a + count_b
      gap = mean_b - mean_a
      share = count_b / count
      return mean_a + gap * share, squares_a + squares_b + gap * gap * count_a * share, count

  @triton.jit
  def kernel(x, means, variances, M: tl.constexpr, N: tl.constexpr):
      i = tl.arange(0, M)
      tile = tl.load(x + i[:, None] * N + tl.arange(0, N)[None, :])
      ones = tl.full([M, N], 1, tl.int16)
      mean, squares, count = tl.reduce((tile, tl.zeros_like(tile), ones), 1, merge)
      tl.store(means + i, mean)
      tl.store(variances + i, squares / count)
params:
  shape: [(2, 4), (2, 1024), (32, 32)]
constexpr: {M: "shape[0]", N: "shape[1]"}
inputs:
  x: {shape: shape, dtype: float32}
outputs:
  means: {expect: f64(x).mean(1), dtype: float32, tolerance: {atol: 2e-6}}
  variances: {expect: f64(x).var(1), dtype: float32, tolerance: {rtol: 1e-5}}
---
title: A combining function may branch and call
covers: [reduce.custom]
kernel: |
  @triton.jit
  def size(a):
      return tl.abs(a)

  @triton.jit
  def farther(a, b):
      if size(a) > size(b):
          result = a
      else:
          result = b
      return result

  @triton.jit
  def kernel(x, out):
      tl.store(out + tl.arange(0, 1), tl.reduce(tl.load(x + tl.arange(0, 256)), 0, farther, keep_dims=True))
inputs:
  x: {shape: [256], dtype: float32}
outputs:
  out: {expect: "x[[abs(x).argmax()]]"}
---
title: Tiles reduced together have one shape
covers: [reduce.custom]
kernel: |
  @triton.jit
  def add(a, b, c, d):
      return a + c, b + d

  @triton.jit
  def kernel():
      tl.reduce((tl.arange(0, 4), tl.arange(0, 8)), 0, add)
error: {phase: compile, kind: shape}
---
title: Any and all, as extrema of bools
covers: [reduce.extrema]
kernel: |
  @triton.jit
  def kernel(x, some, every):
      i = tl.arange(0, 16)
      tile = tl.load(x + i[:, None] * 4 + tl.arange(0, 4)[None, :])
      tl.store(some + i, tl.max(tile, 1))
      tl.store(every + i, tl.min(tile, 1))
inputs:
  x: np.arange(16)[:, None] >> np.arange(4) & 1 == 1
outputs:
  some: {expect: x.any(1), dtype: int32}
  every: {expect: x.all(1), dtype: int32}
---
title: The index in a row of infinities is the first
covers: [reduce.index]
kernel: |
  @triton.jit
  def kernel(x, out):
      tile = tl.load(x + tl.arange(0, 512))
      tl.store(out, tl.argmax(tile, 0))
      tl.store(out + 1, tl.argmin(-tile, 0))
inputs:
  x: np.full(512, -inf, float32)
outputs:
  out: {expect: [0, 0], dtype: int32}
