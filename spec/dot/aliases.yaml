title: One number fills both a factor and the accumulator
covers: [dot.operands]
kernel: |
  @triton.jit
  def kernel(a, number, out, M: tl.constexpr):
      rows = tl.arange(0, M)[:, None]
      left = tl.load(a + rows * 64 + tl.arange(0, 64)[None, :])
      value = tl.load(number)
      product = tl.dot(left, tl.broadcast_to(value, (64, 16)), tl.broadcast_to(value, (M, 16)))
      tl.store(out + rows * 16 + tl.arange(0, 16)[None, :], product)
constexpr:
  M: [16, 64]
inputs:
  a: rng.integers(-4, 5, (M, 64)).astype(float32)
  number: np.array([3], float32)
outputs:
  out:
    expect: np.repeat(3 * a.sum(1, keepdims=True) + 3, 16, 1)
