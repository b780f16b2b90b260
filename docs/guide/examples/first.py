import timeit

import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def add_kernel(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    total = tl.load(x + i, mask=inside) + tl.load(y + i, mask=inside)
    tl.store(out + i, total, mask=inside)


def add(x, y, out):
    programs = triton.cdiv(len(x), 1024)
    add_kernel[(programs,)](x, y, out, len(x), BLOCK=1024)
    return out


def on_host(name, run):
    print(f"{name:24}{min(timeit.repeat(run, number=1, repeat=3)) * 1000:10.3f} ms")


def on_gpu(name, run):
    print(f"{name:24}{triton.testing.do_bench(run):10.3f} ms")


if __name__ == "__main__":
    x, y, out = np.random.default_rng(0).random((3, 2_000_000), np.float32)
    assert np.array_equal(add(x, y, out), x + y)

    xs, ys = x.tolist(), y.tolist()
    on_host("pure Python", lambda: [a + b for a, b in zip(xs, ys, strict=True)])
    on_host("NumPy", lambda: np.add(x, y, out=out))
    on_host("TinyTriton, interpreter", lambda: add(x, y, out))
    try:
        import torch
    except ImportError:
        print("PyTorch is not installed.")
    else:
        a, b, c = map(torch.from_numpy, (x, y, out))
        on_host("PyTorch, CPU", lambda: torch.add(a, b, out=c))
        if torch.cuda.is_available():
            a, b, c = a.cuda(), b.cuda(), c.cuda().zero_()
            assert torch.equal(add(a, b, c), a + b)
            on_gpu("PyTorch, GPU", lambda: torch.add(a, b, out=c))
            on_gpu("TinyTriton, GPU", lambda: add(a, b, c))
