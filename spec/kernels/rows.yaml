title: Softmax
covers: [kernel.rows, reduce.extrema, reduce.sum]
kernel: |
  @triton.jit
  def softmax(x, out, n, BLOCK: tl.constexpr):
      j = tl.arange(0, BLOCK)
      at = tl.program_id(0) * n + j
      row = tl.load(x + at, mask=j < n, other=-float("inf")).to(tl.float32)
      weights = tl.exp(row - tl.max(row, axis=0))
      tl.store(out + at, weights / tl.sum(weights, axis=0), mask=j < n)
params:
  n: [1, 7, 129, 2048]
  dtype: [float16, float32]
constexpr:
  BLOCK: next_power_of_2(n)
launch:
  num_warps: [1, 8]
grid: [3]
inputs:
  x: {shape: [3, n], dtype: dtype}
outputs:
  out:
    expect: np.exp(f64(x)) / np.exp(f64(x)).sum(1, keepdims=True)
    dtype: dtype
    tolerance:
      ulp: 64 if dtype == float32 else 1
---
title: Softmax with a running maximum
covers: [kernel.rows, loop.carried]
kernel: |
  @triton.jit
  def softmax(x, out, n, BLOCK: tl.constexpr):
      x += tl.program_id(0) * n
      out += tl.program_id(0) * n
      peak = -float("inf")
      total = 0.0
      for start in range(0, n, BLOCK):
          j = start + tl.arange(0, BLOCK)
          part = tl.load(x + j, mask=j < n, other=-float("inf"))
          higher = tl.maximum(peak, tl.max(part))
          total = total * tl.exp(peak - higher) + tl.sum(tl.exp(part - higher))
          peak = higher
      for start in range(0, n, BLOCK):
          j = start + tl.arange(0, BLOCK)
          tl.store(out + j, tl.exp(tl.load(x + j, mask=j < n) - peak) / total, mask=j < n)
params:
  n: [255, 1024, 1025]
constexpr:
  BLOCK: 256
launch:
  num_warps: [2, 4]
grid: [2]
inputs:
  x: {shape: [2, n], dtype: float32}
outputs:
  out:
    expect: np.exp(f64(x)) / np.exp(f64(x)).sum(1, keepdims=True)
    dtype: float32
    tolerance: {rtol: 1e-5, atol: 0}
---
title: Layer norm
covers: [kernel.rows, reduce.axis]
kernel: |
  @triton.jit
  def layer_norm(x, weight, bias, out, means, n, eps, ROWS: tl.constexpr, BLOCK: tl.constexpr):
      i = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
      j = tl.arange(0, BLOCK)[None, :]
      at = i[:, None] * n + j
      rows = tl.load(x + at, mask=j < n, other=0.0).to(tl.float32)
      mean = tl.sum(rows, axis=1) / n
      centred = tl.where(j < n, rows - mean[:, None], 0.0)
      scale = tl.rsqrt(tl.sum(centred * centred, axis=1) / n + eps)
      y = centred * scale[:, None] * tl.load(weight + j, mask=j < n) + tl.load(bias + j, mask=j < n)
      tl.store(out + at, y, mask=j < n)
      tl.store(means + i, mean)
params:
  n: [5, 257, 1024]
  dtype: [bfloat16, float32]
constexpr:
  ROWS: [1, 8]
  BLOCK: next_power_of_2(n)
grid: [16 // ROWS]
inputs:
  x: {shape: [16, n], dtype: dtype}
  weight: {shape: [n], dtype: dtype}
  bias: {shape: [n], dtype: dtype}
  eps: 1e-5
  centred: f64(x) - f64(x).mean(1, keepdims=True)
outputs:
  out:
    expect: centred / np.sqrt(f64(x).var(1, keepdims=True) + eps) * f64(weight) + f64(bias)
    dtype: dtype
    tolerance:
      rtol: 1e-5 if dtype == float32 else 2**-7
      atol: 1e-5
  means:
    expect: f64(x).mean(1)
    dtype: float32
    tolerance: {rtol: 1e-6, atol: 1e-6}
---
title: The gradient of RMS norm, with partial sums for the weight
covers: [kernel.rows, loop.carried]
kernel: |
  @triton.jit
  def backward(x, dy, weight, dx, dweight, rows, n, BLOCK: tl.constexpr):
      j = tl.arange(0, BLOCK)
      w = tl.load(weight + j, mask=j < n, other=0.0)
      total = tl.zeros([BLOCK], tl.float32)
      for row in range(tl.program_id(0) * rows, (tl.program_id(0) + 1) * rows):
          a = tl.load(x + row * n + j, mask=j < n, other=0.0)
          g = tl.load(dy + row * n + j, mask=j < n, other=0.0)
          scale = tl.rsqrt(tl.sum(a * a) / n)
          along = tl.sum(g * w * a) * scale * scale / n
          tl.store(dx + row * n + j, scale * (g * w - a * along), mask=j < n)
          total += g * a * scale
      tl.store(dweight + tl.program_id(0) * n + j, total, mask=j < n)
params:
  n: [100, 512]
  rows: [1, 5]
constexpr:
  BLOCK: next_power_of_2(n)
grid: [2]
inputs:
  x: {shape: [2, rows, n], dtype: float32}
  dy: {shape: [2, rows, n], dtype: float32}
  weight: {shape: [n], dtype: float32}
  scale: (f64(x) ** 2).mean(2, keepdims=True) ** -0.5
outputs:
  dx:
    expect: scale * (f64(dy) * weight - x * scale**2 * (f64(dy) * weight * x).mean(2, keepdims=True))
    dtype: float32
    tolerance: {rtol: 1e-5, atol: 1e-5}
  dweight:
    expect: (scale * dy * x).sum(1)
    dtype: float32
    tolerance: {rtol: 1e-5, atol: 1e-5}
---
title: Cross entropy that overwrites the logits with their gradient
covers: [kernel.rows, order.program, call.return]
kernel: |
  @triton.jit
  def cross_entropy(logits, labels, loss, n, BLOCK: tl.constexpr):
      row = tl.program_id(0)
      logits += row * n
      j = tl.arange(0, BLOCK)
      label = tl.load(labels + row)
      if label < 0:
          tl.store(logits + j, 0.0, mask=j < n)
          tl.store(loss + row, 0.0)
          return
      x = tl.load(logits + j, mask=j < n, other=-float("inf"))
      normaliser = tl.max(x) + tl.log(tl.sum(tl.exp(x - tl.max(x))))
      tl.store(loss + row, normaliser - tl.load(logits + label))
      tl.debug_barrier()
      tl.store(logits + j, tl.exp(x - normaliser) - (j == label), mask=j < n)
params:
  n: [10, 1000]
constexpr:
  BLOCK: next_power_of_2(n)
grid: [4]
inputs:
  logits: {shape: [4, n], dtype: float32}
  labels: np.array([3, -100, 0, n - 1], int64)
  p: np.exp(f64(logits)) / np.exp(f64(logits)).sum(1, keepdims=True)
  hot: np.arange(n) == labels[:, None]
outputs:
  loss:
    expect: -(np.log(p) * hot).sum(1)
    dtype: float32
    tolerance: {rtol: 1e-5, atol: 1e-6}
  logits:
    expect: (p - hot) * (labels >= 0)[:, None]
    dtype: float32
    tolerance: {rtol: 1e-5, atol: 1e-6}
