title: Constants are worked out by Python
covers: [const.evaluate]
kernel: |
  @triton.jit
  def kernel(out, N: tl.constexpr, NAME: tl.constexpr):
      tl.store(out + 0, (N << 70) >> 68)
      tl.store(out + 1, (1e300 * N) / 1e300)
      tl.store(out + 2, N / 2)
      tl.store(out + 3, tl.zeros([N * 2 - 2], tl.int8).shape[0] % -3)
      tl.store(out + 4, NAME == "relu")
      tl.store(out + 5, NAME is not None)
      tl.store(out + 6, N.value + True)
      tl.store(out + 7, ~N ^ 1)
constexpr: {N: 5, NAME: relu}
outputs:
  out: {expect: [20, 5, 2.5, -1, 1, 1, 6, -5], dtype: float32}
---
title: Assignment makes a number a runtime value
covers: [const.assign]
kernel: |
  @triton.jit
  def kernel(x, out):
      big, half = 2**31 - 1, 0.5
      dtype = tl.float16
      nothing = None
      tl.static_assert((tl.load(x) * half).dtype == tl.float32)
      tl.static_assert(nothing is None)
      tl.store(out, big + 1)
      tl.store(out + 1, (half * 6).to(dtype))
inputs:
  x: {shape: [1], dtype: float16}
outputs:
  out: {expect: [-2**31, 3], dtype: int64}
---
title: An assigned number is no size
covers: [const.assign]
kernel: |
  @triton.jit
  def kernel():
      n = 16
      tl.arange(0, n)
error: {phase: compile, kind: type}
---
title: A declared constant stays one
covers: [const.declare]
kernel: |
  @triton.jit
  def kernel(out, N: tl.constexpr):
      HALF: tl.constexpr = N // 2
      DTYPE: tl.constexpr = out.dtype.element_ty
      MODE: tl.constexpr = "up"
      step: tl.int64 = 3
      tl.static_assert(step.dtype == tl.int32 and MODE == "up")
      i = tl.arange(0, HALF)
      tl.store(out + i, (i * step).to(DTYPE))
constexpr: {N: 16}
outputs:
  out: {expect: np.arange(8) * 3, dtype: int16}
---
title: A constant is declared once
covers: [const.declare]
kernel: |
  @triton.jit
  def kernel():
      N: tl.constexpr = 4
      N: tl.constexpr = 8
error: {phase: compile, kind: name}
---
title: The globals that a kernel may read
covers: [const.globals]
kernel: |
  import math

  SIZE = tl.constexpr(8)
  MODE = tl.constexpr("fast")
  WIDE = tl.float64

  @triton.jit
  def kernel(out):
      i = tl.arange(0, SIZE)
      if MODE == "fast":
          tl.store(out + i, i.to(WIDE) * math.pi)
outputs:
  out: {expect: np.arange(8) * np.pi}
---
title: A plain global is an error
covers: [const.globals]
kernel: |
  SIZE = 8

  @triton.jit
  def kernel():
      tl.arange(0, SIZE)
error: {phase: compile, kind: name}
---
title: Builtins on constants
covers: [const.builtins]
kernel: |
  @triton.jit
  def kernel(out, N: tl.constexpr):
      i = tl.arange(0, min(N, 16, 8))
      tl.store(out + i, max(N, 3))
      tl.store(out + 8, int(N / 8))
      tl.store(out + 9, float("-inf"))
      tl.store(out + 10, len(i.shape))
      tl.store(out + 11, isinstance(i, tl.tensor))
      tl.store(out + 12, hasattr(i, "dtype"))
      tl.store(out + 13, getattr(tl, "int16").primitive_bitwidth)
constexpr: {N: 20}
outputs:
  out: {expect: "[20] * 8 + [2, -inf, 1, 1, 1, 16]", dtype: float32}
---
title: Min and max on runtime values
covers: [const.builtins]
kernel: |
  @triton.jit
  def kernel(out, n):
      i = tl.arange(0, 8)
      tl.store(out + i, max(min(i, n), 2, tl.program_id(0)))
inputs: {n: 5}
outputs:
  out: {expect: [2, 2, 2, 3, 4, 5, 5, 5], dtype: int32}
---
title: Float takes no runtime value
covers: [const.builtins]
kernel: |
  @triton.jit
  def kernel():
      float(tl.program_id(0))
error: {phase: compile, kind: type}
---
title: A constexpr function is ordinary Python
covers: [const.function]
kernel: |
  @triton.constexpr_function
  def accumulator(dtype):
      return tl.float32 if dtype.is_floating() else tl.int64

  @triton.constexpr_function
  def largest_power_within(n):
      return max(2**k for k in range(20) if 2**k <= n)

  @triton.jit
  def kernel(out, N: tl.constexpr):
      i = tl.arange(0, largest_power_within(N))
      tl.store(out + i, i.to(accumulator(i.dtype)) << 40)
constexpr: {N: 13}
outputs:
  out: {expect: np.arange(8) << 40}
