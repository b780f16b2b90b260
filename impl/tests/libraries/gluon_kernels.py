"""A Gluon kernel that reads all kinds of things which the name `triton` has made."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier  # noqa: F401
from triton.language.core import _aggregate as aggregate

VERSION = triton.__version__
FLOOR = tl.constexpr(2.5)
NAN = gl.constexpr(tl.PropagateNan.ALL)
WIDE = tl.constexpr(tl.float64)


@triton.jit
def doubled(x):
    return 2 * x


@gluon.constexpr_function
def layout_for(size):
    return gl.BlockedLayout([triton.cdiv(size, 128)], [32], [4], [0])


@aggregate
class Span:
    start: gl.tensor
    size: tl.constexpr

    @gluon.constexpr_function
    def __init__(self, start, size):
        self.start, self.size = start, tl.constexpr(size)

    @gluon.jit
    def indices(self):
        return self.start + gl.arange(0, self.size, layout_for(self.size))


@gluon.jit
def clamp(x, out, n, KIND: tl.constexpr, BLOCK: gl.constexpr):
    i = Span(gl.program_id(0) * BLOCK, BLOCK).indices()
    value = gl.maximum(doubled(gl.load(x + i, i < n)), FLOOR, NAN)
    gl.store(out + i, value.to(WIDE).to(KIND), i < n)


tuned = triton.autotune([triton.Config({"BLOCK": size}) for size in (128, 256)], ["n"])(
    triton.heuristics({"KIND": lambda args: gl.float32})(clamp)
)
LAYOUT: gl.BlockedLayout | None = gl.BlockedLayout([1], [32], [4], [0])
