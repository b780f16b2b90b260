title: Parameters may have defaults
covers: [arg.binding]
kernel: |
  @triton.jit
  def kernel(out, scale=3, shift=4, N: tl.constexpr = 2):
      i = tl.arange(0, N)
      tl.store(out + i, i * scale + shift)
inputs: {shift: 10}
outputs:
  out: {expect: [10, 13], dtype: int32}
---
title: A missing argument is an error
covers: [arg.binding]
kernel: |
  @triton.jit
  def kernel(n):
      pass
error: {phase: launch, kind: argument}
---
title: An unknown keyword is an error
covers: [arg.binding]
kernel: |
  @triton.jit
  def kernel():
      pass
launch: {num_wraps: 4}
error: {phase: launch, kind: argument}
---
title: A number's type follows from its value
covers: [arg.int, arg.scalars]
kernel: |
  @triton.jit
  def kernel(out, value):
      tl.static_assert(value.dtype == out.dtype.element_ty)
      tl.store(out, value)
params:
  row: [(0, int32), (-2**31, int32), (2**31 - 1, int32), (2**31, int64), (-2**63, int64), (2**63, uint64),
        (2**64 - 1, uint64), (True, int1), (False, int1), (0.1, float32), (1.0, float32), (-inf, float32)]
  value: row[0]
outputs:
  out: {expect: "[value]", dtype: "row[1]"}
---
title: An int beyond 64 bits is an error
covers: [arg.int]
kernel: |
  @triton.jit
  def kernel(n):
      pass
params:
  n: [2**64, -2**63 - 1]
error: {phase: launch, kind: argument}
---
title: None is a constant
covers: [arg.scalars]
kernel: |
  @triton.jit
  def kernel(bias, out):
      value = 1
      if bias is not None:
          value += tl.load(bias)
      tl.store(out, value)
params:
  given: [true, false]
inputs:
  bias: np.array([5], int32) if given else None
outputs:
  out: {expect: "[6 if given else 1]", dtype: int32}
---
title: Arguments of mixed widths arrive intact
covers: [arg.scalars, arg.int]
kernel: |
  @triton.jit
  def kernel(a, b, c, out, d, e, f):
      tl.store(out + 0, a)
      tl.store(out + 1, b)
      tl.store(out + 2, c)
      tl.store(out + 3, d)
      tl.store(out + 4, e)
      tl.store(out + 5, f)
inputs: {a: true, b: 2**40 + 3, c: -5, d: false, e: 2.5, f: -2**35}
outputs:
  out: {expect: "[a, b, c, d, e, f]", dtype: float64}
---
title: An array is a pointer to its first element
covers: [arg.pointer]
kernel: |
  @triton.jit
  def kernel(x, out, stride):
      tl.store(out, tl.load(x))
      tl.store(out + 1, tl.load(x + 1))
      tl.store(out + 2, tl.load(x + stride))
inputs:
  x: np.arange(20, dtype=int16).reshape(4, 5)[1:, 2::2]
  stride: strides(x)[0]
outputs:
  out: {expect: [7, 8, 12], dtype: int16}
---
title: Tuples of arrays and numbers
covers: [arg.tuple]
kernel: |
  @triton.jit
  def kernel(arrays, settings, out):
      i = tl.arange(0, 8)
      scale, inner = settings
      stride, shift = inner
      total = tl.zeros([8], tl.float32) + shift
      for k in tl.static_range(len(arrays)):
          total += tl.load(arrays[k] + i * stride) * scale
      tl.store(out + i, total)
inputs:
  arrays: (np.arange(8, dtype=int8), np.full(8, 0.25, float16))
  settings: (2.0, (1, 100))
outputs:
  out: {expect: np.arange(8) * 2 + 100.5, dtype: float32}
---
title: Constants of every kind
covers: [arg.constexpr]
kernel: |
  @triton.jit
  def kernel(out, SHAPE: tl.constexpr, DTYPE: tl.constexpr, MODE: tl.constexpr, SCALE: "tl.constexpr"):
      tile = tl.full(SHAPE, SCALE, DTYPE)
      tl.store(out, tl.sum(tile) if MODE == "sum" else tl.max(tile))
