title: Integer operators on every pair of edge values
covers: [int.wrap, int.bitwise]
kernel: |
  @triton.jit
  def kernel(x, y, sums, differences, products, negated, both, either, differing, inverted):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(sums + i, a + b)
      tl.store(differences + i, a - b)
      tl.store(products + i, a * b)
      tl.store(negated + i, -a)
      tl.store(both + i, a & b)
      tl.store(either + i, a | b)
      tl.store(differing + i, a ^ b)
      tl.store(inverted + i, ~a)
params:
  dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]
grid: [4]
inputs:
  x: edge_values(dtype).repeat(32)
  y: np.tile(edge_values(dtype), 32)
outputs:
  sums: {expect: x + y}
  differences: {expect: x - y}
  products: {expect: x * y}
  negated: {expect: -x}
  both: {expect: x & y}
  either: {expect: x | y}
  differing: {expect: x ^ y}
  inverted: {expect: ~x}
---
title: Overflow is seen by what follows it
covers: [int.wrap]
kernel: |
  @triton.jit
  def kernel(x, grows, halved, widened):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      tl.store(grows + i, a + 1 > a)
      tl.store(halved + i, a * 2 // 2)
      tl.store(widened + i, (a + 100).to(tl.int64))
params:
  dtype: [int8, uint8, int16, int32, uint32]
inputs:
  x: edge_values(dtype)
outputs:
  grows: {expect: x != iinfo(dtype).max}
  halved: {expect: x * 2 // 2}
  widened: {expect: (x + 100).astype(int64)}
---
title: Division rounds toward zero
covers: [int.divide]
kernel: |
  @triton.jit
  def kernel(x, y, quotient, remainder):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(quotient + i, a // b)
      tl.store(remainder + i, a % b)
params:
  dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]
grid: [8]
inputs:
  x: edge_values(dtype).repeat(32)
  divisors: np.tile(edge_values(dtype), 32)
  y: np.where((divisors == 0) | (divisors == -1) & (x == iinfo(dtype).min), 5, divisors).astype(dtype)
outputs:
  remainder: {expect: "np.fmod(x, y)"}
  quotient: {expect: (x - remainder) // y}
---
title: Division by a constant
covers: [int.divide]
kernel: |
  @triton.jit
  def kernel(x, quotient, remainder, DIVISORS: tl.constexpr):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      for k in tl.static_range(len(DIVISORS)):
          tl.store(quotient + k * 32 + i, a // DIVISORS[k])
          tl.store(remainder + k * 32 + i, a % DIVISORS[k])
params:
  dtype: [int8, int32, uint32, int64, uint64]
constexpr:
  DIVISORS: (1, 2, 3, 7, 64) + ((-4, -5) if dtype.kind == "i" else ())
inputs:
  x: edge_values(dtype)
  y: np.array(DIVISORS, dtype)[:, None]
outputs:
  remainder: {expect: "np.fmod(x, y)"}
  quotient: {expect: (x - remainder) // y}
---
title: Constants divide as in Python, and runtime values as in C
covers: [int.divide, const.evaluate]
kernel: |
  @triton.jit
  def kernel(out, n, N: tl.constexpr):
      tl.store(out + 0, N // 2)
      tl.store(out + 1, N % 2)
      tl.store(out + 2, n // 2)
      tl.store(out + 3, n % 2)
      assigned = N
      tl.store(out + 4, assigned // 2)
      tl.store(out + 5, assigned % 2)
constexpr: {N: -7}
inputs: {n: -7}
outputs:
  out: {expect: [-4, 1, -3, -1, -3, -1], dtype: int32}
---
title: A zero divisor in a lane that is not used does no harm
covers: [int.divide]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.arange(0, 64)
      divisor = tl.load(y + i)
      tl.store(out + i, tl.load(x + i) // divisor, mask=divisor != 0)
inputs:
  x: rng.integers(0, 100, 64).astype(int32)
  y: np.arange(64, dtype=int32) % 4
outputs:
  out: {expect: "x // np.maximum(y, 1)", mask: y != 0}
---
title: Floats have no floor division and no bitwise operators
covers: [int.divide, int.bitwise, int.shift]
kernel: |
  @triton.jit
  def kernel(x, OP: tl.constexpr):
      a = tl.load(x)
      if OP == "divide":
          a // 2
      elif OP == "both":
          a & a
      elif OP == "invert":
          ~a
      else:
          a << 1
constexpr:
  OP: [divide, both, invert, shift]
inputs:
  x: {shape: [1], dtype: float32}
error: {phase: compile, kind: type}
---
title: Division that rounds up
covers: [int.cdiv]
kernel: |
  @triton.jit
  def kernel(by_constant, by_scalar, n):
      i = tl.arange(0, 64)
      tl.store(by_constant + i, tl.cdiv(i, 16))
      tl.store(by_scalar + i, tl.cdiv(i - 20, n))
inputs:
  n: 7
  i: np.arange(64)
outputs:
  by_constant: {expect: np.ceil(i / 16), dtype: int32}
  by_scalar: {expect: np.trunc((i - 20 + n - 1) / n), dtype: int32}
---
title: Shifts by every count
covers: [int.shift]
kernel: |
  @triton.jit
  def kernel(x, left, right):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      count = tl.program_id(0).to(a.dtype)
      tl.store(left + tl.program_id(0) * 32 + i, a << count)
      tl.store(right + tl.program_id(0) * 32 + i, a >> count)
params:
  dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]
grid: [8 * dtype.itemsize]
inputs:
  x: edge_values(dtype)
  counts: np.arange(8 * dtype.itemsize, dtype=dtype)[:, None]
outputs:
  left: {expect: x << counts}
  right: {expect: x >> counts}
---
title: The left operand decides how a right shift fills
covers: [int.shift]
kernel: |
  @triton.jit
  def kernel(x, signed, unsigned, widened, powers):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      tl.static_assert((a >> i.to(tl.uint32)).dtype == tl.uint32)
      tl.store(signed + i, a >> i.to(tl.uint32))
      tl.store(unsigned + i, a.to(tl.uint32) >> i)
      tl.store(widened + i, a.to(tl.int8) << i)
      tl.store(powers + i, 1 << i)
inputs:
  x: rng.permutation(edge_values(int32))
  i: np.arange(32, dtype=int32)
outputs:
  signed: {expect: x >> i, dtype: uint32}
  unsigned: {expect: x.astype(uint32) >> i, dtype: uint32}
  widened: {expect: x.astype(int8).astype(int32) << i}
  powers: {expect: 1 << i}
---
title: The high half of a product
covers: [int.mulhi]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      tl.store(out + i, tl.umulhi(tl.load(x + i), tl.load(y + i)))
params:
  dtype: [int32, uint32, int64, uint64]
grid: [4]
inputs:
  x: edge_values(dtype).repeat(32)
  y: np.tile(edge_values(dtype), 32)
  width: 8 * dtype.itemsize
outputs:
  out:
    expect: (x.astype(object) % 2**width) * (y.astype(object) % 2**width) >> width
    dtype: dtype
---
title: The high half needs 32 or 64 bits
covers: [int.mulhi]
kernel: |
  @triton.jit
  def kernel(x):
      tl.umulhi(tl.load(x), tl.load(x))
params:
  dtype: [int16, float32]
inputs:
  x: {shape: [1], dtype: dtype}
error: {phase: compile, kind: type}
---
title: Logical operators
covers: [bool.logic]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.arange(0, 4)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(out + i, a & b)
      tl.store(out + 4 + i, a | b)
      tl.store(out + 8 + i, a ^ b)
      tl.store(out + 12 + i, ~a)
      tl.store(out + 16 + i, a.logical_and(b))
      tl.store(out + 20 + i, a.logical_or(b))
      tl.store(out + 24 + i, a < b)
      tl.store(out + 28 + i, a >= b)
      tl.store(out + 32 + i, a == b)
      tl.store(out + 36 + i, a & True | False)
inputs:
  x: [false, false, true, true]
  y: [false, true, false, true]
outputs:
  out:
    expect: np.stack([x & y, x | y, x ^ y, ~x, x & y, x | y, x < y, x >= y, x == y, x])
---
title: Adding and multiplying bools
covers: [bool.arithmetic]
kernel: |
  @triton.jit
  def kernel(x, y, sums, products):
      i = tl.arange(0, 4)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.static_assert((a + b).dtype == tl.int1)
      tl.store(sums + i, a + b)
      tl.store(products + i, a * b)
inputs:
  x: [false, false, true, true]
  y: [false, true, false, true]
outputs:
  sums: {expect: x | y, dtype: int32}
  products: {expect: x & y, dtype: int32}
