import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def total(x, out, BLOCK: tl.constexpr):
    values = tl.load(x + tl.arange(0, BLOCK))
    result = tl.sum(values, axis=0)
    tl.store(out, result)


if __name__ == "__main__":
    x, out = np.arange(32, dtype=np.int32), np.zeros(1, np.int32)
    total[(1,)](x, out, BLOCK=32, num_warps=1)
    assert out[0] == x.sum()
