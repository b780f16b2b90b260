import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def axpy(a, x, y, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    result = a * tl.load(x + i) + tl.load(y + i)
    tl.store(y + i, result)


if __name__ == "__main__":
    x, y = np.arange(128, dtype=np.float32), np.ones(128, np.float32)
    axpy[(1,)](2.0, x, y, BLOCK=128)
    assert np.array_equal(y, 2 * x + 1)
