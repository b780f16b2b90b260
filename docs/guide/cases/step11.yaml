title: Rows are copied whatever their stride, length and start
kernel: ../kernels.py:copy_rows
params: {stride: [257, 260, 272], n: [250, 256], skip: [0, 1]}
constexpr: {BLOCK: 256}
launch: {num_warps: 1}
grid: [2]
inputs:
  whole: {shape: [2 * stride + skip], dtype: float16}
  x: whole[skip:]
outputs:
  out:
    expect: np.pad(x.reshape(2, stride)[:, :n], ((0, 0), (0, BLOCK - n)))
