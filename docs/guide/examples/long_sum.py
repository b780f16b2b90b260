import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def long_sum(x, out, n, scale, BLOCK: tl.constexpr):
    acc = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values = tl.load(x + i, mask=i < n, other=0.0)
        acc += values * tl.sqrt(scale)
    tl.store(out, tl.sum(acc, axis=0))


if __name__ == "__main__":
    x, out = np.ones(1000, np.float32), np.zeros(1, np.float32)
    long_sum[(1,)](x, out, 1000, 4.0, BLOCK=128)
    assert np.isclose(out[0], 2000)
