title: Every pair of integer types
covers: [promote.tiles]
kernel: |
  @triton.jit
  def kernel(x, y, sums, either, below, chosen, RESULT: tl.constexpr):
      i = tl.arange(0, 32)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.static_assert((a + b).dtype == RESULT and (b * a).dtype == RESULT)
      tl.static_assert((a | b).dtype == RESULT and tl.where(i < 9, b, a).dtype == RESULT)
      tl.store(sums + i, a + b)
      tl.store(either + i, b | a)
      tl.store(below + i, a < b)
      tl.store(chosen + i, tl.where(i % 2 == 0, a, b))
params:
  order: (int1, int8, uint8, int16, uint16, int32, uint32, int64, uint64)  # the later one wins
  left: [int1, int8, uint8, int16, uint16, int32, uint32, int64, uint64]
  right: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]
constexpr:
  RESULT: max(left, right, key=order.index)
where: order.index(left) <= order.index(right)
inputs:
  x: edge_values(left)
  y: rng.permutation(edge_values(right))
  a: x.astype(RESULT)
  b: y.astype(RESULT)
outputs:
  sums: {expect: a + b}
  either: {expect: a | b}
  below: {expect: a < b}
  chosen: {expect: np.where(np.arange(32) % 2 == 0, a, b)}
---
title: Every float type with every other type
covers: [promote.tiles]
kernel: |
  @triton.jit
  def kernel(x, y, sums, below, chosen, RESULT: tl.constexpr):
      i = tl.arange(0, 32)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.static_assert((a + b).dtype == RESULT and (b * a).dtype == RESULT)
      tl.static_assert(tl.where(i < 9, b, a).dtype == RESULT)
      tl.store(sums + i, b + a)
      tl.store(below + i, a < b)
      tl.store(chosen + i, tl.where(i % 2 == 0, a, b))
params:
  order: (bfloat16, float16, float32, float64)  # the later one wins
  left: [bfloat16, float16, float32, float64]
  right: [int1, int8, uint8, int16, uint16, int32, uint32, int64, uint64, bfloat16, float16, float32, float64]
constexpr:
  RESULT: float32 if left == bfloat16 != right else left
where: right not in order[order.index(left) + 1:]
inputs:
  x: edge_values(left)
  y: rng.permutation(edge_values(right))
  a: f64(cast(x, RESULT))
  b: f64(cast(y, RESULT))
outputs:
  sums: {expect: a + b, dtype: RESULT}
  below: {expect: a < b}
  chosen: {expect: np.where(np.arange(32) % 2 == 0, a, b), dtype: RESULT}
---
title: Fp8 with another float type
covers: [promote.tiles]
kernel: |
  @triton.jit
  def kernel(x, y, out, RESULT: tl.constexpr):
      i = tl.arange(0, 32)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.static_assert((a + b).dtype == RESULT and (b * a).dtype == RESULT)
      tl.store(out + i, a + b)
params:
  left: [float8_e4m3fn, float8_e5m2]
  right: [float8_e5m2, float16, bfloat16, float32]
constexpr:
  RESULT: float32 if right in (bfloat16, float32) else float16
where: left != right
inputs:
  x: edge_values(left)
  y: rng.permutation(edge_values(right))
outputs:
  out: {expect: f64(x) + f64(y), dtype: RESULT}
---
title: Fp8 does not mix with integers
covers: [promote.tiles]
kernel: |
  @triton.jit
  def kernel(x, y):
      tl.load(x) + tl.load(y)
params:
  left: [float8_e4m3fn, float8_e5m2]
  right: [int8, uint32]
inputs:
  x: {shape: [1], dtype: left}
  y: {shape: [1], dtype: right}
error: {phase: compile, kind: type}
---
title: A runtime scalar promotes like a tile
covers: [promote.tiles]
kernel: |
  @triton.jit
  def kernel(x, y, scale, step, scaled, moved):
      i = tl.arange(0, 32)
      product, total = tl.load(x + i) * scale, tl.load(y + i) + step
      tl.static_assert(product.dtype == tl.float32 and total.dtype == tl.int32)
      tl.store(scaled + i, product)
      tl.store(moved + i, total)