constexpr:
  SHAPE: (2, 4)
  DTYPE: float64
  MODE: [sum, max]
  SCALE: 0.1
outputs:
  out: {expect: "[0.8 if MODE == 'sum' else 0.1]", tolerance: {ulp: 1}}
---
title: A string needs a constexpr parameter
covers: [arg.constexpr]
kernel: |
  @triton.jit
  def kernel(mode):
      pass
params: {mode: fast}
error: {phase: launch, kind: argument}
---
title: An annotation fixes a scalar's type
covers: [arg.annotation]
kernel: |
  @triton.jit
  def kernel(out, wide: tl.int64, exact: tl.float64, byte: tl.uint8, count: int, scale: float):
      tl.static_assert(wide.dtype == tl.int64 and exact.dtype == tl.float64 and byte.dtype == tl.uint8)
      tl.static_assert(count.dtype == tl.int32 and scale.dtype == tl.float32)
      tl.store(out + 0, wide << 40)
      tl.store(out + 1, exact)
      tl.store(out + 2, byte + 100)
      tl.store(out + 3, count * scale)
inputs: {wide: 1, exact: 0.1, byte: 200, count: 3, scale: 2}
outputs:
  out: {expect: [2**40, 0.1, 44, 6], dtype: float64}
---
title: A const pointer can be read
covers: [arg.const]
kernel: |
  @triton.jit
  def kernel(x: tl.const, out):
      i = tl.arange(0, 4)
      tl.store(out + i, tl.load(x + i))
inputs:
  x: {shape: [4], dtype: float32}
outputs:
  out: {expect: x}
---
title: A const pointer cannot be written
covers: [arg.const]
kernel: |
  @triton.jit
  def kernel(x: tl.const):
      tl.store(x + tl.arange(0, 4), 0)
inputs:
  x: {shape: [4], dtype: float32}
error: {phase: compile, kind: type}
---
title: Specialising changes no result
covers: [arg.specialize]
kernel: |
  @triton.jit(do_not_specialize=["plain"], do_not_specialize_on_alignment=["unaligned"])
  def kernel(x, out, n, plain, unaligned):
      i = tl.arange(0, 64)
      tl.store(out + i, tl.load(x + i * n), mask=i < n)
      tl.store(out + 64 + i, tl.load(x + i * plain), mask=i < plain.to(tl.int64))
      tl.store(out + 128 + i, tl.load(x + i * unaligned), mask=i < unaligned)
params:
  n: [0, 1, 16, 17]
inputs:
  x: {shape: [64 * 17], dtype: float16}
  plain: n
  unaligned: n
outputs:
  out: {expect: "np.tile(x[np.arange(64) * n], (3, 1))", mask: np.arange(64) < n}
---
title: An argument equal to one is an ordinary scalar
covers: [arg.one]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      tl.store(out, n.to(tl.int64) << 40)
      tl.store(out + 1, tl.load(x) + n)
      tl.store(out + 2, (n - 8) // 2)
inputs:
  x: {value: [127], dtype: int8}
  n: 1
outputs:
  out: {expect: [2**40, 128, -3], dtype: int64}
---
title: A stride equal to one is assigned in a loop
covers: [arg.one, loop.carried]
kernel: |
  @triton.jit
  def kernel(x, out, x_stride, out_stride, n):
      for i in range(n):
          tl.store(out + i * out_stride, tl.load(x + i * x_stride))
          out_stride = x_stride
inputs:
  x: {shape: [8], dtype: int32}
  x_stride: 1
  out_stride: 1
  n: 8
outputs:
  out: {expect: x}
---
title: A kernel takes any number of arguments
covers: [arg.binding]
kernel: |
  @triton.jit
  def kernel(out, *terms):
      total = 0
      for k in tl.static_range(0, len(terms), 2):
          total += tl.load(terms[k]) * terms[k + 1]
      tl.store(out, total)

  def weighted(x, out):
      kernel[(1,)](out)
      kernel[(1,)](out[1:], x, 2, x[1:], 10, num_warps=2)
call: weighted
inputs:
  x: np.array([3, 4], int32)
outputs:
  out: {expect: [0, 46], dtype: int32}
