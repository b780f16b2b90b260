title: stride_through visits every step-th element
kernel: stride_through.py:stride_through
params: {step: [3, 32]}
constexpr: {BLOCK: 128}
inputs:
  x: {shape: [BLOCK], dtype: float32}
outputs:
  out:
    expect: x[np.arange(BLOCK) * step % BLOCK]
