title: total adds up a tile
kernel: total.py:total
constexpr: {BLOCK: 32}
launch: {num_warps: [1, 4]}
inputs:
  x: {shape: [BLOCK], dtype: int32}
outputs:
  out:
    expect: x.sum(keepdims=True, dtype=x.dtype)
