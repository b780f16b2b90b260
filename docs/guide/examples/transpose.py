import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def transpose(x, out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    r = tl.arange(0, ROWS)[:, None]
    c = tl.arange(0, COLUMNS)[None, :]
    tile = tl.load(x + r * COLUMNS + c)
    tl.store(out + c * ROWS + r, tile)


if __name__ == "__main__":
    x = np.arange(32 * 32, dtype=np.float32).reshape(32, 32)
    out = np.zeros_like(x)
    transpose[(1,)](x, out, ROWS=32, COLUMNS=32)
    assert np.array_equal(out, x.T)
