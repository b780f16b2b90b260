title: Break leaves a for loop at once
covers: [loop.break]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, out, visited, n):
      pid = tl.program_id(0)
      total = 0
      for i in range(n):
          tl.store(visited + pid * n + i, 1)
          value = tl.load(x + pid * n + i)
          if value < 0:
              total += 100
              break
          total += value
      tl.store(out + pid, total)
grid: [3]
inputs:
  n: 4
  x: np.array([[1, 2, -1, 4], [-1, 5, 5, 5], [1, 2, 3, 4]], int32)
outputs:
  out: {expect: [103, 100, 10], dtype: int32}
  visited: {expect: "np.ones((3, 4), int32)", mask: "np.arange(4) <= [[2], [0], [3]]"}
---
title: Break ends a while True
covers: [loop.break]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 128)
      values = tl.load(x + i)
      while True:
          values *= 2
          if tl.max(values) > 1000:
              break
      tl.store(out + i, values)
inputs:
  x: rng.permutation(128).astype(int32)
outputs:
  out: {expect: x * 8}
---
title: Break and continue act on the innermost loop
covers: [loop.break, loop.continue]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out, n):
      trace = 0
      for i in range(1, n):
          if i == 2:
              continue
          for j in range(1, n):
              if j > i:
                  break
              if j == 3:
                  continue
              trace = trace * 10 + j
      tl.store(out, trace)
inputs: {n: 5}
outputs:
  out: {expect: [112124], dtype: int32}
---
title: Continue in a while loop tests the condition again
covers: [loop.continue]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out, n):
      i = 0
      while i < n:
          i += 1
          if i % 3 == 0:
              continue
          tl.store(out + i, i)
inputs: {n: 6}
outputs:
  out: {expect: np.arange(8), dtype: int32, mask: "np.isin(np.arange(8), [1, 2, 4, 5])"}
---
title: Leaving a static loop on constant and runtime conditions
covers: [loop.break, loop.continue, for.static]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out):
      pid = tl.program_id(0)
      trace = 0
      for i in tl.static_range(1, 9):
          if i == 2:
              continue
          if i == 6:
              break
          if i > pid:
              break
          trace = trace * 10 + i
      tl.store(out + pid, trace)
grid: [8]
outputs:
  out: {expect: [0, 1, 1, 13, 134, 1345, 1345, 1345], dtype: int32}
---
title: A function returns a value from inside its loops
covers: [loop.return]
requires: [extension]
kernel: |
  @triton.jit
  def smallest_factor(n):
      factor = 2
      while factor < n:
          for multiple in range(factor, n + 1, factor):
              if multiple == n:
                  return factor
          factor += 1
      return n

  @triton.jit
  def kernel(out):
      tl.store(out + tl.program_id(0), smallest_factor(tl.program_id(0) + 2))
grid: [8]
outputs:
  out: {expect: [2, 3, 2, 5, 2, 7, 2, 3], dtype: int32}
---
title: A program ends from inside a loop
covers: [loop.return]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out, n):
      pid = tl.program_id(0)
      for i in range(n):
          if i == pid:
              return
          tl.store(out + pid * 4 + i, i)
      tl.store(out + pid * 4 + 3, 3)
grid: [4]
inputs: {n: 3}
outputs:
  out: {expect: "[[0, 1, 2, 3]] * 4", dtype: int32, mask: "np.arange(4) < [[0], [1], [2], [4]]"}
