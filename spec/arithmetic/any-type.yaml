title: Comparisons on every pair of edge values
covers: [compare.values]
kernel: |
  @triton.jit
  def kernel(x, y, eq, ne, lt, le, gt, ge, not_lt):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.static_assert((a < b).dtype == tl.int1)
      tl.store(eq + i, a == b)
      tl.store(ne + i, a != b)
      tl.store(lt + i, a < b)
      tl.store(le + i, a <= b)
      tl.store(gt + i, a > b)
      tl.store(ge + i, a >= b)
      tl.store(not_lt + i, ~(a < b))
params:
  dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64, float16, bfloat16, float32, float64]
grid: [4]
inputs:
  x: edge_values(dtype).repeat(32)
  y: np.tile(edge_values(dtype), 32)
outputs:
  eq: {expect: x == y}
  ne: {expect: x != y}
  lt: {expect: x < y}
  le: {expect: x <= y}
  gt: {expect: x > y}
  ge: {expect: x >= y}
  not_lt: {expect: ~(x < y)}
---
title: A constant on the left of an operator
covers: [compare.values, int.divide, int.bitwise, int.shift]
kernel: |
  @triton.jit
  def kernel(out):
      i = tl.arange(1, 9)
      row = out + i - 1
      tl.store(row, 4 < i)
      tl.store(row + 8, 4 >= i)
      tl.store(row + 16, 100 // i)
      tl.store(row + 24, 100 % i)
      tl.store(row + 32, 100 - i)
      tl.store(row + 40, 100 >> i)
      tl.store(row + 48, 5 ^ i)
inputs:
  i: np.arange(1, 9)
outputs:
  out: {expect: "np.stack([4 < i, 4 >= i, 100 // i, 100 % i, 100 - i, 100 >> i, 5 ^ i])", dtype: int32}
---
title: Where selects without arithmetic
covers: [where.select]
kernel: |
  @triton.jit
  def kernel(keep, x, y, out):
      i = tl.arange(0, 32)
      tl.store(out + i, tl.where(tl.load(keep + i), tl.load(x + i), tl.load(y + i)))
params:
  dtype: [int1, int8, uint64, float8_e4m3fn, float16, bfloat16, float32, float64]
inputs:
  keep: {shape: [32], dtype: int1}
  x: edge_values(dtype)
  y: rng.permutation(x)
outputs:
  out: {expect: "np.where(keep, x, y)"}
---
title: The three operands of where broadcast
covers: [where.select, broadcast.implicit]
kernel: |
  @triton.jit
  def kernel(x, out, flag):
      i, j = tl.arange(0, 8)[:, None], tl.arange(0, 16)[None, :]
      row = tl.load(x + j)
      at = out + i * 16 + j
      tl.store(at, tl.where(i % 3 == 0, row, -1))
      tl.store(at + 128, tl.where(flag, i, row))
      tl.store(at + 256, tl.where(i < j, 7, flag))
      tl.store(at + 384, tl.where(True, row, i))
params:
  flag: [true, false]
inputs:
  x: {shape: [16], dtype: int32}
  i: np.arange(8)[:, None]
outputs:
  out:
    expect: >-
      np.stack([np.where(i % 3 == 0, x, -1), np.where(flag, i, x), np.where(i < np.arange(16), 7, flag), x + 0 * i])
    dtype: int32
---
title: A condition of another type is compared with zero
covers: [where.select]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 32)
      tl.store(out + i, tl.where(tl.load(x + i), 10, 20))
inputs:
  x: edge_values(int32)
outputs:
  out: {expect: "np.where(x != 0, 10, 20)", dtype: int32}
---
title: Operators as functions and as assignments
covers: [op.functions]
kernel: |
  @triton.jit
  def kernel(x, y, called, assigned, kept):
      i = tl.arange(0, 32)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.store(called + i, tl.sub(tl.mul(a, b), tl.add(a, 3, sanitize_overflow=False)))
      value = a
      value += b
      value *= 5
      value -= 1
      value <<= 3
      value |= 5
      value ^= b
      value &= 0xFFF
      value //= 3
      value %= 100
      value >>= 1
      tl.store(assigned + i, value)
      tl.store(kept + i, a)
inputs:
  x: {shape: [32], dtype: int32}
  y: {shape: [32], dtype: int32}
outputs:
  called: {expect: x * y - (x + 3)}
  assigned: {expect: (((((x + y) * 5 - 1) << 3 | 5) ^ y) & 0xFFF) // 3 % 100 >> 1}
  kept: {expect: x}
---
title: Constants may be raised to a power
covers: [op.power]
kernel: |
  @triton.jit
  def kernel(out, N: tl.constexpr):
      i = tl.arange(0, 2**N)
      tl.store(out + i, i * N**-0.5)
constexpr: {N: 4}
outputs:
  out: {expect: np.arange(16) / 2, dtype: float32}
---
title: A runtime value has no power operator
covers: [op.power]
kernel: |
  @triton.jit
  def kernel():
      tl.arange(0, 4) ** 2
error: {phase: compile, kind: unsupported}
