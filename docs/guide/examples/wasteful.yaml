title: wasteful scales and adds
kernel: wasteful.py:wasteful
constexpr: {SCALE: [1.0, 2.0], BLOCK: 32}
inputs:
  x: edge_values(float32)
outputs:
  out: {expect: x * np.float32(SCALE) + x}
