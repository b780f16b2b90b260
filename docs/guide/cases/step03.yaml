title: Addition is right with fewer, as many and more elements than threads
kernel: ../kernels.py:add
params: {n: [1, 150], dtype: [float32, int32]}
constexpr: {BLOCK: [16, 64, 128]}
launch: {num_warps: 2}
grid: ["cdiv(n, BLOCK)"]
inputs:
  x: {shape: [n], dtype: dtype}
  y: {shape: [n], dtype: dtype}
outputs:
  out: {expect: x + y}
