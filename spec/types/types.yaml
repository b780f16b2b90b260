title: Each type describes itself
covers: [type.numbers, type.queries]
kernel: |
  @triton.jit
  def kernel(x, out, DTYPE: tl.constexpr):
      value = tl.load(x + tl.arange(0, 2))
      tl.static_assert(value.dtype == DTYPE)
      tl.static_assert(value.type.scalar == DTYPE)
      tl.static_assert(x.dtype.element_ty == DTYPE)
      tl.static_assert(x.dtype == tl.pointer_type(DTYPE))
      tl.store(out + 0, DTYPE.primitive_bitwidth)
      tl.store(out + 1, DTYPE.is_floating())
      tl.store(out + 2, DTYPE.is_int())
      tl.store(out + 3, DTYPE.is_int_signed())
      tl.store(out + 4, DTYPE.is_int_unsigned())
      tl.store(out + 5, DTYPE.is_fp8())
      tl.store(out + 6, DTYPE.is_ptr())
      tl.store(out + 7, DTYPE.fp_mantissa_width if DTYPE.is_floating() else DTYPE.int_bitwidth)
constexpr:
  DTYPE: [int8, uint8, int16, uint16, int32, uint32, int64, uint64, float8_e4m3fn, float8_e5m2, float16, bfloat16,
          float32, float64]
inputs:
  x: {shape: [2], dtype: DTYPE}
  floating: ("float" in DTYPE.name)
  width: 8 * DTYPE.itemsize
outputs:
  out:
    expect: >-
      [width, floating, not floating, DTYPE.kind == "i", DTYPE.kind == "u", floating and width == 8, False,
      finfo(DTYPE).nmant if floating else width]
    dtype: int32
---
title: Tiles, scalars and pointers have types
covers: [type.numbers, type.queries]
kernel: |
  @triton.jit
  def kernel(out):
      tile = tl.zeros([4, 8], tl.float16)
      tl.static_assert(isinstance(tile, tl.tensor))
      tl.static_assert(isinstance(tile.dtype, tl.dtype))
      tl.static_assert(isinstance(tile.type, tl.block_type))
      tl.static_assert(tile.type.is_block())
      tl.static_assert(tile.dtype.is_fp16() and not tile.dtype.is_bf16())
      tl.static_assert(tl.program_id(0).type == tl.int32)
      tl.static_assert(out.dtype == tl.pi32_t)
      tl.static_assert(out.dtype.is_ptr())
      tl.static_assert((out + tl.arange(0, 4)).dtype.element_ty == tl.int32)
      tl.static_assert((tile > 0).dtype == tl.int1 and tl.int1.is_bool())
      tl.static_assert(tl.void != tl.int32)
      tl.store(out + 0, tile.shape[0])
      tl.store(out + 1, tile.shape[1])
      tl.store(out + 2, tile.numel)
      tl.store(out + 3, len(tl.program_id(0).shape))
outputs:
  out: {expect: [4, 8, 32, 0], dtype: int32}
---
title: A type by its name in a signature
covers: [type.queries]
kernel: |
  POINTER = tl.constexpr(tl.str_to_ty("*fp16", None))

  @triton.jit
  def kernel(out):
      tl.static_assert(out.dtype == POINTER)
      tl.store(out, 1)
outputs:
  out: {expect: [1], dtype: float16}
---
title: Other vendors' fp8 types can be named
covers: [type.unavailable]
kernel: |
  @triton.jit
  def kernel(x, out):
      dtype: tl.constexpr = x.dtype.element_ty
      tl.store(out, dtype == tl.float8e4b8 or dtype == tl.float8e5b16 or dtype == tl.float8e4b15)
      tl.store(out + 1, tl.float8e4b8.is_fp8())
inputs:
  x: {shape: [1], dtype: float8_e4m3fn}
outputs:
  out: {expect: [0, 1], dtype: int32}
---
title: Other vendors' fp8 types have no values
covers: [type.unavailable]
kernel: |
  @triton.jit
  def kernel(x, E4: tl.constexpr):
      tl.store(x, tl.load(x).to(tl.float8e4b8 if E4 else tl.float8e5b16))
constexpr:
  E4: [true, false]
inputs:
  x: {shape: [1], dtype: float32}
error: {phase: compile, kind: unsupported}
---
title: A literal takes the first type that holds it
covers: [type.literal, const.assign]
kernel: |
  @triton.jit
  def kernel(out, VALUE: tl.constexpr, DTYPE: tl.constexpr):
      value = VALUE
      tl.static_assert(value.dtype == DTYPE)
      tl.store(out, value)
params:
  row:
    - (True, int1)
    - (-2**31, int32)
    - (2**31 - 1, int32)
    - (2**31, uint32)
    - (2**32, int64)
    - (-2**31 - 1, int64)
    - (2**63, uint64)
    - (0.1, float32)
    - (0.0, float32)
    - (-inf, float32)
    - (nan, float32)
    - (1e39, float64)
    - (-1e-40, float64)
constexpr: {VALUE: "row[0]", DTYPE: "row[1]"}
outputs:
  out: {expect: "[VALUE]", dtype: DTYPE}
---
title: No type holds an int beyond 64 bits
covers: [type.literal]
kernel: |
  @triton.jit
  def kernel(VALUE: tl.constexpr):
      value = VALUE
constexpr:
  VALUE: [2**64, -2**63 - 1]
error: {phase: compile, kind: value}
---
title: A constant is made a tensor on request
covers: [type.literal]
kernel: |
  @triton.jit
  def kernel(out):
      tl.static_assert(tl.to_tensor(1 << 40).dtype == tl.int64)
      tl.store(out, tl.to_tensor(-7) // tl.to_tensor(tl.to_tensor(2)))
outputs:
  out: {expect: [-3], dtype: int32}
