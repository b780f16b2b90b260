title: A gather fetches elements from other threads
kernel: ../kernels.py:hop
params: {step: [3, 32], dtype: [float16, int32]}
constexpr: {BLOCK: [16, 256]}
launch: {num_warps: 2}
inputs:
  x: {shape: [BLOCK], dtype: dtype}
outputs:
  out:
    expect: x[np.arange(BLOCK) * step % BLOCK]
