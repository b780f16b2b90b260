import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def one_dot(a, b, out, SIDE: tl.constexpr):
    tile = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    left = tl.load(a + tile)
    right = tl.load(b + tile)
    product = tl.dot(left, right)
    tl.store(out + tile, product)


if __name__ == "__main__":
    a, b = np.eye(64, dtype=np.float16), np.full((64, 64), 3, np.float16)
    out = np.zeros((64, 64), np.float32)
    one_dot[(1,)](a, b, out, SIDE=64)
    assert np.array_equal(out, a @ b)
