import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def peek(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < n, other=-1)
    print("values", values)
    tl.store(out + i, values, mask=i < n)


if __name__ == "__main__":
    x, out = np.arange(6, dtype=np.int32), np.zeros(6, np.int32)
    peek[(2,)](x, out, 6, BLOCK=4)
    assert np.array_equal(out, x)
    try:
        peek[(2,)](x, out, 8, BLOCK=4)  # there are only 6
    except triton.KernelError as error:
        print(error)
