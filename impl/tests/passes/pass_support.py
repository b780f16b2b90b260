"""Builds kernels for one launch, and runs them before and after passes."""

import math

import numpy as np

from tinytriton.analysis.check import claim_checker
from tinytriton.frontend.build import build_kernel
from tinytriton.frontend.function import KernelFunction
from tinytriton.frontend.signature import ConstantArgument, RuntimeArgument
from tinytriton.interpreter.memory import HostPointer
from tinytriton.interpreter.run import interpret
from tinytriton.ir.types import F16, F32, I32, I64, Pointer
from tinytriton.ir.verifier import verify
from tinytriton.options import Context, Options
from tinytriton.passes.cse import eliminate_common
from tinytriton.passes.dce import eliminate_dead
from tinytriton.passes.fold import fold
from tinytriton.passes.licm import hoist_invariants

CLEAN_UP = (fold, hoist_invariants, eliminate_common, eliminate_dead)
ELEMENTS = {"float16": F16, "float32": F32, "int32": I32, "int64": I64}


def ints(*shape):
    return np.random.default_rng(shape).integers(-99, 99, shape).astype(np.int32)


class Launch:
    """Arguments in capitals are constexprs."""

    def __init__(self, function, grid=(1,), options=None, **arguments):
        if not isinstance(function, KernelFunction):
            function = KernelFunction(function)
        self.grid, self.context = (*grid, 1, 1)[:3], Context(options or Options())
        described = {name: _describe(name, arguments[name]) for name in function.arg_names}
        self.arguments = [
            arguments[name] for name, kind in described.items() if isinstance(kind, RuntimeArgument)
        ]
        self.kernel = build_kernel(function, described, self.context.options)

    def apply(self, *passes):
        """Runs the passes, and checks that each keeps the IR well formed."""
        for run in passes:
            run(self.kernel, self.context)
            verify(self.kernel, "tile")
        return self

    def preserves_results(self, *passes):
        before = self.run()
        np.testing.assert_equal(self.apply(*passes).run(), before)
        return self

    def run(self, claims=True):
        """The arguments afterwards. The analyses' claims are checked on the way."""
        copies = [np.copy(x) if isinstance(x, np.ndarray) else x for x in self.arguments]
        bound = [_pointer(x) if isinstance(x, np.ndarray) else x for x in copies]
        checker = claim_checker(self.kernel, self.grid, bound) if claims else None
        interpret(self.kernel, self.grid, bound, observer=checker)
        return copies

    def ops(self, *names):
        return [op for op in self.kernel.body.walk() if op.name in names]

    def loop_body(self):
        return [op.name for op in self.ops("for")[-1].regions[0].ops]

    def remarks(self, optimisation):
        """Each as "+ message" if it applied, and "- message" if not."""
        return [
            f"{'+' if remark.applied else '-'} {remark.message}"
            for remark in self.context.remarks
            if remark.optimisation == optimisation
        ]


def _describe(name, value):
    if name.isupper():
        return ConstantArgument(value)
    if isinstance(value, np.ndarray):
        divisor = math.gcd(value.ctypes.data, 16)
        return RuntimeArgument(Pointer(ELEMENTS[value.dtype.name]), divisor)
    if isinstance(value, float):
        return RuntimeArgument(F32)
    element = I32 if -(2**31) <= value < 2**31 else I64
    return RuntimeArgument(element, math.gcd(value, 16), is_one=value == 1)


def _pointer(array):
    address = array.ctypes.data
    return HostPointer("array", address, address, address + array.nbytes)
