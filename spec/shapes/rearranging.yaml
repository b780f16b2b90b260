title: New axes by indexing and by expand_dims
covers: [shape.index, shape.expand]
kernel: |
  @triton.jit
  def has_shape(x, SHAPE: tl.constexpr):
      tl.static_assert(len(x.shape) == len(SHAPE))
      for axis in tl.static_range(len(SHAPE)):
          tl.static_assert(x.shape[axis] == SHAPE[axis])

  @triton.jit
  def kernel(out):
      i = tl.arange(0, 4)
      has_shape(i[None, :, None], (1, 4, 1))
      has_shape(i[None], (1, 4))
      has_shape(i[:, None][:, None, :], (4, 1, 1))
      has_shape(tl.program_id(0)[None], (1,))
      has_shape(tl.expand_dims(i, -1), (4, 1))
      has_shape(tl.expand_dims(i, (0, 3, 2)), (1, 4, 1, 1))
      has_shape(tl.expand_dims(tl.program_id(0), 0), (1,))
      tl.store(out + i[:, None] * 4 + i[None, :], i.expand_dims(0) * 10 + tl.expand_dims(i, axis=1))
outputs:
  out: {expect: "np.arange(4) * 10 + np.arange(4)[:, None]", dtype: int32}
---
title: A tile cannot be assigned into
covers: [shape.index]
kernel: |
  @triton.jit
  def kernel():
      i = tl.arange(0, 4)
      i[0] = 1
error: {phase: compile, kind: unsupported}
---
title: A new axis lies within the result
covers: [shape.expand]
kernel: |
  @triton.jit
  def kernel(AXIS: tl.constexpr):
      tl.expand_dims(tl.arange(0, 4), AXIS)
constexpr:
  AXIS: [2, -3]
error: {phase: compile, kind: shape}
---
title: Reshape keeps the row-major order
covers: [shape.reshape, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, flat, M: tl.constexpr, N: tl.constexpr, SHAPE: tl.constexpr):
      tile = tl.load(x + tl.arange(0, M)[:, None] + tl.arange(0, N)[None, :] * M)
      a = tl.arange(0, SHAPE[0])[:, None, None]
      b = tl.arange(0, SHAPE[1])[None, :, None]
      c = tl.arange(0, SHAPE[2])[None, None, :]
      tl.store(out + (a * SHAPE[1] + b) * SHAPE[2] + c, tl.reshape(tile, SHAPE))
      tl.store(flat + tl.arange(0, M * N), tl.ravel(tile.reshape(N, M)))
params:
  row: [(1, 1, (1, 1, 1)), (2, 4, (2, 2, 2)), (16, 8, (4, 1, 32)), (8, 128, (64, 8, 2)), (64, 32, (2, 256, 4))]
constexpr: {M: "row[0]", N: "row[1]", SHAPE: "row[2]"}
launch:
  num_warps: [2, 16]
inputs:
  x: rng.permutation(M * N).astype(int16).reshape(N, M).T
outputs:
  out: {expect: x.flatten()}
  flat: {expect: x.flatten()}
---
title: A reshape that may reorder keeps every element
covers: [shape.reshape]
kernel: |
  @triton.jit
  def kernel(x, reshaped, viewed):
      tile = tl.load(x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :])
      tl.store(reshaped + tl.arange(0, 256), tl.reshape(tile, [256], can_reorder=True))
      tl.store(viewed + tl.arange(0, 256), tl.view(tile, [256]))
inputs:
  x: rng.permutation(256).astype(int32)
outputs:
  reshaped: {shape: [256], dtype: int32, check: sorted(reshaped) == sorted(x)}
  viewed: {shape: [256], dtype: int32, check: sorted(viewed) == sorted(x)}
---
title: A tile of one element becomes a scalar
covers: [shape.reshape]
kernel: |
  @triton.jit
  def kernel(x, out):
      one = tl.load(x + tl.arange(0, 1)[:, None])
      tl.store(out, one.item())
      tl.store(out + 1, tl.reshape(one + 1, ()))
inputs:
  x: {value: [41], dtype: int32}
outputs:
  out: {expect: [41, 42], dtype: int32}
---
title: Reshape keeps the number of elements
covers: [shape.reshape]
kernel: |
  @triton.jit
  def kernel(SHAPE: tl.constexpr):
      tl.reshape(tl.arange(0, 16), SHAPE)
constexpr:
  SHAPE: [(4, 8), (2, 4), (4, -1)]
error: {phase: compile, kind: shape}
---
title: Transposing
covers: [shape.permute, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, M: tl.constexpr, N: tl.constexpr):
      i, j = tl.arange(0, M), tl.arange(0, N)
      tile = tl.load(x + i[:, None] * N + j[None, :])
      tl.store(out + j[:, None] * M + i[None, :], tl.trans(tile))
