title: A tiled copy with ragged edges
covers: [block.make, block.load, block.store]
kernel: |
  @triton.jit
  def kernel(x, out, m, n, s, ORDER: tl.constexpr):
      corner = (tl.program_id(0) * 16, tl.program_id(1) * 32)
      source = tl.make_block_ptr(x, (m, n), s, corner, (16, 32), ORDER)
      target = tl.make_block_ptr(base=out, shape=[m, n], strides=[n, 1], offsets=corner, block_shape=[16, 32],
                                 order=[1, 0])
      tl.store(target, tl.load(source, boundary_check=(0, 1)), boundary_check=(0, 1))
params:
  dtype: [int8, float16, float64]
  shape: [(1, 1), (32, 64), (17, 31)]
  order: [C, F]
constexpr:
  ORDER: (1, 0) if order == "C" else (0, 1)
where: dtype == float16 or (shape, order) == ((17, 31), "C")
grid: [cdiv(m, 16), cdiv(n, 32)]
inputs:
  m: shape[0]
  n: shape[1]
  x: rng.integers(-100, 100, shape).astype(dtype, order=order)
  s: strides(x)
outputs:
  out: {expect: np.ascontiguousarray(x)}
---
title: Padding on every side
covers: [block.load]
kernel: |
  @triton.jit
  def kernel(x, out, PADDING: tl.constexpr):
      box = tl.make_block_ptr(x, (5, 6), (6, 1), (-2, -3), (8, 16), (1, 0))
      at = tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :]
      tl.store(out + at, tl.load(box, boundary_check=(0, 1), padding_option=PADDING))
params:
  fill: [0, nan]
constexpr:
  PADDING: ("zero" if fill == 0 else "nan")
inputs:
  x: {shape: [5, 6], dtype: float32}
outputs:
  out: {expect: "np.pad(x, ((2, 1), (3, 7)), constant_values=fill)"}
---
title: Only the named axes are checked
covers: [block.load, block.store]
kernel: |
  @triton.jit
  def kernel(x, out):
      source = tl.make_block_ptr(x, (2, 3, 3), (32, 8, 1), (0, 0, 0), (2, 4, 8), (2, 1, 0))
      target = tl.make_block_ptr(out, (1, 1, 5), (32, 8, 1), (0, 0, 0), (2, 4, 8), (2, 1, 0))
      tl.store(target, tl.load(source, boundary_check=(1,), padding_option="zero"), boundary_check=(2,))
inputs:
  x: {shape: [2, 4, 8], dtype: int32}
outputs:
  out: {expect: "x * (np.arange(4) < 3)[:, None]", mask: np.arange(8) < 5}
---
title: Advancing gives a new pointer
covers: [block.advance, block.store]
kernel: |
  @triton.jit
  def kernel(x, out):
      first = tl.make_block_ptr(x, (64,), (1,), (0,), (16,), (0,))
      third = tl.advance(first, (32,))
      second = third.advance([-16])
      target = tl.make_block_ptr(out, (32,), (1,), (0,), (16,), (0,))
      tl.store(target, tl.load(first) * 100 + tl.load(second) * 10 + tl.load(third))
      tl.store(tl.advance(target, offsets=(16,)), 7)
inputs:
  x: {shape: [4, 16], dtype: int32}
outputs:
  out: {expect: "np.append(x[0] * 100 + x[1] * 10 + x[2], [7] * 16)", dtype: int32}
---
title: Matmul through block pointers
covers: [block.advance, block.load, block.store, kernel.matmul]
kernel: |
  @triton.jit
  def kernel(a, b, out, m, n, k):
      row, column = tl.program_id(0) * 64, tl.program_id(1) * 64
      left = tl.make_block_ptr(a, (m, k), (k, 1), (row, 0), (64, 32), (1, 0))
      right = tl.make_block_ptr(b, (k, n), (1, k), (0, column), (32, 64), (0, 1))
      acc = tl.zeros([64, 64], tl.float32)
      for _ in range(0, k, 32):
          x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
          y = tl.load(right, boundary_check=(0, 1), padding_option="zero")
          acc = tl.dot(x, y, acc)
          left, right = tl.advance(left, (0, 32)), tl.advance(right, (32, 0))
      target = tl.make_block_ptr(out, (m, n), (n, 1), (row, column), (64, 64), (1, 0))
      tl.store(target, acc.to(target.dtype.element_ty), boundary_check=(0, 1))
params:
  sizes: [(128, 64, 128), (80, 48, 112), (65, 33, 31)]
grid: [cdiv(m, 64), cdiv(n, 64)]
inputs:
  m: sizes[0]
  n: sizes[1]
  k: sizes[2]
  a: {value: "rng.integers(-4, 5, (m, k))", dtype: float16}
  b: {value: "rng.integers(-4, 5, (n, k))", dtype: float16}
outputs:
  out: {expect: f64(a) @ f64(b).T, dtype: float16, tolerance: {atol: 0}}
---
title: Offsets are int32
covers: [block.make]
kernel: |
  @triton.jit
  def kernel(x):
      tl.make_block_ptr(x, (8,), (1,), (tl.program_id(0).to(tl.int64),), (8,), (0,))
inputs:
  x: {shape: [8], dtype: float32}
error: {phase: compile, kind: type}
---
title: Every list has one entry for each axis
covers: [block.make]
kernel: |
  @triton.jit
  def kernel(x):
      tl.make_block_ptr(x, (2, 4), (4,), (0, 0), (2, 4), (1, 0))
inputs:
  x: {shape: [8], dtype: float32}
error: {phase: compile, kind: shape}
---
title: A block pointer takes no mask
covers: [block.load]
kernel: |
  @triton.jit
  def kernel(x):
      tl.load(tl.make_block_ptr(x, (8,), (1,), (0,), (8,), (0,)), mask=tl.arange(0, 8) < 4)
inputs:
  x: {shape: [8], dtype: float32}
error: {phase: compile, kind: argument}
---
title: A block store does not cast
covers: [block.store]
kernel: |
  @triton.jit
  def kernel(x):
      tl.store(tl.make_block_ptr(x, (8,), (1,), (0,), (8,), (0,)), tl.zeros([8], tl.float32))
inputs:
  x: {shape: [8], dtype: float16}
error: {phase: compile, kind: type}
---
title: A branch advances a block pointer
covers: [block.advance, if.merge]
kernel: |
  @triton.jit
  def kernel(x, out):
      pid = tl.program_id(0)
      box = tl.make_block_ptr(x, (16,), (1,), (0,), (16,), (0,))
      if pid == 1:
          box = tl.advance(box, (4,))
      tl.store(out + pid * 16 + tl.arange(0, 16), tl.load(box, boundary_check=(0,), padding_option="zero"))
grid: [2]
inputs:
  x: {shape: [16], dtype: float32}
outputs:
  out: {expect: "np.stack([x, np.pad(x[4:], (0, 4))])"}
---
title: Bools load as int8
covers: [block.load]
kernel: |
  @triton.jit
  def kernel(x, out):
      value = tl.load(tl.make_block_ptr(x, (8,), (1,), (0,), (8,), (0,)))
      tl.static_assert(value.dtype == tl.int8)
      tl.store(out + tl.arange(0, 8), value + value)
inputs:
  x: np.arange(8) % 3 == 0
outputs:
  out: {expect: 2 * x, dtype: int8}
