title: An offset of any integer type moves by elements
covers: [pointer.arithmetic, pointer.offset-width]
kernel: |
  @triton.jit
  def kernel(x, offsets, out):
      i = tl.arange(0, 64)
      tl.store(out + i, tl.load(x + 128 + tl.load(offsets + i)))
params:
  index: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]
inputs:
  x: {shape: [384], dtype: float16}
  offsets: rng.integers(-128, 128, 64).astype(int8).view(uint8 if np.iinfo(index).min == 0 else int8).astype(index)
outputs:
  out:
    expect: x[128 + offsets.astype(int64)]
---
title: Pointers move back, commute with offsets and take bool offsets
covers: [pointer.arithmetic]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 256)
      tl.store(out + i, tl.load(x + 255 - i))
      tl.store(256 + i + out, tl.load(i + x))
      tl.store(out + 512 + i, tl.load(x + (i > 100)))
params:
  dtype: [int8, float32, float64]
inputs:
  x: rng.integers(-100, 100, 256).astype(dtype)
outputs:
  out:
    expect: np.stack([x[::-1], x, x[(np.arange(256) > 100) * 1]])
---
title: Subtracting an unsigned offset moves back
covers: [pointer.unsigned]
# Where this rule is broken the address is far away, so the kernel measures it and never uses it.
kernel: |
  @triton.jit
  def kernel(x, offsets, out):
      i = tl.arange(0, 4)
      tl.store(out + i, (x - tl.load(offsets + i)).to(tl.int64) - x.to(tl.int64))
params:
  index: [uint8, uint16, uint32]
inputs:
  x: {shape: [4], dtype: float32}
  offsets: np.array([0, 1, 2, np.iinfo(index).max], index)
outputs:
  out:
    expect: -4 * offsets.astype(int64)
---
title: An offset wraps in its own type before it is widened
covers: [pointer.offset-width]
kernel: |
  @triton.jit
  def kernel(x, out, batch, stride):
      tl.store(out, (x + batch * stride).to(tl.int64) - x.to(tl.int64))
      tl.store(out + 1, (x + batch.to(tl.int64) * stride).to(tl.int64) - x.to(tl.int64))
inputs:
  x: {shape: [4], dtype: int8}
  batch: 319
  stride: 7864320
outputs:
  out:
    expect: np.array([2508718080 - 2**32, 2508718080], int64)
---
title: An offset that wrapped out of bounds is reported as such
covers: [pointer.offset-width, memory.bounds]
requires: [checked-memory]
kernel: |
  @triton.jit
  def kernel(x, batch, stride):
      tl.store(x + batch * stride + tl.arange(0, 4), 1.0)
inputs:
  x: {shape: [4], dtype: float16}
  batch: 319
  stride: 7864320
error: {phase: run, kind: bounds, match: "(?i)wrap|overflow"}
---
title: Offsets added one by one equal their total
covers: [pointer.arithmetic, memory.alignment]
kernel: |
  @triton.jit
  def kernel(x, rows, out):
      batch = tl.program_id(0)
      i = tl.arange(0, 4)[:, None]
      column = tl.arange(0, 128)[None, :]
      row = tl.load(rows + i)
      tl.store(out + column + 1000 * row + 196000 * batch, tl.load(x + batch * 512 + i * 128 + column))
params:
  index: [int32, int64]
grid: [2]
inputs:
  x: {shape: [2, 4, 128], dtype: float16}
  rows: np.array([195, 0, 7, 2], index)
  chosen: np.arange(196)[:, None] == rows
outputs:
  out:
    expect: np.pad(x[:, chosen.argmax(1)], ((0, 0), (0, 0), (0, 872)))
    mask: chosen.any(1)[:, None] & (np.arange(1000) < 128)
---
title: Addresses kept in a table become pointers again
covers: [pointer.table, cast.pointer]
kernel: |
  @triton.jit
  def kernel(x, y, table, out):
      tl.store(table, x.to(tl.int64))
      tl.store(table + 1, (y + 8).to(tl.int64))
      tl.debug_barrier()
      rows = tl.load(table + tl.arange(0, 2)).to(tl.pointer_type(tl.float32))
      j = tl.arange(0, 8)[None, :]
      tl.store(out + tl.arange(0, 2)[:, None] * 8 + j, tl.load(rows[:, None] + j))
      tl.debug_barrier()
      tl.store(table + tl.arange(0, 2), 0)
inputs:
  x: {shape: [8], dtype: float32}
  y: {shape: [16], dtype: float32}
outputs:
  table:
    expect: np.zeros(2, int64)
  out:
    expect: np.stack([x, y[8:]])
---
title: A pointer may be chosen at run time
covers: [pointer.arithmetic, where.select, if.runtime]
kernel: |
  @triton.jit
  def kernel(x, y, out):
      i = tl.arange(0, 64)
      if tl.program_id(0) == 0:
          source = x
      else:
          source = y + 1
      tl.store(out + tl.program_id(0) * 64 + i, tl.load(tl.where(i % 3 == 0, y + i, source + i)))
grid: [2]
inputs:
  x: {shape: [64], dtype: float32}
  y: {shape: [65], dtype: float32}
outputs:
  out:
    expect: np.where(np.arange(64) % 3 == 0, y[:64], np.stack([x, y[1:]]))
---
title: Pointers take only integer offsets
covers: [pointer.arithmetic]
kernel: |
  @triton.jit
  def kernel(x, y, WHAT: tl.constexpr):
      if WHAT == "plus":
          x + y
      elif WHAT == "minus":
          x - y
      elif WHAT == "less":
          x < y
      else:
          tl.load(x + 1.5)
constexpr:
  WHAT: [plus, minus, less, fraction]
inputs:
  x: {shape: [4], dtype: float32}
  y: {shape: [4], dtype: float32}
error: {phase: compile, kind: type}
---
title: An access outside the array is an error
covers: [memory.bounds]
requires: [checked-memory]
kernel: |
  @triton.jit
  def kernel(x, y, shift, ACCESS: tl.constexpr):
      i = tl.arange(0, 16)
      if ACCESS == "load":
          tl.store(y + i, tl.load(x + i + shift))
      elif ACCESS == "store":
          tl.store(x + i + shift, 1)
      else:
          tl.atomic_add(x + i + shift, 1)
params:
  shift: [-1, 1]
constexpr:
  ACCESS: [load, store, atomic]
inputs:
  x: {shape: [16], dtype: int32}
  y: {shape: [16], dtype: int32}
error: {phase: run, kind: bounds}
