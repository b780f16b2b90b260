title: Only the branch that a constant takes is compiled
covers: [if.constant]
kernel: |
  @triton.jit
  def kernel(out, MODE: tl.constexpr):
      if MODE is None:
          value = tl.arange(0, 4)
      elif MODE == 1:
          value = 2.5
      elif not MODE:
          value = tl.full([4], 7, tl.int8)
      else:
          value = tl.arange(0, 3) + no_such_name
          raise ValueError("never compiled")
      tl.store(out + tl.arange(0, 4), value)
constexpr:
  MODE: [None, 1, 0]
outputs:
  out: {expect: "{None: [0, 1, 2, 3], 1: [2.5] * 4, 0: [7] * 4}[MODE]", dtype: float32}
---
title: Each program takes its own branch
covers: [if.runtime, if.merge]
kernel: |
  @triton.jit
  def kernel(x, out, marks):
      pid = tl.program_id(0)
      i = pid * 64 + tl.arange(0, 64)
      value, count = tl.load(x + i), 0
      if pid % 3 == 0:
          value *= 2
          extra = tl.sum(value)
      elif pid % 3 == 1:
          count += 1
          extra = 5
          if pid > 3:
              tl.store(marks + pid, 1)
              count += 10
      else:
          value, extra = -value, pid
      tl.store(out + i, value + extra + 100 * count)
grid: [8]
inputs:
  x: {shape: [8, 64], dtype: int32}
  pid: np.arange(8)[:, None]
outputs:
  out:
    expect: np.choose(pid % 3, [2 * x + 2 * x.sum(1, keepdims=True), x + 105 + 1000 * (pid > 3), pid - x])
    dtype: int32
  marks: {expect: "np.ones(8, int32)", mask: "np.isin(np.arange(8), [4, 7])"}
---
title: A condition of any type is compared with zero
covers: [if.runtime]
kernel: |
  @triton.jit
  def kernel(x, out):
      pid = tl.program_id(0)
      if tl.load(x + pid):
          tl.store(out + pid, 1)
      else:
          tl.store(out + pid, 2)
params:
  dtype: [int1, int8, int64, float32]
grid: [32]
inputs:
  x: edge_values(dtype)
outputs:
  out: {expect: "np.where(x != 0, 1, 2)", dtype: int32}
---
title: A tile of one element is a condition
covers: [if.runtime]
kernel: |
  @triton.jit
  def kernel(x, out):
      pid = tl.program_id(0)
      if tl.load(x + pid + tl.arange(0, 1)) > 0:
          tl.store(out + pid, 1)
grid: [4]
inputs:
  x: {value: [3, 0, -1, 2], dtype: int32}
outputs:
  out: {expect: "np.ones(4, int32)", mask: x > 0}
---
title: A branch that is not taken touches no memory
covers: [if.runtime, if.expression]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      pid = tl.program_id(0)
      far = x + pid.to(tl.int64) * (1 << 40)
      value = tl.load(far) if pid < n else -1
      if pid < n:
          value += tl.sum(tl.load(far + tl.arange(0, 4)))
      tl.store(out + pid, value)
grid: [3]
inputs:
  x: {value: [1, 2, 3, 4], dtype: int32}
  n: 1
outputs:
  out: {expect: [11, -1, -1], dtype: int32}
---
title: A tile of several elements is no condition
covers: [if.runtime]
kernel: |
  @triton.jit
  def kernel(x):
      if tl.arange(0, 4) > 1:
          tl.store(x, 1)
inputs:
  x: {shape: [1], dtype: int32}
error: {phase: compile, kind: shape}
---
title: Branches give tiles that were made in different ways
covers: [if.merge, shape.layout]
kernel: |
  @triton.jit
  def kernel(x, out):
      pid = tl.program_id(0)
      at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
      tile = tl.load(x + at)
      if pid == 0:
          result = tl.dot(tile, tile)
      elif pid == 1:
          result = tile.T.to(tl.float32)
      else:
          result = tl.zeros([32, 32], tl.float32)
      tl.store(out + pid * 1024 + at, result)
grid: [3]
inputs:
  x: {value: "rng.integers(1, 5, (32, 32))", dtype: float16}
outputs:
  out: {expect: "np.stack([f64(x) @ x, x.T, 0 * x])", dtype: float32}
---
title: A runtime branch cannot change a type or a shape
covers: [if.merge]
kernel: |
  @triton.jit
  def kernel(out, DTYPE: tl.constexpr, N: tl.constexpr):
      value = tl.zeros([4], tl.int32)
      if tl.program_id(0) > 0:
          value = tl.zeros([N], DTYPE)
      tl.store(out, tl.sum(value))
constexpr:
  DTYPE: [float32, int32]
  N: 8 if DTYPE == int32 else 4
inputs:
  out: {shape: [1], dtype: int32}