params:
  row: [(1, 16, int32), (4, 2, int64), (32, 32, int1), (64, 16, int8), (8, 128, float16), (64, 64, float32),
        (16, 32, float64)]
constexpr: {M: "row[0]", N: "row[1]"}
launch:
  num_warps: [1, 4, 16]
inputs:
  x: {shape: [M, N], dtype: "row[2]"}
outputs:
  out: {expect: x.T.copy()}
---
title: A square tile meets its own transpose
covers: [shape.permute, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, N: tl.constexpr):
      at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
      tile = tl.load(x + at)
      tl.store(out + at, tl.where((tile > 0).T, tile * 10, tile.T) + tl.load(x + at.T))
constexpr:
  N: [2, 8, 64]
inputs:
  x: {shape: [N, N], dtype: int32}
outputs:
  out: {expect: "np.ascontiguousarray(np.where(x.T > 0, x * 10, x.T) + x.T)"}
---
title: Permuting the axes of tiles of rank 3 to 5
covers: [shape.permute, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, SHAPE: tl.constexpr, DIMS: tl.constexpr, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(out + i, tl.permute(tl.load(x + i).reshape(SHAPE), DIMS.value).reshape(N))
params:
  row:
    - ((4, 8, 16), (0, 1, 2))
    - ((4, 8, 16), (1, 2, 0))
    - ((4, 8, 16), (2, 0, 1))
    - ((2, 1, 4), (2, 1, 0))
    - ((2, 16, 4, 8), (3, 1, 0, 2))
    - ((2, 4, 2, 8, 4), (4, 0, 3, 1, 2))
constexpr: {SHAPE: "row[0]", DIMS: "row[1]", N: math.prod(SHAPE)}
launch:
  num_warps: [1, 8]
inputs:
  x: rng.permutation(N).astype(int32).reshape(SHAPE)
outputs:
  out: {expect: x.transpose(DIMS).flatten()}
---
title: Trans swaps the last two axes unless told otherwise
covers: [shape.permute]
kernel: |
  @triton.jit
  def kernel(out):
      i = tl.arange(0, 64)
      tile = i.reshape(2, 4, 8)
      tl.store(out + i, tl.trans(tile).reshape(64))
      tl.store(out + 64 + i, tile.trans(2, 0, 1).reshape(64))
inputs:
  tile: np.arange(64, dtype=int32).reshape(2, 4, 8)
outputs:
  out: {expect: "np.append(tile.swapaxes(1, 2), tile.transpose(2, 0, 1))"}
---
title: A permutation names each axis once
covers: [shape.permute]
kernel: |
  @triton.jit
  def kernel(DIMS: tl.constexpr):
      tl.permute(tl.zeros([2, 4, 8], tl.int32), DIMS.value)
constexpr:
  DIMS: [(1, 0), (0, 1, 1), (1, 2, 3)]
error: {phase: compile, kind: shape}
---
title: Joining and interleaving
covers: [shape.join, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, y, joined, mixed, M: tl.constexpr, N: tl.constexpr):
      i, j = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
      a, b = tl.load(x + i * N + j), tl.load(y + i + j * M)
      tl.store(joined + (i * N + j)[:, :, None] * 2 + tl.arange(0, 2), tl.join(a, b))
      tl.store(mixed + i * 2 * N + tl.arange(0, 2 * N)[None, :], tl.interleave(b, a))
params:
  row: [(1, 1, int32), (4, 2, int8), (16, 64, float16), (128, 4, float64)]
constexpr: {M: "row[0]", N: "row[1]"}
launch:
  num_warps: [1, 8]
inputs:
  x: {shape: [M, N], dtype: "row[2]"}
  y: rng.integers(-9, 9, (N, M)).astype(row[2]).T
outputs:
  joined: {expect: "np.stack([x, y], -1).flatten()"}
  mixed: {expect: "np.stack([y, x], -1).flatten()"}
---
title: Join takes scalars, and broadcasts
covers: [shape.join, shape.split]
kernel: |
  @triton.jit
  def kernel(pair, pairs, back, m, n):
      tl.store(pair + tl.arange(0, 2), tl.join(m, n))
      tl.store(pairs + tl.arange(0, 8), tl.join(tl.arange(0, 4), n).reshape(8))
      first, second = tl.split(tl.join(m, n) * 2)
      tl.store(back, first - second)
inputs: {m: 5, n: 9}
outputs:
  pair: {expect: [5, 9], dtype: int32}
  pairs: {expect: [0, 9, 1, 9, 2, 9, 3, 9], dtype: int32}
  back: {expect: [-8], dtype: int32}
---
title: Splitting
covers: [shape.split, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, first, second, s, M: tl.constexpr, N: tl.constexpr):
      i, j = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
      a, b = tl.split(tl.load(x + (i * s[0] + j * s[1])[:, :, None] + tl.arange(0, 2) * s[2]))
      tl.store(first + i * N + j, a)
      tl.store(second + i * N + j, b)
params:
  shape: [(1, 1), (4, 2), (16, 64)]
  pair_axis: [0, 2]  # where the pair lies in memory
constexpr: {M: "shape[0]", N: "shape[1]"}
launch:
  num_warps: [1, 8]
inputs:
  x: np.moveaxis(rng.normal(size=np.insert(shape, pair_axis, 2)).astype(float32), pair_axis, 2)
  s: strides(x)
outputs:
  first: {expect: "x[..., 0].copy()"}
  second: {expect: "x[..., 1].copy()"}
---
title: Split needs a last axis of size 2
covers: [shape.split]
kernel: |
  @triton.jit
  def kernel():
      tl.split(tl.zeros([2, 4], tl.int32))
error: {phase: compile, kind: shape}
---
title: Cat keeps every element
covers: [shape.cat]
kernel: |
  @triton.jit
  def kernel(x, y, out, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(out + tl.arange(0, 2 * N), tl.cat(tl.load(x + i), tl.load(y + i), can_reorder=True))
constexpr:
  N: [128, 512]
inputs:
  x: {shape: [N], dtype: float32}
  y: {shape: [N], dtype: float32}
outputs:
  out: {shape: [2 * N], dtype: float32, check: "sorted(out) == sorted([*x, *y])"}
---
title: Flipping each axis
covers: [shape.flip, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out, SHAPE: tl.constexpr, DIM: tl.constexpr, N: tl.constexpr):
      at = tl.arange(0, N).reshape(SHAPE)
      tl.store(out + at, tl.flip(tl.load(x + at), DIM))
params:
  row: [((2,), 0, int8), ((256,), 0, float32), ((8, 32), 0, float16), ((8, 32), -1, int64), ((4, 8, 2), 1, bfloat16)]
constexpr: {SHAPE: "row[0]", DIM: "row[1]", N: math.prod(SHAPE)}
inputs:
  x: rng.choice(edge_values(row[2]), SHAPE)
outputs:
  out: {expect: "np.flip(x, DIM).copy()"}
---
title: Swizzling walks down groups of rows
covers: [shape.swizzle]
kernel: |
  @triton.jit
  def kernel(out, rows, columns, group):
      i, j = tl.program_id(0), tl.program_id(1)
      new_i, new_j = tl.swizzle2d(i, j, rows, columns, group)
      tl.store(out + new_i * columns + new_j, i * columns + j)
grid: [rows, columns]
inputs: {rows: 5, columns: 3, group: 3}
outputs:
  out:
    expect: [[0, 3, 6], [1, 4, 7], [2, 5, 8], [9, 11, 13], [10, 12, 14]]
    dtype: int32
---
title: Axes of size one are dropped and added
covers: [shape.squeeze]
kernel: |
  @triton.jit
  def kernel(out):
      i = tl.arange(0, 4)
      column = tl.unsqueeze(i, -1)
      tl.static_assert(tl.unsqueeze(column, 1).shape == (4, 1, 1))
      row = tl.squeeze(tl.unsqueeze(tl.unsqueeze(i, 0), 2), -1)
      tl.store(out + column * 4 + row, column * 10 + tl.squeeze(row, 0))
outputs:
  out: {expect: "np.arange(4)[:, None] * 10 + np.arange(4)", dtype: int32}
---
title: Only an axis of size one is dropped
covers: [shape.squeeze]
kernel: |
  @triton.jit
  def kernel(DIM: tl.constexpr):
      tl.squeeze(tl.zeros((4, 1), tl.int32), DIM)
constexpr: {DIM: [0, 2]}
error: {phase: compile, kind: shape}
---
title: Tiles are concatenated in order along any axis
covers: [shape.cat]
kernel: |
  @triton.jit
  def kernel(x, y, out, DIM: tl.constexpr):
      i = tl.reshape(tl.arange(0, 64), 2, 4, 8)
      both = tl.cat(tl.load(x + i), tl.load(y + i), dim=DIM)
      tl.static_assert(both.shape[DIM] == 2 * i.shape[DIM])
      tl.store(out + tl.arange(0, 128), tl.ravel(both))
constexpr: {DIM: [0, 1, -1]}
inputs:
  x: {shape: [2, 4, 8], dtype: float32}
  y: {shape: [2, 4, 8], dtype: float32}
outputs:
  out: {expect: "np.concatenate([x, y], DIM)"}
