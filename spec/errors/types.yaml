title: A forgotten constexpr on a parameter
covers: [errors.report, const.evaluate]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, n)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)must be known at compile time, but n is a runtime int32.*`n: tl\.constexpr`'
  line: 'tl.arange'
---
title: A forgotten constexpr on a variable
covers: [errors.report, const.assign]
kernel: |
  @triton.jit
  def kernel(x, n):
      size = 16
      i = tl.arange(0, size)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)size is a runtime int32.*`size: tl\.constexpr = \.\.\.`'
  line: 'tl.arange'
---
title: A float offset
covers: [errors.report, pointer.arithmetic]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      tl.load(x + i / 2)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)a pointer moves by an integer, but the offset is fp32\[16\].*// and not /'
  line: 'x + i / 2'
---
title: A float loop bound
covers: [errors.report, for.range]
kernel: |
  @triton.jit
  def kernel(x, n):
      for k in range(n / 4):
          tl.store(x + k, 0.0)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)the bounds of a range are scalar integers, but one is fp32.*tl\.cdiv'
  line: 'range(n / 4)'
---
title: An accumulator that changes type
covers: [errors.report, loop.carried]
kernel: |
  @triton.jit
  def kernel(x, n):
      total = 0
      for k in range(n):
          total += tl.load(x + k)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)total is int32 before this loop, but fp32 inside it.*start total as tl\.float32'
  line: 'total += '
---
title: An accumulator that changes shape
covers: [errors.report, loop.carried]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      total = 0.0
      for k in range(n):
          total += tl.load(x + i)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)total is fp32 before this loop, but fp32\[16\] inside it.*tl\.zeros\(\(16,\), tl\.float32\)'
  line: 'total += '
---
title: A branch that changes a type
covers: [errors.report, if.merge]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      if n > 4:
          v = v.to(tl.float16)
      tl.store(x + i, v)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: 'v is fp32\[16\] before this `if`, but fp16\[16\] inside it'
  line: '.to(tl.float16)'
---
title: Arithmetic on a pointer that was never loaded
covers: [errors.report, pointer.arithmetic]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = (x + i) * 2.0
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)pointer<fp32> and fp32 cannot be combined.*tl\.load'
  line: '* 2.0'
---
title: An array indexed as in NumPy
covers: [errors.report, load.values]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = x[i]
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)a pointer cannot be indexed like an array.*tl\.load\(pointer \+ offsets\)'
  line: 'x[i]'
---
title: The arguments of a store swapped
covers: [errors.report, store.values]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.store(v, x + i)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: 'tl\.store needs a pointer, but got fp32\[16\]'
  line: 'tl.store'
---
title: A mask that is not a comparison
covers: [errors.report, load.mask]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      tl.load(x + i, mask=n)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)a mask must be int1, but got int32.*offsets < n'
  line: 'mask=n'
---
title: A fill value without a mask
covers: [errors.report, load.other]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      tl.load(x + i, other=0.0)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: argument
  match: 'this load has no mask'
  line: 'other=0.0'
---
title: Half precision in a math function
covers: [errors.report, math.types]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.exp(v.to(tl.float16))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)tl\.exp takes fp32 or fp64, but got fp16.*\.to\(tl\.float32\)'
  line: 'tl.exp'
---
title: A product of two types
covers: [errors.report, dot.operands]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      j = tl.arange(0, 32)
      a = tl.load(x + i[:, None] + j[None, :])
      tl.dot(a, tl.trans(a).to(tl.float16))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)but got fp32\[16, 32\] and fp16\[32, 16\].*a\.to\(b\.dtype\)'
  line: 'tl.dot'
---
title: A constant that does not fit
covers: [errors.report, promote.constant-range]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      i.to(tl.int8) + 200
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: value
  match: 'the constant 200 does not fit in int8'
  line: '+ 200'
---
title: The result of a helper that returns nothing
covers: [errors.operand]
kernel: |
  @triton.jit
  def double(v):
      v *= 2

  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.store(x + i, double(v) + 1)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: 'expected a tensor or a number, but got None'
  line: 'double(v) + 1'
---
title: A bias that is None
covers: [errors.operand]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      bias = None
      tl.store(x + i, v + bias)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)expected a tensor or a number, but got None.*if x is not None'
  line: 'v + bias'
