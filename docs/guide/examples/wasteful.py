import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def wasteful(x, out, SCALE: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    a = tl.load(x + i) * SCALE
    b = tl.load(x + i)
    _unused = tl.exp(b)
    tl.store(out + i, a + b)


if __name__ == "__main__":
    x, out = np.arange(128, dtype=np.float32), np.zeros(128, np.float32)
    wasteful[(1,)](x, out, SCALE=1.0, BLOCK=128)
    assert np.array_equal(out, x + x)
