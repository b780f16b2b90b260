"""The kernels of the lessons. The course's compiler reads this file, and the real one runs it."""

# mypy: ignore-errors
import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    total = tl.load(x + i, mask=inside) + tl.load(y + i, mask=inside)
    tl.store(out + i, total, mask=inside)


@triton.jit
def double(x, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i) * 2)


@triton.jit
def pad(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n, other=-1))


@triton.jit
def hop(x, out, step, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    values = tl.load(x + i)
    tl.store(out + i, tl.gather(values, i * step % BLOCK, axis=0))


@triton.jit
def total(x, out, BLOCK: tl.constexpr):
    values = tl.load(x + tl.arange(0, BLOCK))
    tl.store(out, tl.sum(values, axis=0))


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    row = tl.program_id(0) * n
    values = tl.load(x + row + i, mask=i < n, other=-float("inf"))
    e = tl.exp(values - tl.max(values, axis=0))
    tl.store(out + row + i, e / tl.sum(e, axis=0), mask=i < n)


@triton.jit
def long_sum(x, out, n, scale, BLOCK: tl.constexpr):
    acc = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        acc += tl.load(x + i, mask=i < n, other=0.0) * tl.exp(scale)
    tl.store(out, tl.sum(acc, axis=0))


@triton.jit
def transpose(x, out, m, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    r = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    c = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = (r < m) & (c < n)
    tl.store(out + c * m + r, tl.load(x + r * n + c, mask=inside), mask=inside)


@triton.jit
def wasteful(x, out, SCALE: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    values = tl.load(x + i) * SCALE
    _unused = tl.exp(values)
    tl.store(out + i, (values + 3) * (values + 3))


@triton.jit
def copy_rows(x, out, stride, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    i = tl.arange(0, BLOCK)
    values = tl.load(x + row * stride + i, mask=i < n, other=0.0)
    tl.store(out + row * BLOCK + i, values)


@triton.jit
def matmul(a, b, out, m, n, depth, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr):
    r = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    c = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    acc = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, depth, STEP):
        k = start + tl.arange(0, STEP)
        left = tl.load(a + r * depth + k[None, :], (r < m) & (k[None, :] < depth), other=0.0)
        right = tl.load(b + k[:, None] * n + c, (k[:, None] < depth) & (c < n), other=0.0)
        acc = tl.dot(left, right, acc)
    tl.store(out + r * n + c, acc, mask=(r < m) & (c < n))
