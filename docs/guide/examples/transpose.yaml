title: transpose swaps the axes
kernel: transpose.py:transpose
constexpr: {ROWS: [32, 8], COLUMNS: 32}
inputs:
  x: {shape: [ROWS, COLUMNS], dtype: float32}
outputs:
  out:
    expect: x.T.copy()
