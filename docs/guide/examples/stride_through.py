import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def stride_through(x, out, step, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    values = tl.load(x + i)
    picked = tl.gather(values, i * step % BLOCK, axis=0)
    tl.store(out + i, picked)


if __name__ == "__main__":
    x, out = np.arange(128, dtype=np.float32), np.zeros(128, np.float32)
    for step in (3, 32):
        stride_through[(1,)](x, out, step, BLOCK=128)
        assert np.array_equal(out, x[np.arange(128) * step % 128])