error: {phase: compile, kind: type}
---
title: A name from one branch only does not outlive the if
covers: [if.merge]
kernel: |
  @triton.jit
  def kernel(out):
      if tl.program_id(0) == 0:
          value = 1
      tl.store(out, value)
inputs:
  out: {shape: [1], dtype: int32}
error: {phase: compile, kind: name}
---
title: Conditional expressions
covers: [if.expression]
kernel: |
  @triton.jit
  def kernel(x, y, out, FLAG: tl.constexpr):
      pid = tl.program_id(0)
      i = tl.arange(0, 8 if FLAG else no_such_name)
      source = x if pid == 0 else y
      value = tl.load(source + i)
      tl.store(out + pid * 8 + i, (value if pid < 2 else -value) + (10 if pid % 2 else 20))
constexpr: {FLAG: true}
grid: [3]
inputs:
  x: {shape: [8], dtype: int32}
  y: {shape: [8], dtype: int32}
outputs:
  out: {expect: "np.stack([x + 20, y + 10, 20 - y])"}
---
title: The arms of a runtime conditional have one type
covers: [if.expression]
kernel: |
  @triton.jit
  def kernel():
      i = tl.arange(0, 4)
      value = i if tl.program_id(0) > 0 else i.to(tl.float32)
error: {phase: compile, kind: type}
---
title: And, or and not on runtime values
covers: [logic.operators]
kernel: |
  @triton.jit
  def kernel(scalars, tiles):
      pid, i = tl.program_id(0), tl.arange(0, 8)
      a, b = pid % 2 == 1, pid >= 2
      tl.store(scalars + pid, a and b)
      tl.store(scalars + 4 + pid, a or b)
      tl.store(scalars + 8 + pid, not a)
      tl.store(scalars + 12 + pid, a and not b or pid == 2)
      tl.store(tiles + pid * 8 + i, i > 2 and i < 6 or a)
grid: [4]
outputs:
  scalars: {expect: [[0, 0, 0, 1], [0, 1, 1, 1], [1, 0, 1, 0], [0, 1, 1, 0]], dtype: int1}
  tiles: {expect: "[[0, 0, 0, 1, 1, 1, 0, 0], [1] * 8] * 2", dtype: int1}
---
title: A constant that settles the result hides what follows
covers: [logic.operators]
kernel: |
  @triton.jit
  def kernel(out, bias, N: tl.constexpr):
      pid = tl.program_id(0)
      tl.store(out + pid, bias is not None and tl.load(bias) > 0)
      tl.store(out + 2 + pid, N > 0 or no_such_name)
      tl.store(out + 4 + pid, N > 0 and pid > 0)
      tl.store(out + 6 + pid, N - 4 or 9)
constexpr: {N: 4}
grid: [2]
inputs: {bias: None}
outputs:
  out: {expect: [0, 0, 1, 1, 0, 1, 9, 9], dtype: int32}
---
title: A runtime number or a constant is as in Python
covers: [logic.operators]
kernel: |
  @triton.jit
  def kernel(out):
      pid = tl.program_id(0)
      tl.store(out + pid, pid or 5)
grid: [3]
outputs:
  out: {expect: [5, 1, 2], dtype: int32}
---
title: A program returns early
covers: [return.early]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      pid = tl.program_id(0)
      if pid >= n:
          return
      i = pid * 256 + tl.arange(0, 256)
      value = tl.load(x + i)
      if pid % 2 == 1:
          value += 1
          if pid == 3:
              tl.store(out + pid, -1)
              return
      tl.store(out + pid, tl.sum(value))
grid: [7]
inputs:
  n: 5
  x: {shape: [n, 256], dtype: int32}
outputs:
  out:
    expect: "[x[0].sum(), x[1].sum() + 256, x[2].sum(), -1, x[4].sum(), 0, 0]"
    dtype: int32
    mask: np.arange(7) < n
---
title: A literal beside a loaded value takes its type
covers: [if.literal]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(ends, out):
      p = tl.program_id(0)
      start = 0 if p == 0 else tl.load(ends + p - 1)
      tl.static_assert(start.dtype == ends.dtype.element_ty)
      tl.store(out + p, tl.load(ends + p) - start)
params: {dtype: [int64, uint8, float16, float64]}
grid: [3]
inputs:
  ends: np.array([3, 4, 9], dtype)
outputs:
  out: {expect: [3, 1, 5], dtype: dtype}
---
title: Literals beside tiles, in tuples and beside each other
covers: [if.literal]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out, n):
      i = tl.arange(0, 4)
      tile, (half, low) = (i, (n, n.to(tl.uint32))) if n > 2 else (7, (0.5, -1))
      wide = 2**31 if n > 2 else -1
      tl.store(out + i, tile.to(tl.float64) + half + low * 10 + wide)
params: {n: [2, 3]}
outputs:
  out: {expect: "np.arange(4) + 33 + 2**31 if n > 2 else np.full(4, -3.5)", dtype: float64}
