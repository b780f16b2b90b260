title: A tiled copy with ragged edges
covers: [descriptor.make, descriptor.load, descriptor.store]
kernel: |
  @triton.jit
  def kernel(x, out, m, n):
      source = tl.make_tensor_descriptor(x, [m, n], [n, 1], [8, 32])
      target = tl.make_tensor_descriptor(out, shape=[m, n], strides=[n, 1], block_shape=[8, 32])
      tl.static_assert(isinstance(source, tl.tensor_descriptor) and source.dtype == x.dtype.element_ty)
      corner = [tl.program_id(0) * source.block_shape[0], tl.program_id(1) * source.block_shape[1]]
      target.store(corner, source.load(corner))
params:
  dtype: [int8, bfloat16, float32]
  m: [8, 13]
  n: 32 if m == 8 else 80
grid: [cdiv(m, 8), cdiv(n, 32)]
inputs:
  x: {shape: [m, n], dtype: dtype}
outputs:
  out: {expect: x}
---
title: A box of each rank
covers: [descriptor.make, descriptor.load]
kernel: |
  @triton.jit
  def kernel(x, out, SHAPE: tl.constexpr, STRIDES: tl.constexpr, corner, BLOCK: tl.constexpr):
      source = tl.make_tensor_descriptor(x, SHAPE.value, STRIDES.value, BLOCK.value)
      box = tl.load_tensor_descriptor(source, corner)
      tl.store(out + tl.arange(0, box.numel), box.reshape(box.numel))
params:
  rank: [1, 3, 5]
constexpr:
  SHAPE: (2, 3, 2, 5, 12)[-rank:]
  STRIDES: strides(np.zeros(SHAPE))
  BLOCK: (2, 2, 1, 4, 8)[-rank:]
inputs:
  x: {shape: SHAPE, dtype: float32}
  corner: (0, 2, 1, 2, 8)[-rank:]
outputs:
  out: {expect: "np.pad(x, (0, 4))[tuple(slice(c, c + b) for c, b in zip(corner, BLOCK))].flatten()"}
---
title: Padding on every side
covers: [descriptor.load]
kernel: |
  @triton.jit
  def kernel(x, out, PADDING: tl.constexpr):
      source = tl.make_tensor_descriptor(x, [5, 6], [8, 1], [8, 16], padding_option=PADDING)
      tl.store(out + tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :], source.load([-2, -4]))
params:
  fill: [0, nan]
constexpr:
  PADDING: ("zero" if fill == 0 else "nan")
inputs:
  x: {shape: [5, 8], dtype: float32}
outputs:
  out: {expect: "np.pad(x[:, :6], ((2, 1), (4, 6)), constant_values=fill)"}
---
title: A store casts, and skips what is beyond the shape
covers: [descriptor.store]
kernel: |
  @triton.jit
  def kernel(x, out):
      target = tl.make_tensor_descriptor(out, [5, 8], [16, 1], [8, 16])
      value = tl.load(x + tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :])
      tl.store_tensor_descriptor(target, [0, 0], value)
inputs:
  x: {shape: [8, 16], dtype: float32}
outputs:
  out: {expect: x, dtype: float16, mask: "(np.arange(8) < 5)[:, None] & (np.arange(16) < 8)"}
---
title: Matmul through descriptors
covers: [descriptor.load, descriptor.store, kernel.matmul]
kernel: |
  @triton.jit
  def kernel(a, b, out, m, n, k):
      left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [64, 32])
      right = tl.make_tensor_descriptor(b, [n, k], [k, 1], [64, 32])
      target = tl.make_tensor_descriptor(out, [m, n], [n, 1], [64, 64])
      row, column = tl.program_id(0) * 64, tl.program_id(1) * 64
      acc = tl.zeros([64, 64], tl.float32)
      for start in range(0, left.shape[1], 32):
          acc = tl.dot(left.load([row, start]), right.load([column, start]).T, acc)
      target.store([row, column], acc.to(tl.float16))
