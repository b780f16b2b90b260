title: square squares each element
kernel: square.py:square
constexpr: {BLOCK: [16, 128]}
inputs:
  x: {shape: [BLOCK], dtype: float32}
outputs:
  out: {expect: x * x}
