title: relu keeps what is positive
kernel: relu.py:relu
params: {n: 1000}
constexpr: {BLOCK: 256}
grid: [cdiv(n, BLOCK)]
inputs:
  x: {shape: [n], dtype: float32}
outputs:
  out:
    expect: np.maximum(x, 0)
    shape: [n]
    dtype: float32
benchmark:
  workloads:
    relu-16M: {n: 2**24}
  configs: {BLOCK: [1024, 4096]}
  bytes: 2 * x.nbytes
  baseline: torch.relu(x)
