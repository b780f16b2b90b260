title: A misspelt variable
covers: [errors.names, name.undefined]
kernel: |
  @triton.jit
  def kernel(x, n):
      offsets = tl.arange(0, 16)
      tl.store(x + ofsets, 0.0)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: name
  match: '(?s)ofsets is not defined.*did you mean offsets\?'
  line: 'x + ofsets'
---
title: A misspelt function
covers: [errors.names, name.undefined]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arrange(0, 16)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: name
  match: '(?s)tl has no attribute arrange.*did you mean tl\.arange\?'
  line: 'tl.arrange'
---
title: A misspelt keyword
covers: [errors.names, call.arguments]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      tl.load(x + i, masks=i < n)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: argument
  match: '(?s)load has no parameter masks.*did you mean mask\?'
  line: 'masks='
---
title: A function that lives in libdevice
covers: [errors.names]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.tanh(v)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: name
  match: '(?s)tl has no attribute tanh.*use tl\.extra\.libdevice\.tanh'
  line: 'tl.tanh'
---
title: A missing argument
covers: [errors.report, call.arguments]
kernel: |
  @triton.jit
  def kernel(x, n):
      acc = tl.zeros((16,))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: argument
  match: '(?s)zeros: missing a required argument: ''dtype''.*its parameters are shape, dtype'
  line: 'tl.zeros'
---
title: A plain global
covers: [errors.report, const.globals]
kernel: |
  BLOCK = 16

  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, BLOCK)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: name
  match: '(?s)cannot read the plain global BLOCK, which is 16.*BLOCK = tl\.constexpr\(\.\.\.\)'
  line: 'tl.arange'
---
title: A name set in one branch
covers: [errors.report, if.merge]
kernel: |
  @triton.jit
  def kernel(x, n):
      if n > 4:
          scale = 2.0
      tl.store(x, scale)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: name
  match: '(?s)scale is set in only one branch of the `if` on line.*beforehand'
  line: 'tl.store'
---
title: A name set inside a loop
covers: [errors.report, loop.scope]
kernel: |
  @triton.jit
  def kernel(x, n):
      for k in range(n):
          last = tl.load(x + k)
      tl.store(x, last)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: name
  match: 'last is first set inside the loop on line'
  line: 'tl.store'
---
title: A NumPy call
covers: [errors.host-call]
kernel: |
  import numpy as np

  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.store(x + i, np.exp(v))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '(?s)exp is NumPy''s, and cannot run in a kernel.*use tl\.exp'
  line: 'np.exp'
---
title: A NumPy dtype
covers: [errors.operand]
kernel: |
  import numpy as np

  @triton.jit
  def kernel(x, n):
      acc = tl.zeros((16,), np.float32)
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)must be a dtype of the language, not numpy\.float32.*tl\.float32'
  line: 'np.float32'
---
title: A PyTorch method
covers: [errors.names]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.store(x + i, v.unsqueeze(0))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: name
  match: '(?s)fp32\[16\] has no attribute unsqueeze.*x\[:, None\]'
  line: 'unsqueeze'
---
title: The shape of an array argument
covers: [errors.report, arg.pointer]
kernel: |
  @triton.jit
  def kernel(x, n):
      rows = x.shape[0]
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: value
  match: '(?s)a pointer has no shape to index.*pass sizes and strides as arguments'
  line: 'x.shape[0]'
---
title: A function of Python's math on a tile
covers: [errors.host-call]
kernel: |
  import math

  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.store(x + i, math.sqrt(v))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: type
  match: '(?s)math\.sqrt takes constants, but got a runtime fp32\[16\].*use tl\.sqrt'
  line: 'math.sqrt'
---
title: A helper without its decorator
covers: [errors.host-call]
kernel: |
  def double(v):
      return v * 2

  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.store(x + i, double(v))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: unsupported
  match: '(?s)double is a plain Python function.*@triton\.jit'
  line: 'double(v))'
---
title: Python's abs
covers: [errors.report, const.builtins]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 16)
      v = tl.load(x + i)
      tl.store(x + i, abs(v))
inputs:
  x: {shape: [64], dtype: float32}
  n: 16
error:
  phase: compile
  kind: name
  match: '(?s)Python''s abs is not available in a kernel.*use tl\.abs'
  line: 'abs(v)'
