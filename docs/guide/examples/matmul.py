import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def matmul(a, b, out, K, SIDE: tl.constexpr, STEP: tl.constexpr):
    i = tl.arange(0, SIDE)
    acc = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, K, STEP):
        k = start + tl.arange(0, STEP)
        left = tl.load(a + i[:, None] * K + k[None, :])
        right = tl.load(b + k[:, None] * SIDE + i[None, :])
        acc = tl.dot(left, right, acc)
    tl.store(out + i[:, None] * SIDE + i[None, :], acc)


if __name__ == "__main__":
    a, b = np.ones((64, 256), np.float16), np.ones((256, 64), np.float16)
    out = np.zeros((64, 64), np.float32)
    matmul[(1,)](a, b, out, 256, SIDE=64, STEP=32, num_stages=3)
    assert np.array_equal(out, a @ b)
