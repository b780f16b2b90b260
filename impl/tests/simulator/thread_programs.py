"""Runs thread IR that a test writes as text."""

from dataclasses import dataclass

import numpy as np

from tinytriton.interpreter.memory import HostPointer
from tinytriton.ir.parser import parse_kernel
from tinytriton.ir.types import F32, Element
from tinytriton.simulator.run import simulate

NUMBERS = (0, 1, 2, 4, 8, 16, 32, 128, 1024)
PROLOGUE = """
  %true = const {value=True} : i1
  %none = const {value=0.0} : f32
  %thread = thread_id : i32
  %shared = shared_buffer {bytes=16384, align=1024, offset=0} : i32
  %mbarrier = shared_buffer {bytes=16, align=8, offset=16384} : i32
  NUMBERS
  %first = eq %thread, %0 : i1
  %bytes = mul %thread, %4 : i32
  %own = add %shared, %bytes : i32
  %x.own = addptr %x, %thread : *f32
  %y.own = addptr %y, %thread : *f32
""".replace("NUMBERS", " ".join(f"%{n} = const {{value={n}}} : i32" for n in NUMBERS))


@dataclass(frozen=True)
class Array:
    parameter: int
    element: Element = F32


def aligned(values, dtype=np.float32):
    values = np.asarray(values, dtype)
    raw = np.zeros(values.nbytes + 128, np.uint8)
    array = raw[-raw.ctypes.data % 128 :][: values.nbytes].view(dtype).reshape(values.shape)
    array[...] = values
    return array


def run(body, x=None, y=None, *, threads=64, grid=(1, 1, 1), attrs=None, **options):
    """`body` reads %x and writes %y, and may use the values of PROLOGUE. Gives y."""
    x = aligned(np.arange(2048)) if x is None else x
    y = aligned(np.zeros(2048)) if y is None else y
    kernel = parse_kernel(f"kernel k(%x: *f32, %y: *f32) {{ {PROLOGUE}\n{body}\n yield }}")
    kernel.attrs |= {"threads": threads, "shared_bytes": 16400} | (attrs or {})
    pointers = [
        HostPointer(name, a.ctypes.data, a.ctypes.data, a.ctypes.data + a.nbytes)
        for name, a in (("x", x), ("y", y))
    ]
    simulate(kernel, grid, pointers, **options)
    return y
