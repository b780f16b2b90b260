import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def negate(x, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    values = tl.load(x + i)
    tl.store(out + i, -values)


if __name__ == "__main__":
    x, out = np.arange(128, dtype=np.float32), np.zeros(128, np.float32)
    negate[(1,)](x, out, BLOCK=128, num_warps=4)
    assert np.array_equal(out, -x)