inputs:
  x: edge_values(float16)
  y: edge_values(int8)
  scale: 0.1
  step: 100
outputs:
  scaled: {expect: x.astype(float32) * float32(scale)}
  moved: {expect: y.astype(int32) + step}
---
title: Division widens narrow floats and makes floats of integers
covers: [promote.divide]
kernel: |
  @triton.jit
  def kernel(x, y, quotient, remainder, QUOTIENT: tl.constexpr, REMAINDER: tl.constexpr):
      i = tl.arange(0, 32)
      a, b = tl.load(x + i), tl.load(y + i)
      tl.static_assert((a / b).dtype == QUOTIENT and (a % b).dtype == REMAINDER)
      tl.store(quotient + i, a / b)
      tl.store(remainder + i, a % b)
params:
  row:  # left, right, type of /, type of %
    - (float16, float16, float32, float32)
    - (bfloat16, bfloat16, float32, float32)
    - (float16, bfloat16, float32, float32)
    - (float16, int64, float32, float32)
    - (uint8, bfloat16, float32, float32)
    - (int32, float32, float32, float32)
    - (float32, float64, float64, float64)
    - (float64, int8, float64, float64)
    - (int8, int8, float32, int8)
    - (int16, int64, float32, int64)
    - (uint32, uint8, float32, uint32)
constexpr: {QUOTIENT: "row[2]", REMAINDER: "row[3]"}
inputs:
  x: {value: "rng.integers(1, 100, 32)", dtype: "row[0]"}
  y: {value: "rng.choice([2, 4, 8, 16], 32)", dtype: "row[1]"}
outputs:
  quotient: {expect: f64(x) / f64(y), dtype: QUOTIENT, tolerance: {ulp: 2}}
  remainder: {expect: f64(x) % f64(y), dtype: REMAINDER}
---
title: Signed and unsigned integers do not divide
covers: [promote.divide]
kernel: |
  @triton.jit
  def kernel(x, y, OP: tl.constexpr):
      a, b = tl.load(x), tl.load(y)
      if OP == "floor":
          a // b
      else:
          b % a
params:
  signed: [int8, int64]
constexpr:
  OP: [floor, remainder]
inputs:
  x: {value: [6], dtype: signed}
  y: {value: [3], dtype: uint32}
error: {phase: compile, kind: type}
---
title: A constant of no higher kind takes the tile's type
covers: [promote.constant]
kernel: |
  @triton.jit
  def kernel(x, product, difference, chosen, C: tl.constexpr):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      tl.static_assert((a * C).dtype == a.dtype and (C - a).dtype == a.dtype)
      tl.static_assert(tl.where(i < 9, a, C).dtype == a.dtype)
      tl.store(product + i, a * C)
      tl.store(difference + i, C - a)
      tl.store(chosen + i, tl.where(i < 9, a, C))
params:
  row: [(int8, -128), (uint8, 255), (int16, True), (uint16, 3), (int32, -7), (uint32, 2**32 - 1), (int64, 2**40),
        (uint64, 2**64 - 1), (float16, 0.1), (float16, 3), (bfloat16, 0.375), (bfloat16, 3), (float32, 2**40),
        (float64, 0.1)]
  dtype: row[0]
constexpr:
  C: row[1]
inputs:
  x: edge_values(dtype)
  c: cast(C, dtype)
outputs:
  product: {expect: x * c}
  difference: {expect: c - x}
  chosen: {expect: np.where(np.arange(32) < 9, x, c)}
---
title: A constant of a higher kind takes its own type
covers: [promote.constant, promote.divide]
kernel: |
  @triton.jit
  def kernel(x, scaled, counted, halved):
      i = tl.arange(0, 32)
      a = tl.load(x + i)
      tl.static_assert((a * 0.5).dtype == tl.float32)
      tl.static_assert(((a > 0) + 1).dtype == tl.int32)
      tl.static_assert((a.to(tl.float16) / 2).dtype == tl.float32)
      tl.static_assert(tl.where(a > 0, 1, 0).dtype == tl.int32)
      tl.static_assert(tl.where(a > 0, 1.0, 0).dtype == tl.float32)
      tl.store(scaled + i, a * 0.5)
      tl.store(counted + i, (a > 0) + 1)
      tl.store(halved + i, tl.where(a > 0, a, 0.5))
