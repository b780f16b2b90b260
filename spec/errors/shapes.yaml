title: A length that is not a power of two
covers: [errors.report, arange.length]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 1000)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: '(?s)the length of tl\.arange\(0, 1000\) is 1000, which is not a power of two.*use 1024 elements'
  line: '1000'
---
title: Rows and columns without their axes
covers: [errors.report, broadcast.implicit]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      j = tl.arange(0, 32)
      tl.load(x + i * 32 + j)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: '(?s)the shapes \[16\] and \[32\] do not broadcast.*x\[:, None\]'
  line: 'i * 32 + j'
---
title: A tile stored through one pointer
covers: [errors.report, store.values]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.store(x, v)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: 'the value fp32\[16\] does not broadcast to a scalar pointer'
  line: 'tl.store'
---
title: A product without its transpose
covers: [errors.report, dot.shapes]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      j = tl.arange(0, 32)
      a = tl.load(x + i[:, None] + j[None, :])
      tl.dot(a, a)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: '(?s)tl\.dot needs equal inner sizes, but got fp32\[16, 32\] and fp32\[16, 32\].*tl\.trans\(b\)'
  line: 'tl.dot'
---
title: An axis that the tile lacks
covers: [errors.report, reduce.axis]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.sum(v, axis=1)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: 'the axis is 1, but the tile has rank 1'
  line: 'axis=1'
---
title: A reshape with -1
covers: [errors.report, shape.reshape]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.reshape(v, (4, -1))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: '(?s)the shape is \(4, -1\).*write every size out'
  line: '(4, -1)'
---
title: A branch on a whole tile
covers: [errors.report, if.runtime]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      if v > 0:
          tl.store(x + i, v)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: '(?s)`if` tests one element, but got int1\[16\].*tl\.where'
  line: 'if v > 0'
---
title: A mistake two calls deep
covers: [errors.calls]
kernel: |
  @triton.jit
  def inner(v):
      return v + tl.arange(0, 8)

  @triton.jit
  def outer(v):
      return inner(v)

  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      outer(v)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: 'the shapes \[16\] and \[8\] do not broadcast'
  line: 'v + tl.arange(0, 8)'
---
title: A mistake that a library function finds
covers: [errors.calls]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      w = tl.softmax(v, 2)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: 'the axis is 2, but the tile has rank 1'
  line: 'tl.softmax'
---
title: A forgotten mask
covers: [errors.report, memory.bounds]
requires: [checked-memory]
kernel: |
  @triton.jit
  def kernel(x):
      i = tl.arange(0, 128)
      tl.store(x + i, 0.0)
inputs:
  x: {shape: [64], dtype: float32}
error:
  phase: run
  kind: bounds
  match: '(?s)64.*mask'
  line: 'tl.store'
