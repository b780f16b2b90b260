"""Runs the LLVM IR that is generated for a GPU on this CPU."""

import ctypes

import llvmlite.binding as llvm
import numpy as np

from tinytriton.codegen.emit import Emitter
from tinytriton.codegen.packing import llvm_type
from tinytriton.ir.types import I1
from tinytriton.numerics import numpy_dtype
from tinytriton.options import DEFAULT_TARGETS

# PTX's prmt, without the sign replication that codegen never asks for.
PRMT = """define i32 @prmt(i32 %a, i32 %b, i32 %selector) {
  %pair0 = insertelement <2 x i32> poison, i32 %a, i32 0
  %pair = insertelement <2 x i32> %pair0, i32 %b, i32 1
  %bytes = bitcast <2 x i32> %pair to <8 x i8>
  %r0 = bitcast i32 0 to <4 x i8>
"""
for i in range(4):
    PRMT += f"""  %s{i} = lshr i32 %selector, {4 * i}
  %n{i} = and i32 %s{i}, 7
  %b{i} = extractelement <8 x i8> %bytes, i32 %n{i}
  %r{i + 1} = insertelement <4 x i8> %r{i}, i8 %b{i}, i32 {i}
"""
PRMT += "  %result = bitcast <4 x i8> %r4 to i32\n  ret i32 %result\n}"


def host_features():
    return llvm.get_host_cpu_features().flatten()


def run_on_host(kernel, *columns):
    """Calls the kernel once per row of the columns. Gives [rows, registers] per yielded value."""
    e = Emitter(kernel, DEFAULT_TARGETS["sm_80"], "f")
    for position, arg in enumerate(kernel.body.args):
        slot = e.writer.value(f"getelementptr i64, ptr %inputs, i32 {position}")
        register = e.writer.value(f"load {llvm_type(arg.type.element)}, ptr {slot}")
        e.values[arg] = [e.integers.know(register, -kernel.divisors[position])]
    for op in kernel.body.walk():
        op.location = None
    slots = 0
    for value, registers in zip(kernel.body.yielded, e.region(kernel.body), strict=True):
        for register in registers:
            slot = e.writer.value(f"getelementptr i64, ptr %outputs, i32 {slots}")
            e.writer.do(f"store {llvm_type(value.type.element)} {register}, ptr {slot}")
            slots += 1
    declarations = [text for text in e.writer.globals.values() if "prmt" not in text]
    lines = [PRMT, *declarations, "define void @f(ptr %inputs, ptr %outputs) {", *e.writer.body()]
    module = llvm.parse_assembly(
        "\n".join([*lines, "ret void }"]).replace("llvm.nvvm.prmt", "prmt")
    )
    module.verify()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        features=host_features(), opt=0
    )
    inputs = np.stack([c.view(f"u{c.itemsize}").astype(np.uint64) for c in columns], axis=1)
    outputs = np.zeros((len(inputs), slots), np.uint64)
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
        function = signature(engine.get_function_address("f"))
        for given, made in zip(inputs, outputs, strict=True):
            function(given.ctypes.data, made.ctypes.data)
    types = [value.type for value in kernel.body.yielded]
    parts = np.split(outputs, np.cumsum([type.size for type in types])[:-1], axis=1)
    return [
        (part & 1 if type.element is I1 else part)
        .astype(f"u{type.element.bytes}")
        .view(numpy_dtype(type.element))
        for part, type in zip(parts, types, strict=True)
    ]
