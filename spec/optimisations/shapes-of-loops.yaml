title: Chained dots after a loop that accumulates a Gram matrix
covers: [optimise.persistent]
kernel: |
  @triton.jit
  def kernel(a, b, out, steps):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      me, gram = tl.program_id(0), tl.zeros((64, 64), tl.float32)
      for step in range(steps):
          x = tl.load(a + (me + step) * 4096 + tile)
          gram += tl.dot(tl.trans(x), x)
      inner = tl.dot((gram % 3).to(tl.float16), tl.load(b + tile)).to(tl.float16)
      tl.store(out + me * 4096 + tile, tl.dot(tl.load(b + tile), inner))
launch: {num_warps: [4, 8]}
grid: [2]
inputs:
  steps: 2
  a: rng.integers(0, 2, (3, 64, 64)).astype(float16)
  b: rng.integers(-1, 2, (64, 64)).astype(float16)
  squares: f64(a).mT @ f64(a)
outputs:
  out: {expect: "f64(b) @ ((squares[:2] + squares[1:]) % 3) @ f64(b) + 0.0", dtype: float32}
---
title: Dots on both arms of a branch within a loop
covers: [optimise.warp-specialize]
kernel: |
  @triton.jit
  def kernel(a, b, out, steps):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      total = tl.zeros((64, 64), tl.float32)
      for step in range(steps):
          if step % 2 == 0:
              total += tl.dot(tl.load(a + step * 4096 + tile), tl.load(b + tile))
          else:
              total -= tl.dot(tl.load(b + tile), tl.load(a + step * 4096 + tile))
      tl.store(out + tile, total)
inputs:
  steps: 5
  a: rng.integers(-3, 4, (5, 64, 64)).astype(float16)
  b: rng.integers(-3, 4, (64, 64)).astype(float16)
outputs:
  out: {expect: "f64(a[::2]).sum(0) @ f64(b) - f64(b) @ f64(a[1::2]).sum(0)", dtype: float32}