params:
  dtype: [int8, int64]
inputs:
  x: edge_values(dtype)
outputs:
  scaled: {expect: x.astype(float32) * float32(0.5)}
  counted: {expect: (x > 0) + 1, dtype: int32}
  halved: {expect: np.where(x > 0, x.astype(float32), 0.5), dtype: float32}
---
title: A constant must fit the integer type that it takes
covers: [promote.constant-range]
kernel: |
  @triton.jit
  def kernel(x, C: tl.constexpr):
      tl.load(x) + C
params:
  row: [(int8, 200), (int8, -129), (uint8, 256), (int32, 2**31), (uint32, -1), (int64, 2**63)]
constexpr:
  C: row[1]
inputs:
  x: {shape: [1], dtype: "row[0]"}
error: {phase: compile, kind: value}
---
title: Comparisons and extrema give a constant its own type
covers: [promote.literal]
kernel: |
  @triton.jit
  def kernel(x, y, equal, below, larger):
      i = tl.arange(0, 32)
      half, byte = tl.load(x + i), tl.load(y + i)
      tl.static_assert(tl.maximum(half, 0.0).dtype == tl.float32)
      tl.static_assert(tl.maximum(half, 0).dtype == tl.float16)
      tl.static_assert(tl.minimum(byte, 1).dtype == tl.int32)
      tl.static_assert(tl.clamp(half, 0.0, 1.0).dtype == tl.float32)
      tl.static_assert(tl.fma(half, half, 1.0).dtype == tl.float32)
      tl.store(equal + i, half == 0.1)
      tl.store(below + i, byte < 200)
      tl.store(larger + i, tl.maximum(byte, 1000))
inputs:
  x: edge_values(float16)  # holds the fp16 nearest to 0.1
  y: edge_values(int8)
outputs:
  equal: {expect: np.zeros(32, bool)}
  below: {expect: np.ones(32, bool)}
  larger: {expect: np.full(32, 1000, int32)}
---
title: A float constant that meets fp64 keeps its digits
covers: [promote.exact]
kernel: |
  @triton.jit
  def kernel(x, out, equal):
      tl.store(out, 0.1)
      tl.store(out + 1, tl.load(x, mask=tl.program_id(0) > 0, other=0.1))
      tl.store(out + 2, tl.maximum(tl.load(x) - 1, 0.1))
      tl.store(equal, tl.load(x) == 0.1)
inputs:
  x: np.array([0.1])
outputs:
  out: {expect: [0.1, 0.1, 0.1], dtype: float64}
  equal: {expect: [true]}
---
title: A small constant made bf16 is the nearest bf16
covers: [promote.exact]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 32)
      tl.store(out + i, tl.load(x + i) * 1e-8)
inputs:
  x: {shape: [32], dtype: bfloat16}
outputs:
  out: {expect: x * cast(1e-8, bfloat16)}
---
title: A negative constant is below every unsigned value
covers: [promote.exact]
kernel: |
  @triton.jit
  def kernel(x, above, equal):
      i = tl.arange(0, 32)
      tl.store(above + i, tl.load(x + i) > -1)
      tl.store(equal + i, tl.load(x + i) == -1)
params:
  dtype: [uint32, uint64]
inputs:
  x: edge_values(dtype)
outputs:
  above: {expect: np.ones(32, bool)}
  equal: {expect: np.zeros(32, bool)}
---
title: Fp8 is divided in fp32
covers: [promote.divide]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      v = tl.load(x + i)
      tl.static_assert((v / v).dtype == tl.float32)
      tl.store(out + i, v / 1024 + v % v)
inputs:
  x: cast(np.array([1, -2, 0.5, 12]), float8_e5m2)
outputs:
  out: {expect: f64(x) / 1024, dtype: float32, tolerance: {ulp: 2}}
