title: negate is right with any number of warps
kernel: owners.py:negate
constexpr: {BLOCK: [128]}
launch: {num_warps: [1, 4]}
inputs:
  x: {shape: [BLOCK], dtype: float32}
outputs:
  out: {expect: -x}
