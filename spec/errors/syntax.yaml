title: Comparisons without brackets
covers: [errors.report, syntax.unsupported]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      inside = i > 0 & i < n
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '(?s)a chain of comparisons is not supported.*\(a < b\) & \(b < c\)'
  line: 'i > 0 & i < n'
---
title: A power of a tile
covers: [errors.report, op.power]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      v ** 2
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '(?s)\*\* takes only constants.*multiply'
  line: 'v ** 2'
---
title: The matrix product operator
covers: [errors.report, syntax.unsupported]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      j = tl.arange(0, 32)
      a = tl.load(x + i[:, None] + j[None, :])
      a @ tl.trans(a)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '(?s)@ is not supported.*use tl\.dot'
  line: 'a @ '
---
title: Assignment to an element
covers: [errors.report, syntax.unsupported]
kernel: |
  @triton.jit
  def kernel(x, n):
      x[0] = 1.0
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '(?s)assignment to an item is not supported.*tl\.store'
  line: 'x[0]'
---
title: A loop over a tile
covers: [errors.report, for.range]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      for each in v:
          tl.store(x, each)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '`for` takes range, tl\.range or tl\.static_range, not fp32\[16\]'
  line: 'in v'
---
title: A lambda as a combine function
covers: [errors.report, syntax.unsupported]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.reduce(v, 0, lambda a, b: a + b)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '(?s)lambda is not supported.*@triton\.jit'
  line: 'lambda'
---
title: A print without its prefix
covers: [errors.report, print.device]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      print(v)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)printing starts with a string, but got fp32\[16\].*print\("x", x\)'
  line: 'print(v)'
