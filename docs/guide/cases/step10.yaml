title: Simplifying keeps infinities and NaNs
kernel: ../kernels.py:wasteful
constexpr: {SCALE: [0, 1, 2.5], BLOCK: 4}
inputs:
  x: {value: "[1.5, -2, np.inf, np.nan]", dtype: float32}
outputs:
  out: {expect: (x * SCALE + 3) ** 2}
