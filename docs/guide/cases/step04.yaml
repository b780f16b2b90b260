title: Arithmetic, comparisons and casts
kernel: |
  @triton.jit
  def mixed(x, y, out, n, BLOCK: tl.constexpr):
      i = tl.arange(0, BLOCK)
      a = tl.load(x + i, mask=i < n, other=0)
      b = tl.load(y + i, mask=i < n, other=0.0).to(tl.float32)
      whole = tl.maximum(a // 3, a % 3) - tl.minimum(a, 2)
      chosen = tl.where((a >= -2) & (b != 0.5) | (b < -1.0), whole.to(tl.float32) / 4, -b)
      tl.store(out + i, chosen, mask=i < n)
params: {n: [37, 64]}
constexpr: {BLOCK: 64}
launch: {num_warps: [1, 4]}
inputs:
  x: {shape: [n], dtype: int32}
  y: {shape: [n], dtype: float16}
  whole: np.maximum(np.trunc(x / 3), np.fmod(x, 3)) - np.minimum(x, 2)
outputs:
  out:
    expect: np.where((x >= -2) & (y != 0.5) | (y < -1), whole / 4, -f64(y))
    dtype: float16
