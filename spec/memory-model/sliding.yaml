title: A window that slides over its own updates
covers: [order.program]
kernel: |
  @triton.jit
  def kernel(x, steps, STEP: tl.constexpr):
      for first in range(0, steps * STEP, STEP):
          window = x + first + tl.arange(0, 256)
          tl.store(window, tl.load(window) + 1)
constexpr:
  STEP: [1, 64, 256]
inputs:
  steps: 5
  x: {shape: [1280], dtype: int32}
  distance: np.arange(1280)[:, None] - np.arange(5) * STEP
outputs:
  x:
    expect: (x + ((distance >= 0) & (distance < 256)).sum(1)).astype(int32)
---
title: An operand is overwritten between its load and its dot
covers: [order.program, order.overlap]
kernel: |
  @triton.jit
  def kernel(a, b, out, steps):
      tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
      left = tl.load(a + tile)
      tl.store(a + tile, 0.0)
      total = tl.zeros((64, 64), tl.float32)
      for step in range(steps):
          total = tl.dot(left, tl.load(b + step * 4096 + tile), total)
      tl.store(out + tile, total)
inputs:
  steps: 3
  a: rng.integers(-3, 4, (64, 64)).astype(float16)
  b: rng.integers(-3, 4, (3, 64, 64)).astype(float16)
outputs:
  a: {expect: np.zeros_like(a)}
  out: {expect: f64(a) @ f64(b).sum(0), dtype: float32}
