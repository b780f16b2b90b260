title: Options change no result
covers: [launch.options]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 512)
      values = tl.load(x + i)
      tl.store(out + i, tl.cumsum(values, 0) - tl.sum(values))
launch:
  num_warps: [1, 32]
  num_stages: [1, 4]
  maxnreg: 64
inputs:
  x: {shape: [512], dtype: int32}
outputs:
  out: {expect: x.cumsum() - x.sum(), dtype: int32}
---
title: The number of warps is a power of two
covers: [launch.options]
kernel: |
  @triton.jit
  def kernel():
      pass
launch:
  num_warps: [0, 3]
error: {phase: launch}
---
title: Too many warps
covers: [launch.resources]
requires: [hardware-limits]
kernel: |
  @triton.jit
  def kernel():
      pass
launch: {num_warps: 64}
error: {phase: launch, kind: resource}
---
title: A tuned kernel uses one of its configurations
covers: [launch.autotune]
kernel: |
  CONFIGS = [triton.Config({"BLOCK": 32}, num_warps=1), triton.Config({"BLOCK": 128}, num_warps=2)]

  @triton.autotune(configs=CONFIGS, key=["n"], restore_value=["x"])
  @triton.jit
  def kernel(x, used, n, BLOCK: tl.constexpr):
      for start in range(0, n, BLOCK):
          i = start + tl.arange(0, BLOCK)
          tl.store(x + i, tl.load(x + i, mask=i < n) + 1, mask=i < n)
      tl.store(used, BLOCK)
inputs:
  n: 200
  x: {shape: [n], dtype: int32}
outputs:
  x: {expect: x + 1}
  used: {shape: [1], dtype: int32, check: "used[0] in (32, 128)"}
---
title: Tuning leaves no trace of its trials
covers: [launch.autotune]
kernel: |
  @triton.autotune(configs=[triton.Config({}, num_warps=1), triton.Config({}, num_warps=2)], key=[])
  @triton.jit
  def kernel(x):
      i = tl.arange(0, 64)
      tl.store(x + i, tl.load(x + i) + 1)
inputs:
  x: {shape: [64], dtype: int32}
outputs:
  x: {expect: x + 1}
---
title: Heuristics see the arguments and each other
covers: [launch.heuristics]
kernel: |
  @triton.heuristics({
      "BLOCK": lambda arguments: triton.next_power_of_2(arguments["n"]),
      "EVEN": lambda arguments: arguments["n"] == arguments["BLOCK"],
  })
  @triton.jit
  def kernel(out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
      tl.store(out, BLOCK)
      tl.store(out + 1, EVEN)
params:
  n: [20, 32]
outputs:
  out: {expect: "[32, n == 32]", dtype: int32}
