import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def copy(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i)
    tl.store(out + i, values)


if __name__ == "__main__":
    x, out = np.arange(4096, dtype=np.float32), np.zeros(4096, np.float32)
    copy[(4,)](x, out, BLOCK=1024)
    assert np.array_equal(out, x)
