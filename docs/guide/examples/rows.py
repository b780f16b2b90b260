import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def copy_rows(x, out, stride, BLOCK: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * stride + i)
    tl.store(out + row * BLOCK + i, values)


if __name__ == "__main__":
    for stride in (1001, 1008):
        x, out = np.ones((8, stride), np.float16), np.zeros((8, 512), np.float16)
        copy_rows[(8,)](x, out, stride, BLOCK=512, num_warps=2)
        assert np.array_equal(out, x[:, :512])
