title: A tile of a billion elements
covers: [limits.tile]
kernel: |
  @triton.jit
  def kernel(x, n):
      tl.zeros((32768, 32768), tl.float32)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: 'has 1073741824 elements, and the limit is 1048576'
  line: '32768'
---
title: A broadcast to a billion elements
covers: [limits.tile]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 32768)
      i[:, None] + i[None, :]
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: shape
  match: 'has 1073741824 elements'
  line: 'i[:, None]'
---
title: A block too large for the GPU
covers: [limits.registers]
requires: [hardware-limits, extension]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 262144)
      tl.store(x + i, tl.load(x + i, mask=i < n) + 1, mask=i < n)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: launch
  kind: resource
  match: '(?s)2048 registers in each thread.*more warps'
  line: 'tl.arange'
---
title: A static loop of a billion steps
covers: [limits.unrolled]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, n):
      for k in tl.static_range(1000000000):
          tl.store(x, k)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: resource
  match: '(?s)passes 100000 operations.*use range'
  line: 'static_range'
---
title: Endless recursion
covers: [limits.calls]
requires: [extension]
kernel: |
  @triton.jit
  def forever(n, DEPTH: tl.constexpr):
      return forever(n, DEPTH + 1)

  @triton.jit
  def kernel(x, n):
      tl.store(x, forever(n, 0))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '(?s)calls to forever nest more than 48 deep.*compile-time condition'
  line: 'forever(n, DEPTH + 1)'
---
title: Branches nested too deeply
covers: [limits.nesting]
requires: [extension]
kernel: |
  @triton.jit
  def descend(x, n, LEFT: tl.constexpr):
      if LEFT > 0:
          if n > LEFT:
              if n < 2 * LEFT:
                  descend(x, n, LEFT - 1)

  @triton.jit
  def kernel(x, n):
      descend(x, n, 40)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: resource
  match: 'nest more than 64 deep'
  line: 'if n'
---
title: A constant of a billion bits
covers: [limits.constant]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(x, n):
      tl.store(x, 2 ** 1000000000 % 7)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: resource
  match: 'more than 8192 bits'
  line: '2 **'
