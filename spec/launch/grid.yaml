title: Each point of the grid runs once
covers: [launch.grid, launch.program-id]
kernel: |
  @triton.jit
  def kernel(counts, sizes):
      x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(axis=2)
      tl.static_assert(x.dtype == tl.int32 and tl.num_programs(0).dtype == tl.int32)
      at = counts + (x * tl.num_programs(1) + y) * tl.num_programs(2) + z
      tl.store(at, tl.load(at) + x * 10000 + y * 100 + z + 1)
      for axis in tl.static_range(3):
          tl.store(sizes + axis, tl.num_programs(axis))
params:
  axes: ["(1,)", "(300,)", (3, 5), (2, 1, 7), (4, 3, 2)]
  full: (axes + (1, 1))[:3]
grid: axes
inputs:
  counts: np.zeros(full, int32)
outputs:
  counts: {expect: "np.tensordot([10000, 100, 1], np.indices(full), 1) + 1"}
  sizes: {expect: full, dtype: int32}
---
title: An empty grid runs nothing
covers: [launch.grid]
kernel: |
  @triton.jit
  def kernel(x):
      tl.store(x, 1)
params:
  axes: ["(0,)", (4, 0), (2, 2, 0)]
grid: axes
inputs:
  x: {value: [7], dtype: int32}
outputs:
  x: {expect: [7]}
---
title: The later axes of a grid are limited
covers: [launch.grid]
requires: [hardware-limits]
kernel: |
  @triton.jit
  def kernel():
      pass
grid: [1, 65536]
error: {phase: launch}
---
title: A grid has three axes
covers: [launch.program-id]
kernel: |
  @triton.jit
  def kernel():
      tl.program_id(3)
error: {phase: compile, kind: value}
