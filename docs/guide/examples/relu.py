import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def relu(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < n)
    tl.store(out + i, tl.maximum(values, 0.0), mask=i < n)


if __name__ == "__main__":
    for n, block in [(4096, 1024), (8192, 1024), (4100, 1024), (4100, 512)]:
        x, out = np.linspace(-1, 1, n, dtype=np.float32), np.zeros(n, np.float32)
        relu[(triton.cdiv(n, block),)](x, out, n, BLOCK=block)
        assert np.array_equal(out, np.maximum(x, 0))
