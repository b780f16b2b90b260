"""Compiles functions of `Vector`s into loops over arrays."""

import ctypes

import llvmlite.binding as llvm
import numpy as np

from tinytriton.ir.types import I1, I64, U8
from tinytriton.native.maths import link_symbols
from tinytriton.native.processors import processor
from tinytriton.native.vectors import Code, Vector, llvm_type
from tinytriton.numerics.casts import element_of, numpy_dtype

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()


class Loop:
    """`function` takes a vector of each element type, and gives a list of vectors."""

    def __init__(self, function, elements, width=16, cpu="host", optimise=False):
        code, self.width = Code(processor(cpu)), width

        def address(number, element, step):
            slot = code.pure(f"getelementptr ptr, ptr %arrays, i64 {number}")
            base, type = code.pure(f"load ptr, ptr {slot}"), llvm_type(_stored(element))
            return code.pure(f"getelementptr {type}, ptr {base}, {step * width}")

        def load(number, element, step):
            type, at = llvm_type(_stored(element), width), address(number, element, step)
            text = code.value(f"load {type}, ptr {at}, align 1")
            return Vector(code, text, _stored(element), width).resize(element)

        results = function(
            *(load(*each, Vector(code, "%step", I64)) for each in enumerate(elements))
        )
        for number, result in enumerate(results, len(elements)):
            at = address(number, result.element, Vector(code, "%step", I64))
            code.do(
                f"store {result.spread(width).resize(_stored(result.element))}, ptr {at}, align 1"
            )
        self.results = [result.element for result in results]
        text = _MODULE.format(body="\n".join(code.body()), globals="\n".join(code.globals.values()))
        triple, name, features = code.processor
        target = llvm.Target.from_triple(triple)
        self.machine = target.create_target_machine(name, features, opt=2, jit=True)
        self.module, self.engine = llvm.parse_assembly(text), None
        self.module.triple, self.module.data_layout = triple, str(self.machine.target_data)
        self.module.verify()
        if optimise:
            builder = llvm.create_pass_builder(self.machine, llvm.create_pipeline_tuning_options(2))
            builder.getModulePassManager().run(self.module, builder)

    def assembly(self):
        return self.machine.emit_assembly(self.module)

    def link(self):
        names = [each.name for each in self.module.functions if each.is_declaration]
        for symbol, address in link_symbols(names).items():
            llvm.add_symbol(symbol, address)
        self.engine = llvm.create_mcjit_compiler(self.module, self.machine)
        self.engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
        self.run = signature(self.engine.get_function_address("run"))

    def __call__(self, *arrays):
        if not self.engine:
            self.link()
        size = len(arrays[0])
        steps = -(-size // self.width)
        inputs = [np.resize(array, steps * self.width) for array in arrays]
        outputs = [np.empty(steps * self.width, numpy_dtype(each)) for each in self.results]
        pointers = np.array([array.ctypes.data for array in (*inputs, *outputs)])
        self.run(pointers.ctypes.data, steps)
        return [output[:size] for output in outputs]


def _stored(element):
    return U8 if element is I1 else element


def run(function, *arrays, **options):
    return Loop(function, [element_of(array) for array in arrays], **options)(*arrays)


_MODULE = """
{globals}
define internal void @once(ptr %arrays, i64 %step) alwaysinline {{
{body}
  ret void
}}
define void @run(ptr noalias %arrays, i64 %steps) {{
entry:
  br label %loop
loop:
  %step = phi i64 [0, %entry], [%next, %loop]
  call void @once(ptr %arrays, i64 %step)
  %next = add i64 %step, 1
  %done = icmp eq i64 %next, %steps
  br i1 %done, label %end, label %loop
end:
  ret void
}}
"""
