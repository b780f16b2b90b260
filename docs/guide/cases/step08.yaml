title: A loop carries a tile through no turn, one turn and several
kernel: ../kernels.py:long_sum
params: {n: [0, 20, 300], scale: 0.5}
constexpr: {BLOCK: [32, 128]}
launch: {num_warps: 2}
inputs:
  x: {shape: [300]}
outputs:
  out:
    expect: f64(x)[:n].sum(keepdims=True) * np.exp(scale)
    dtype: float32
    tolerance: {atol: 1e-4}
