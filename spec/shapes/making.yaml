title: A range may start anywhere
covers: [arange.values, arange.length]
kernel: |
  @triton.jit
  def kernel(out, START: tl.constexpr, N: tl.constexpr):
      values = tl.arange(START, START + N)
      tl.static_assert(values.dtype == tl.int32 and values.shape[0] == N)
      tl.store(out + tl.arange(0, N), values)
constexpr:
  START: [0, 3, 2**31 - 2000]
  N: [1, 8, 1024]
outputs:
  out: {expect: START + np.arange(N), dtype: int32}
---
title: The length of a range is a power of two
covers: [arange.length]
kernel: |
  @triton.jit
  def kernel(START: tl.constexpr, END: tl.constexpr):
      tl.arange(START, END)
constexpr:
  START: [0, 1]
  END: 12 if START == 0 else 16
error: {phase: compile, kind: shape}
---
title: The bounds of a range are in order and not negative
covers: [arange.values]
kernel: |
  @triton.jit
  def kernel(BOUNDS: tl.constexpr):
      tl.arange(BOUNDS[0], BOUNDS[1])
constexpr:
  BOUNDS: [(8, 4), (4, 4), (-4, 4), (2**32, 2**32 + 4)]
error: {phase: compile, kind: value}
---
title: The bounds of a range are constants
covers: [arange.values]
kernel: |
  @triton.jit
  def kernel(n):
      tl.arange(0, n)
inputs: {n: 16}
error: {phase: compile, kind: type}
---
title: A dimension is a power of two, and a tile is not too large
covers: [shape.dimensions]
kernel: |
  @triton.jit
  def kernel(SHAPE: tl.constexpr):
      tl.full(SHAPE, 0, tl.int8)
constexpr:
  SHAPE: ["(3,)", (4, 6), (2048, 1024)]
error: {phase: compile, kind: shape}
---
title: A dimension is a constant
covers: [shape.dimensions]
kernel: |
  @triton.jit
  def kernel(n):
      tl.zeros([n], tl.int8)
inputs: {n: 16}
error: {phase: compile, kind: type}
---
title: Shapes are constants, and a scalar has none
covers: [shape.dimensions]
kernel: |
  @triton.jit
  def kernel(out):
      tile = tl.zeros((2, 1, 8), tl.int32)
      tl.static_assert(len(tile.shape) == 3 and len(tl.sum(tile).shape) == 0)
      tl.store(out + tl.arange(0, tile.shape[-1]), tl.TRITON_MAX_TENSOR_NUMEL)
outputs:
  out: {expect: "[2**20] * 8", dtype: int32}
---
title: Tiles filled with one value
covers: [shape.full]
kernel: |
  @triton.jit
  def kernel(out, n, DTYPE: tl.constexpr):
      at = out + tl.arange(0, 4)[:, None] * 8 + tl.arange(0, 8)[None, :]
      threes = tl.full([4, 8], 3, DTYPE)
      tl.static_assert(threes.dtype == DTYPE and tl.zeros_like(threes).dtype == DTYPE)
      tl.store(at, threes)
      tl.store(at + 32, tl.full(shape=(4, 8), value=n, dtype=DTYPE))
      tl.store(at + 64, tl.zeros((4, 8), dtype=DTYPE))
      tl.store(at + 96, tl.zeros_like(threes))
      tl.store(at + 128, tl.full((), 2, DTYPE))
constexpr:
  DTYPE: [int8, uint64, float16, bfloat16, float32, float64]
inputs: {n: 300}
outputs:
  out: {expect: "cast(np.array([3, n, 0, 0, 2]), DTYPE).repeat(32)"}
---
title: Operands broadcast from their last axes
covers: [broadcast.implicit, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, y, out, A: tl.constexpr, B: tl.constexpr, NA: tl.constexpr, NB: tl.constexpr):
      a = tl.load(x + tl.arange(0, NA).reshape(A))
      b = tl.load(y + tl.arange(0, NB).reshape(B))
      result = a * 100 + b
      tl.store(out + tl.arange(0, result.numel).reshape(result.shape), result)
params:
  shapes:
    - ((8, 1), (1, 4))
    - ((64, 32), (32,))
    - ((1,), (2, 128))
    - ((256, 1), (256, 4))
    - ((4, 1, 16), (8, 1))
    - ((2, 1, 4, 1, 2), (1, 8, 1, 2, 1))
constexpr: {A: "shapes[0]", B: "shapes[1]", NA: math.prod(A), NB: math.prod(B)}
launch:
  num_warps: [1, 8]
inputs:
  x: {shape: A, dtype: int32}
  y: {shape: B, dtype: int32}
outputs:
  out: {expect: x * 100 + y}
---
title: Unequal axes do not broadcast
covers: [broadcast.implicit]
kernel: |
  @triton.jit
  def kernel():
      tl.zeros([4, 8], tl.int32) + tl.arange(0, 4)
error: {phase: compile, kind: shape}
---
title: Broadcasting on request
covers: [broadcast.explicit]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i, j = tl.arange(0, 8)[:, None], tl.arange(0, 16)[None, :]
      row = tl.load(x + j)
      rows, columns = tl.broadcast(row, i)
      tl.store(out + 0, tl.sum(tl.broadcast_to(row, (8, 16))))
      tl.store(out + 1, tl.sum(i.broadcast_to(8, 4)))
      tl.store(out + 2, tl.sum(tl.broadcast_to(n, [2, 4])))
      tl.store(out + 3, tl.sum(rows))
      tl.store(out + 4, tl.sum(columns))
inputs:
  x: {shape: [16], dtype: int32}
  n: 5
outputs:
  out: {expect: "[8 * x.sum(), 4 * 28, 8 * n, 8 * x.sum(), 16 * 28]", dtype: int32}
---
title: Broadcasting on request adds no axis and shrinks none
covers: [broadcast.explicit]
kernel: |
  @triton.jit
  def kernel(SHAPE: tl.constexpr):
      tl.broadcast_to(tl.arange(0, 8), SHAPE)
constexpr:
  SHAPE: [(4, 8), "(4,)", "(16,)"]
error: {phase: compile, kind: shape}
