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
