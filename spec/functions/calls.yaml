title: Positional, keyword, default and starred arguments
covers: [call.arguments]
kernel: |
  @triton.jit
  def affine(x, scale=2, shift=0):
      return x * scale + shift

  @triton.jit
  def total(terms):
      result = terms[0]
      for k in tl.static_range(1, len(terms)):
          result += terms[k]
      return result

  @triton.jit
  def kernel(out):
      i = tl.arange(0, 8)
      pair = (i, 3)
      tl.store(out + i, affine(i))
      tl.store(out + 8 + i, affine(shift=i, x=5))
      tl.store(out + 16 + i, affine(*pair, shift=affine(i, -1)))
      tl.store(out + 24 + i, total((i, 10, i * i)))
inputs:
  i: np.arange(8, dtype=int32)
outputs:
  out: {expect: "np.stack([2 * i, 10 + i, 2 * i, i + 10 + i * i])"}
---
title: Arguments are passed by value, and effects happen in order
covers: [call.arguments]
kernel: |
  @triton.jit(noinline=True)
  def record(pointer, value):
      value += 1
      tl.store(pointer, value)
      pointer += 1
      return value

  @triton.jit
  def kernel(out, n):
      result = record(out, n) * 100 + record(out, n + 5)
      tl.store(out + 1, n)
      tl.store(out + 2, result)
inputs: {n: 3}
outputs:
  out: {expect: [9, 3, 409], dtype: int32}
---
title: A call with the wrong arguments
covers: [call.arguments]
kernel: |
  @triton.jit
  def add(a, b):
      return a + b

  @triton.jit
  def kernel(MISTAKE: tl.constexpr):
      if MISTAKE == "few":
          add(1)
      elif MISTAKE == "many":
          add(1, 2, 3)
      else:
          add(1, c=2)
constexpr:
  MISTAKE: [few, many, unknown]
error: {phase: compile, kind: argument}
---
title: A plain Python function cannot be called
covers: [call.arguments]
kernel: |
  def double(x):
      return x * 2

  @triton.jit
  def kernel():
      double(tl.arange(0, 4))
error: {phase: compile}
---
title: Constants stay constants in a call
covers: [call.constants]
kernel: |
  @triton.jit
  def ramp(n, dtype, mode):
      values = tl.arange(0, n).to(dtype)
      return -values if mode == "down" else values

  @triton.jit
  def kernel(out):
      tl.store(out + tl.arange(0, triton.cdiv(7, 2)), ramp(4, tl.int8, "down"))
      tl.store(out + 4 + tl.arange(0, 8), ramp(triton.next_power_of_2(5), tl.float16, "up"))
outputs:
  out: {expect: [0, -1, -2, -3, 0, 1, 2, 3, 4, 5, 6, 7], dtype: int32}
---
title: A returned number is a runtime value
covers: [call.constants]
kernel: |
  @triton.jit
  def minus_seven():
      return -7

  @triton.jit
  def kernel(out):
      tl.store(out, minus_seven() // 2)
      tl.store(out + 1, tl.cdiv(7, 2).to(tl.int64))
outputs:
  out: {expect: [-3, 4], dtype: int32}
---
title: Several values are returned from several places
covers: [call.return, return.early]
kernel: |
  @triton.jit
  def classify(tile, key):
      if key == 0:
          return tile, 10
      if key == 1:
          tile += 1
      elif key == 2:
          return -tile, 20
      return tile * 2, key

  @triton.jit
  def kernel(out):
      i = tl.arange(0, 4)
      tile, extra = classify(i, tl.program_id(0))
      tl.store(out + tl.program_id(0) * 4 + i, tile + extra)
grid: [4]
inputs:
  i: np.arange(4, dtype=int32)
outputs:
  out: {expect: "np.stack([i + 10, 2 * i + 3, 20 - i, 2 * i + 3])"}
---
title: A bare return leaves only the function
covers: [call.return]
kernel: |
  @triton.jit
  def mark_if_odd(pointer, n):
      if n % 2 == 0:
          return
      tl.store(pointer, 1)

  @triton.jit
  def kernel(marks, out):
      pid = tl.program_id(0)
      mark_if_odd(marks + pid, pid)
      tl.store(out + pid, pid)
grid: [4]
outputs:
  marks: {expect: "np.ones(4, int32)", mask: np.arange(4) % 2 == 1}
  out: {expect: [0, 1, 2, 3], dtype: int32}
---
title: Every return has one type
covers: [call.return]
kernel: |
  @triton.jit
  def either(n):
      if n > 0:
          return tl.zeros([4], tl.int32)
      return tl.zeros([4], tl.float32)

  @triton.jit
  def kernel():
      either(tl.program_id(0))
error: {phase: compile, kind: type}
---
title: Functions as arguments
covers: [call.values]
kernel: |
  @triton.jit
  def square(x):
      return x * x

  @triton.jit
  def negate(x):
      return -x

  @triton.jit
  def twice(function, x):
      return function(function(x) + 1)

  @triton.jit
  def kernel(out, SQUARE: tl.constexpr):
      i = tl.arange(0, 8)
      tl.store(out + i, twice(square if SQUARE else negate, i))
constexpr:
  SQUARE: [true, false]
inputs:
  i: np.arange(8, dtype=int32)
outputs:
  out: {expect: (i * i + 1) ** 2 if SQUARE else i - 1}
---
title: Recursion that constants end
covers: [call.recursion]
kernel: |
  @triton.jit
  def power(x, N: tl.constexpr):
      if N == 1:
          result = x
      else:
          result = x * power(x, N - 1)
      return result

  @triton.jit
  def kernel(out):
      i = tl.arange(0, 8)
      tl.store(out + i, power(i, 5))
outputs:
  out: {expect: np.arange(8) ** 5, dtype: int32}
---
title: A mapped function branches for each element
covers: [call.map]
kernel: |
  @triton.jit
  def order(a, b):
      if a < b:
          return a, -1
      elif a == b:
          return a, 0
      else:
          return b, 1

  @triton.jit
  def kernel(x, y, smaller, signs):
      i, j = tl.arange(0, 16)[:, None], tl.arange(0, 32)[None, :]
      low, sign = tl.map_elementwise(order, tl.load(x + i), tl.load(y + j))
      tl.store(smaller + i * 32 + j, low)
      tl.store(signs + i * 32 + j, sign)
inputs:
  x: {shape: [16, 1], dtype: int32}
  y: {shape: [32], dtype: int32}
outputs:
  smaller: {expect: "np.minimum(x, y)"}
  signs: {expect: np.sign(x - y)}
---
title: A mapped function loops for each element
covers: [call.map]
kernel: |
  @triton.jit
  def triangle(n):
      total = 0
      for k in range(n):
          total += k + 1
      return total

  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 128)
      tl.store(out + i, tl.map_elementwise(triangle, tl.load(x + i)))
