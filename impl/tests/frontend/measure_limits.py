"""Measures the figures in docs/limits.md: compile time by kernel length, and time to refuse.

python impl/tests/frontend/measure_limits.py
"""

import gc
import time

from frontend_support import build, kernel_of

from tinytriton import pipeline
from tinytriton.codegen.emit import emit_llvm
from tinytriton.codegen.ptx import compile_to_ptx
from tinytriton.errors import KernelError
from tinytriton.options import Context, Options

STEP = """\
a{k} = tl.load(x{p} + i + {k} * n{p}, mask=i < n{p}, other=0.0)
b{k} = tl.exp(a{k} - total) * {k}.5
if n{p} > {k}:
    b{k} = tl.where(a{k} > 0, b{k}, total)
total += b{k} / (1 + a{k} * a{k})
tl.store(x{q} + i + {k}, total, mask=i < n{q})
"""
TOO_MUCH = {
    "a billion-element tile": "tl.zeros((32768, 32768), tl.float32)",
    "a billion-step static_range": "for k in tl.static_range(10**9):\n    n += k",
    "nested static loops": "for j in tl.static_range(10**4):\n"
    "    for k in tl.static_range(100):\n        n += k",
    "endless recursion": "kernel(x, n)",
}


def long_kernel(lines):
    """About that many lines, and 130 parameters."""
    steps = "".join(STEP.format(k=k, p=k % 65, q=(k + 1) % 65) for k in range(lines // 6))
    start = "i = tl.program_id(0) * 256 + tl.arange(0, 256)\ntotal = tl.zeros((256,), tl.float32)\n"
    return kernel_of(start + steps, ", ".join(f"x{p}, n{p}" for p in range(65)))


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def to_ptx(kernel):
    return compile_to_ptx(emit_llvm(kernel, Options()), Options())


def refuse(body):
    try:
        build(kernel_of(body))
    except KernelError as error:
        return error.clause
    raise AssertionError(f"accepted: {body}")


def main():
    import resource  # not on Windows

    gc.disable()  # as a launch does while it compiles
    for lines in (6, 150, 1500):  # the first warms up
        kernel, front = timed(build, long_kernel(lines))
        kernel, middle = timed(pipeline.lower, kernel, Context())
        _, back = timed(to_ptx, kernel)
        print(f"{lines} lines: tile IR {front:.2f} s, thread IR {middle:.2f} s, PTX {back:.2f} s")
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    for name, body in TOO_MUCH.items():
        clause, seconds = timed(refuse, body)
        print(f"{name}: {clause} after {seconds:.3f} s")


if __name__ == "__main__":
    main()
