"""A fault to plant in a pass, and kernels for it to spoil. Child processes import this too."""

import numpy as np

import tinytriton as triton
import tinytriton.language as tl
from tinytriton import pipeline
from tinytriton.ir.core import constant_of


def passes_with_fault(*names, becomes=0.0):
    """The tile passes, of which those named turn the constant 0.5 into another."""

    def spoiled(step):
        def run(kernel, context):
            step.run(kernel, context)
            for op in kernel.body.walk():
                if op.name == "const" and constant_of(op.result) == 0.5:
                    op.attrs["value"] = becomes

        return step._replace(run=run)

    return tuple(spoiled(step) if step.name in names else step for step in pipeline.TILE_PASSES)


@triton.jit
def bump(x, out, spot, BLOCK: tl.constexpr = 64):
    """Adds a half to one element."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i) + tl.where(i == spot, 0.5, 0.0))


def go_wrong():
    pipeline.TILE_PASSES = passes_with_fault("licm")
    x = np.ones(64, np.float32)
    with triton.configure(backend="simulator"):
        bump[(1,)](x, x, 3)
