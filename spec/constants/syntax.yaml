title: Docstrings, pass, f-strings and lines that continue
covers: [syntax.supported]
kernel: |
  @triton.jit
  def kernel(
      out,  # a comment among the parameters
      N: tl.constexpr = 4,
  ):
      """A docstring, with ünïcödé."""
      i = tl.arange(0, N); pass
      tl.static_assert(f"size {N}" == "size 4", f"N is {N}")
      i + 1
      value = i \
          * 2
      tl.store(out + i, value)
outputs:
  out: {expect: [0, 2, 4, 6], dtype: int32}
---
title: Python that a kernel cannot hold
covers: [syntax.unsupported]
kernel: |
  @triton.jit
  def kernel(n, WHAT: tl.constexpr):
      if WHAT == "function":
          double = lambda x: x * 2
      elif WHAT == "handler":
          try:
              pass
          finally:
              pass
      elif WHAT == "module":
          import math
      elif WHAT == "deletion":
          del n
      elif WHAT == "mapping":
          table = {1: 2}
      else:
          for i in range(n):
              pass
          else:
              pass
constexpr:
  WHAT: [function, handler, module, deletion, mapping, otherwise]
inputs: {n: 3}
error: {phase: compile, kind: unsupported}
---
title: A name that does not exist
covers: [name.undefined]
kernel: |
  @triton.jit
  def kernel(WHERE: tl.constexpr):
      i = tl.arange(0, 4)
      if WHERE == "local":
          i + offset
      elif WHERE == "language":
          tl.arrange(0, 4)
      else:
          i.size_in_bytes
constexpr:
  WHERE: [local, language, tile]
error: {phase: compile, kind: name}
---
title: Names through submodules
covers: [name.modules]
kernel: |
  from triton.language.standard import cumsum

  @triton.jit
  def kernel(out):
      i = tl.core.arange(0, 4)
      same = tl.random.randint(7, i) == tl.randint(7, i)
      tl.store(out + i, cumsum(tl.math.abs(i - 2), 0) + tl.standard.sum(same.to(tl.core.int32)))
outputs:
  out: {expect: [6, 7, 7, 8], dtype: int32}
---
title: A chain of comparisons
covers: [syntax.chain]
kernel: |
  @triton.jit
  def counted(calls, v):
      tl.atomic_add(calls, 1)
      return v

  @triton.jit
  def kernel(calls, out, n, N: tl.constexpr):
      tl.static_assert(0 < N <= 8 != 9)
      tl.static_assert(not (8 < N < N // 0))
      i = tl.arange(0, N)
      inside = (1 < 2 <= counted(calls, i) < n) | (6 < (i & 7) < 9)
      tl.store(out + i, inside)
constexpr: {N: 8}
inputs: {n: 5, calls: "np.zeros(1, int32)"}
outputs:
  calls: {expect: calls + 1}
  out: {expect: "np.isin(np.arange(8), [2, 3, 4, 7])"}
---
title: An assignment inside an expression
covers: [const.assign]
kernel: |
  @triton.jit
  def kernel(out, n):
      total = 0
      for step in range(n):
          if (square := step * step) > 3:
              total += square
      tl.store(out, (half := total // 2) + half * 100)
inputs: {n: 4}
outputs:
  out: {expect: [606], dtype: int32}
---
title: No assignment in the test of a while
covers: [const.assign]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(n):
      while (n := n - 1) > 0:
          pass
inputs: {n: 4}
error: {phase: compile, kind: unsupported}
---
title: A bare annotation makes the next assignment a constant
covers: [const.declare]
kernel: |
  @triton.jit
  def kernel(out, SHAPE: tl.constexpr):
      ROWS: tl.constexpr
      COLUMNS: tl.constexpr
      ROWS, COLUMNS = SHAPE
      i = tl.arange(0, ROWS * COLUMNS)
      tl.store(out + i, i + -COLUMNS // 3)
constexpr: {SHAPE: "(2, 4)"}
outputs:
  out: {expect: np.arange(8) - 2, dtype: int32}
