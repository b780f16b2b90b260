"""Compiles functions of `Vector`s into loops over arrays, and makes values to try them on."""

import ctypes
import itertools
import re

import llvmlite.binding as llvm
import numpy as np
import pytest

from tinytriton.ir.types import F64, I1, I64, SCALARS, U8
from tinytriton.native.maths import link_symbols
from tinytriton.native.processors import processor, runs_here
from tinytriton.native.vectors import Code, Vector, llvm_type
from tinytriton.numerics.casts import bits_of, convert, is_float, numpy_dtype, widen

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()

# Without fp16 conversion or fused multiply-add, where this machine can run such code.
PLAIN_CPU = "sse4" if runs_here("sse4") else "host"
every_shape = pytest.mark.parametrize(
    ("cpu", "width"), [("host", 16), ("host", 1), (PLAIN_CPU, 4), (PLAIN_CPU, 1)]
)

_MODULE = """
{globals}
define void @run(ptr noalias %arrays, i64 %steps) {{
{body}
  %next = add i64 %step, 1
  %done = icmp eq i64 %next, %steps
  br i1 %done, label %end, label %again
again:
  br label %head
end:
  ret void
}}
"""


class Loop:
    """`function` takes a vector of each element type, and gives a list of vectors."""

    def __init__(self, function, elements, cpu="host", width=16):
        code, self.width = Code(processor(cpu)), width
        code.jump("head")
        code.start("head")
        code.do("%step = phi i64 [0, %entry], [%next, %again]")

        def place(number, element):
            slot = code.pure(f"getelementptr ptr, ptr %arrays, i64 {number}")
            base, first = code.pure(f"load ptr, ptr {slot}"), Vector(code, "%step", I64) * width
            at = code.pure(f"getelementptr {llvm_type(_stored(element))}, ptr {base}, {first}")
            return f"ptr {at}, align 1"

        def load(number, element):
            text = f"load {llvm_type(_stored(element), width)}, {place(number, element)}"
            return Vector(code, code.value(text), _stored(element), width).resize(element)

        results = function(*itertools.starmap(load, enumerate(elements)))
        for number, x in enumerate(results, len(elements)):
            code.do(
                f"store {x.spread(width).resize(_stored(x.element))}, {place(number, x.element)}"
            )
        self.results = [result.element for result in results]
        text = _MODULE.format(body="\n".join(code.body()), globals="\n".join(code.globals.values()))
        triple, name, features = code.processor
        self.machine = llvm.Target.from_triple(triple).create_target_machine(
            name, features, jit=True
        )
        self.module, self.engine = llvm.parse_assembly(text), None
        self.module.triple, self.module.data_layout = triple, str(self.machine.target_data)
        self.module.verify()
        tuning = llvm.create_pipeline_tuning_options(2)
        tuning.loop_vectorization = tuning.loop_unrolling = tuning.slp_vectorization = False
        builder = llvm.create_pass_builder(self.machine, tuning)
        builder.getModulePassManager().run(self.module, builder)

    def assembly(self):
        return self.machine.emit_assembly(self.module)

    def helpers(self):
        """The routines of a compiler's own library that the code calls, such as __truncsfhf2."""
        return set(re.findall(r"\b__[a-z]\w+", self.assembly()))

    def __call__(self, *arrays):
        if not self.engine:
            names = [each.name for each in self.module.functions if each.is_declaration]
            for symbol, address in link_symbols(names).items():
                llvm.add_symbol(symbol, address)
            self.engine = llvm.create_mcjit_compiler(self.module, self.machine)
            self.engine.finalize_object()
            signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
            self.run = signature(self.engine.get_function_address("run"))
        size = len(arrays[0])
        steps = -(-size // self.width)
        inputs = [np.resize(array, steps * self.width) for array in arrays]
        outputs = [np.empty(steps * self.width, numpy_dtype(each)) for each in self.results]
        pointers = np.array([array.ctypes.data for array in (*inputs, *outputs)])
        self.run(pointers.ctypes.data, steps)
        return [output[:size] for output in outputs]


def _stored(element):
    return U8 if element is I1 else element


def edges(element):
    dtype, unsigned = numpy_dtype(element), numpy_dtype(SCALARS[f"u{8 * element.bytes}"])
    if element is I1:
        return np.array([False, True])
    top = 1 << element.bits - 1
    patterns = np.array([0, 1, 2, 3, 31, 32, top - 1, top, top + 1, 2 * top - 1], unsigned)
    if element.kind != "float":
        return patterns.view(dtype)
    numbers = convert(np.array([0.5, 1, 2.5, 3, np.inf]), F64, element)
    greatest, signalling = bits_of(numbers[-1:]) - 1, bits_of(numbers[-1:]) + 1
    positive = np.concatenate([bits_of(numbers), greatest, signalling])
    return np.concatenate([patterns[[0, 1, 6, 7, 8]], positive, positive | top]).view(dtype)


def scattered(element, count, rng):
    """Half are any bits at all, and half are of everyday size."""
    if element is I1:
        return rng.random(count) < 0.5
    anything = np.frombuffer(rng.bytes(count * element.bytes), numpy_dtype(element))
    everyday = rng.normal(size=count) * 4 ** rng.uniform(-1, 4, count)
    return np.where(np.arange(count) < count // 2, anything, convert(everyday, F64, element))


def operands(elements, count):
    """Every pair of edge values for the first two, and then `count` random values."""
    rng = np.random.default_rng(0)
    firsts = [grid.ravel() for grid in np.meshgrid(*map(edges, elements[:2]))]
    firsts += [rng.choice(edges(each), len(firsts[0])) for each in elements[2:]]
    pairs = zip(firsts, elements, strict=True)
    return [np.concatenate([first, scattered(each, count, rng)]) for first, each in pairs]


@np.errstate(all="ignore")
def assert_close(actual, expected, inputs, what, ulp=0, atol=0):
    """NaNs are all alike, and zeros have signs."""
    assert actual.dtype == expected.dtype, what
    good = bits_of(actual) == bits_of(expected)
    if is_float(actual):
        a, b = widen(actual), widen(expected)
        good |= np.isnan(a) & np.isnan(b)
        if np.any(ulp):
            steps = np.abs(bits_of(actual).astype(np.int64) - bits_of(expected).astype(np.int64))
            near = np.isfinite(a) & np.isfinite(b) & (np.signbit(a) == np.signbit(b))
            good |= near & (steps <= ulp) | (np.abs(a - b) < atol)
    wrong = np.flatnonzero(~good)[:4]
    assert good.all(), f"{what}{[x[wrong] for x in inputs]}: {actual[wrong]}, not {expected[wrong]}"
