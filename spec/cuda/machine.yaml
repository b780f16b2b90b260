title: The numbers of warps and threads
covers: [cuda.registers]
kernel: |
  @triton.jit
  def kernel(out):
      tl.store(out + tl.arange(0, tl.extra.cuda.num_warps()), tl.extra.cuda.num_threads())
launch:
  num_warps: [1, 8]
outputs:
  out: {expect: "[32 * num_warps] * num_warps", dtype: int32}
---
title: The multiprocessor and the clock
covers: [cuda.registers]
kernel: |
  @triton.jit
  def kernel(processor, times):
      tl.store(times, tl.extra.cuda.globaltimer())
      tl.store(processor, tl.extra.cuda.smid())
      tl.store(times + 1, tl.extra.cuda.globaltimer())
outputs:
  processor: {shape: [1], dtype: int32, check: "0 <= processor[0] < 1024"}
  times: {shape: [2], dtype: int64, check: "0 <= times[0] <= times[1]"}
---
title: Grid dependencies change no result
covers: [cuda.dependency]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.extra.cuda.gdc_wait()
      value = tl.load(x + i)
      tl.extra.cuda.gdc_launch_dependents()
      tl.store(out + i, value)
launch:
  launch_pdl: [false, true]
grid: [2]
inputs:
  x: {shape: [256], dtype: float32}
outputs:
  out: {expect: x}
---
title: The target is known at compile time
covers: [cuda.target]
kernel: |
  @triton.jit
  def kernel(out):
      tl.static_assert(tl.target_info.is_cuda() and not tl.target_info.is_hip())
      tl.store(out, tl.target_info.cuda_capability_geq(8, 0))
      tl.store(out + 1, tl.target_info.cuda_capability_geq(99, 0))
outputs:
  out: {expect: [1, 0], dtype: int32}