inputs:
  x: rng.integers(0, 9, 128).astype(int32)
outputs:
  out: {expect: x * (x + 1) // 2}
---
title: A mapped function takes elements in packs
covers: [call.map]
kernel: |
  @triton.jit
  def butterfly(a0, a1, b0, b1):
      return a0 - b0, a1 - b1, a0 + b0, a1 + b1

  @triton.jit
  def kernel(x, y, differences, sums):
      i = tl.arange(0, 512)
      difference, total = tl.map_elementwise(butterfly, tl.load(x + i), tl.load(y + i), pack=2)
      tl.store(differences + i, difference)
      tl.store(sums + i, total)
inputs:
  x: {shape: [512], dtype: int32}
  y: {shape: [512], dtype: int32}
outputs:
  differences: {expect: x - y}
  sums: {expect: x + y}
---
title: A constant chooses which return is reached
covers: [call.return, if.constant]
kernel: |
  @triton.jit
  def activate(x, NAME: tl.constexpr):
      if NAME == "relu":
          return tl.maximum(x, 0)
      if NAME == "square":
          return x * x
      return x

  @triton.jit
  def kernel(out):
      i = tl.arange(0, 8)
      tl.store(out + i, activate(i - 4, "relu"))
      tl.store(out + 8 + i, activate(i - 4, "square"))
      tl.store(out + 16 + i, activate(i - 4, None))
inputs:
  x: np.arange(-4, 4, dtype=int32)
outputs:
  out: {expect: "np.stack([np.maximum(x, 0), x * x, x])"}
---
title: A function takes any number of arguments
covers: [call.arguments]
kernel: |
  @triton.jit
  def total(first, *rest):
      for k in tl.static_range(len(rest)):
          first += rest[k]
      return first

  @triton.jit
  def kernel(out, n):
      tl.store(out, total(n) * 100 + total(n, 2, *(n, 4)))
inputs: {n: 3}
outputs:
  out: {expect: [312], dtype: int32}
---
title: A parameter is given only by name
covers: [call.arguments]
kernel: |
  @triton.jit
  def affine(v, *, scale, bias=1):
      return v * scale + bias

  @triton.jit
  def kernel(out, n, *, SCALE: tl.constexpr):
      tl.store(out, affine(n, scale=SCALE))
constexpr: {SCALE: 5}
inputs: {n: 3}
outputs:
  out: {expect: [16], dtype: int32}
---
title: A result that must be used is dropped
covers: [call.must-use]
kernel: |
  @triton.must_use_result("assign it")
  @triton.jit
  def moved(n):
      return n + 1

  @triton.jit
  def kernel(n):
      n = moved(n)
      moved(n + 1)
inputs: {n: 3}
error: {phase: compile, kind: value, match: '(?s)must be used.*assign it', line: n + 1}
