title: A false static assertion stops compilation
covers: [assert.static]
kernel: |
  @triton.jit
  def kernel(N: tl.constexpr):
      tl.static_assert(N % 16 == 0, "N is a multiple of 16")
constexpr: {N: 8}
error: {phase: compile, kind: assert, match: N is a multiple of 16}
---
title: A static assertion takes no runtime value
covers: [assert.static]
kernel: |
  @triton.jit
  def kernel():
      tl.static_assert(tl.program_id(0) >= 0)
error: {phase: compile, kind: type}
---
title: One false lane of one program stops the kernel
covers: [assert.device]
requires: [device-assert]
kernel: |
  @triton.jit
  def kernel(x, STATEMENT: tl.constexpr):
      values = tl.load(x + tl.program_id(0) * 256 + tl.arange(0, 256))
      if STATEMENT:
          assert values != 700, "found 700"
      else:
          tl.device_assert(values != 700, "found 700")
constexpr:
  STATEMENT: [false, true]
launch: {debug: true}
grid: [4]
inputs:
  x: np.arange(1024, dtype=int32)
error: {phase: run, kind: assert, match: found 700}
---
title: Assertions that hold, are masked off or are not reached
covers: [assert.device]
kernel: |
  @triton.jit
  def kernel(out, n):
      i = tl.arange(0, 8)
      assert n > 0
      tl.device_assert(i < n, "in range", mask=i < 4)
      if n > 100:
          tl.device_assert(n < 0, "not reached")
      tl.store(out + i, i)
launch: {debug: true}
inputs: {n: 4}
outputs:
  out: {expect: np.arange(8), dtype: int32}
---
title: Without debug a false assertion does nothing
covers: [assert.device]
kernel: |
  @triton.jit
  def kernel(out, n):
      tl.device_assert(n < 0, "ignored")
      tl.store(out, n)
inputs: {n: 4}
outputs:
  out: {expect: [4], dtype: int32}
---
title: With debug an overflow stops the kernel
covers: [assert.overflow]
requires: [device-assert]
kernel: |
  @triton.jit
  def kernel(x, OP: tl.constexpr):
      a, b = tl.load(x), tl.load(x + 1)
      tl.store(x, a + b if OP == "add" else a - b if OP == "subtract" else a * b)
params:
  row: ["(int32, 2**31 - 1, 1, 'add')", "(uint8, 3, 4, 'subtract')", "(int16, 300, -300, 'multiply')"]
constexpr:
  OP: row[3]
launch: {debug: true}
inputs:
  x: np.array(row[1:3], row[0])
error: {phase: run, kind: assert}
---
title: With debug a result that just fits passes, and so does one that opts out
covers: [assert.overflow]
kernel: |
  @triton.jit
  def kernel(out, n):
      tl.store(out, n + 1)
      tl.store(out + 1, tl.add(n, 2, sanitize_overflow=False))
      tl.store(out + 2, tl.mul(n, 2, sanitize_overflow=False))
launch: {debug: true}
inputs:
  n: 2**31 - 2
outputs:
  out: {expect: [2**31 - 1, -2**31, -4], dtype: int32}
---
title: A launch may keep its asserts and let integers wrap
covers: [assert.overflow]
kernel: |
  @triton.jit
  def kernel(out, n):
      tl.device_assert(n > 0)
      tl.store(out, n + 2)
      tl.store(out + 1, n * 2)
launch: {debug: true, sanitize_overflow: false}
inputs:
  n: 2**31 - 2
outputs:
  out: {expect: [-2**31, -4], dtype: int32}
---
title: Constants are printed at compile time
covers: [print.static]
kernel: |
  @triton.jit
  def kernel(N: tl.constexpr):
      tl.static_print("block", N * 2)
constexpr: {N: 617}
prints: block\D+1234
---
title: Elements are printed at run time
covers: [print.device]
kernel: |
  @triton.jit
  def kernel(x):
      tl.device_print("element", tl.load(x + tl.arange(0, 2)))
params:
  dtype: [int32, int64, float16, float32]
inputs:
  x: {value: [-123, 567], dtype: dtype}
prints: (?s)(?=.*element)(?=.*-123)(?=.*567)
---
title: Printing in hexadecimal, and with print
covers: [print.device]
kernel: |
  @triton.jit
  def kernel(n):
      tl.device_print("bits", n, hex=True)
      print("value", n)
inputs: {n: 48879}
prints: (?s)bits.*beef.*value.*48879
---
title: An assertion in a function of elements holds where it is reached
covers: [assert.elementwise]
requires: [device-assert]
kernel: |
  @triton.jit
  def add(a, b):
      if b < 1000:
          tl.device_assert(a >= 0 and b >= 0, "negative")
      else:
          tl.device_assert(b >= 1000, "small")
      return a + b

  @triton.jit
  def kernel(x, out, HOW: tl.constexpr):
      i = tl.arange(0, 128)
      v = tl.load(x + i)
      if HOW == "reduce":
          v = tl.reduce(v, 0, add)
      elif HOW == "scan":
          v = tl.associative_scan(v, 0, add)
      else:
          v = tl.map_elementwise(add, v, v)
      tl.store(out + i, v)
constexpr: {HOW: [reduce, scan, map]}
launch: {debug: true}
inputs:
  x: np.arange(128, dtype=int32) * 10
outputs:
  out:
    expect: "dict(reduce=np.full(128, x.sum()), scan=np.cumsum(x), map=2 * x)[HOW]"
    dtype: int32
---
title: An assertion in a function of elements fails
covers: [assert.elementwise]
requires: [device-assert]
kernel: |
  @triton.jit
  def add(a, b):
      tl.device_assert(a >= 0 and b >= 0, "negative")
      return a + b

  @triton.jit
  def kernel(x, out, HOW: tl.constexpr):
      i = tl.arange(0, 128)
      v = tl.load(x + i)
      if HOW == "reduce":
          v = tl.reduce(v, 0, add)
      elif HOW == "scan":
          v = tl.associative_scan(v, 0, add)
      else:
          v = tl.map_elementwise(add, v, v)
      tl.store(out + i, v)
constexpr: {HOW: [reduce, scan, map]}
launch: {debug: true}
inputs:
  x: np.where(np.arange(128) == 77, -1, 2).astype(int32)
  out: np.zeros(128, int32)
error: {phase: run, kind: assert, match: negative, line: tl.device_assert}
---
title: Expecting zeros changes no value
covers: [assert.zero]
kernel: |
  @triton.jit
  def kernel(x, out, n):
      i = tl.arange(0, 4)
      tl.store(out + i, tl.expect_zero(tl.load(x + i), i < n))
params: {n: [2, 4]}
launch: {debug: n == 2}
inputs:
  x: np.array([0, -0.0, 3, 4], float32)
outputs:
  out: {expect: x}
---
title: An expected zero is not one
covers: [assert.zero]
requires: [device-assert]
kernel: |
  @triton.jit
  def kernel(x):
      i = tl.arange(0, 4)
      tl.expect_zero(tl.load(x + i), i < 3)
launch: {debug: true}
inputs:
  x: np.array([0, 0, 3, 4], float32)
error: {phase: run, kind: assert}