params:
  sizes: [(128, 64, 128), (65, 72, 104)]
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
title: Programs update one box atomically
covers: [descriptor.atomic]
kernel: |
  @triton.jit
  def kernel(x, out):
      value = tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64)).reshape(8, 8)
      target = tl.make_tensor_descriptor(out, [45, 8], [8, 1], [8, 8])
      target.atomic_add([0, 0], value)
      target.atomic_max([8, 0], value)
      target.atomic_min([16, 0], value)
      target.atomic_and([24, 0], value)
      target.atomic_or([32, 0], value)
      target.atomic_xor([40, 0], value)
grid: [3]
inputs:
  x: {shape: [3, 8, 8], dtype: int32}
  out: np.full((45, 8), 6, int32)
  updates: (np.add, np.maximum, np.minimum, np.bitwise_and, np.bitwise_or, np.bitwise_xor)
outputs:
  out: {expect: "np.concatenate([update.reduce(x, initial=6) for update in updates])[:45]"}
---
title: Rows are gathered and scattered
covers: [descriptor.gather]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, sources, targets, out):
      i = tl.arange(0, 8)
      rows = tl.make_tensor_descriptor(x, [10, 32], [32, 1], [1, 16]).gather(tl.load(sources + i), 16)
      tl.make_tensor_descriptor(out, [8, 16], [16, 1], [1, 16]).scatter(rows, tl.load(targets + i), 0)
inputs:
  x: {shape: [10, 32], dtype: float32}
  sources: {value: [9, 0, 3, 3, 10, 1, 7, 2], dtype: int32}
  targets: rng.permutation(8).astype(int32)
outputs:
  out: {expect: "np.pad(x, (0, 1))[sources, 16:32][np.argsort(targets)]"}
---
title: The last axis of a block has 16 bytes
covers: [descriptor.make]
kernel: |
  @triton.jit
  def kernel(x):
      tl.make_tensor_descriptor(x, [8, 8], [8, 1], [8, 4])
inputs:
  x: {shape: [8, 8], dtype: float16}
error: {phase: compile, kind: shape}
---
title: The last stride is one
covers: [descriptor.make]
kernel: |
  @triton.jit
  def kernel(x):
      tl.make_tensor_descriptor(x, [8, 8], [1, 8], [8, 8])
inputs:
  x: {shape: [8, 8], dtype: float16}
error: {phase: compile, kind: value}
---
title: A stored value has the shape of the block
covers: [descriptor.store]
kernel: |
  @triton.jit
  def kernel(x):
      tl.make_tensor_descriptor(x, [8, 8], [8, 1], [8, 8]).store([0, 0], tl.zeros([4, 8], tl.float16))
inputs:
  x: {shape: [8, 8], dtype: float16}
error: {phase: compile, kind: shape}
---
title: Narrow floats are raised and lowered through a descriptor
covers: [descriptor.atomic]
kernel: |
  @triton.jit
  def kernel(x, high, low):
      i = tl.arange(0, 4)[:, None] * 32 + tl.arange(0, 32)[None, :]
      block = tl.load(x + tl.program_id(0) * 128 + i)
      tl.make_tensor_descriptor(high, [3, 24], [24, 1], [4, 32]).atomic_max([0, 0], block)
      tl.make_tensor_descriptor(low, [3, 24], [24, 1], [4, 32]).atomic_min([0, 0], block)
params: {dtype: [float16, bfloat16]}
grid: [3]
inputs:
  x: {shape: [3, 4, 32], dtype: dtype}
  high: {shape: [3, 24], dtype: dtype}
  low: {shape: [3, 24], dtype: dtype}
outputs:
  high: {expect: "np.maximum(f64(high), f64(x)[:, :3, :24].max(0))"}
  low: {expect: "np.minimum(f64(low), f64(x)[:, :3, :24].min(0))"}
---
title: A descriptor rounds to tf32, ties to even, only if asked
covers: [descriptor.tf32]
kernel: |
  @triton.jit
  def kernel(source, out):
      tl.store(out + tl.arange(0, 32), source.load([0]))
params: {rounds: [false, true]}
inputs:
  x: np.append(1 + np.arange(28) / 4096, [-2 + 2**-12, -0.0, np.inf, np.nan]).astype(float32)
  source: descriptor(x, [32], round_f32_to_tf32=rounds)
outputs:
  out: {expect: "np.round(x * 1024) / 1024 if rounds else x", dtype: float32}
