"""Tile IR to an object file, through the shared passes and LLVM."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm

from tinytriton.errors import CompilerBugError
from tinytriton.ir.core import Kernel
from tinytriton.ir.launch import LaunchDescription
from tinytriton.ir.views import LOOPS, Loop
from tinytriton.native.effects import Site
from tinytriton.native.processors import Processor
from tinytriton.native.program import Program, is_wait
from tinytriton.options import CPU_OPTIMISATIONS, Context, Remark
from tinytriton.passes.dce import eliminate_dead
from tinytriton.pipeline import Pass, optimise, run_passes
from tinytriton.schedule.induction import carry_scalars

_FOR_GPUS = ("prefetch", "signs")
_PASSES = (Pass("induction", carry_scalars), Pass("dce", eliminate_dead))
_LINE_INFO = re.compile(r"^(\s*\.(loc|file|cfi_\w+)\b.*|\.Ltmp\d+:)\n", re.MULTILINE)
_DECLARED = re.compile(r"^declare .*?@(?!llvm\.)([\w.]+)\(", re.MULTILINE)


@dataclass(frozen=True)
class NativeCode:
    """All that a launch on the CPU needs, and so all that the disk cache keeps."""

    processor: Processor
    llvm_ir: str  # before LLVM's passes
    object_file: bytes
    parameters: tuple[str, ...]  # the names of their IR types
    scratch_bytes: int  # per thread
    work: int  # of one program, outside its loops
    most_work: int  # with one turn of each
    has_loops: bool
    may_wait: bool
    sites: tuple[Site, ...]
    launch: LaunchDescription
    remarks: tuple[Remark, ...]

    @property
    def symbols(self) -> list[str]:
        """The functions that it calls."""
        return _DECLARED.findall(self.llvm_ir)

    def assembly(self, line_info: bool = False) -> str:
        with _optimised(self.llvm_ir, self.processor) as module:
            text = str(_machine(self.processor).emit_assembly(module))
        return text if line_info else _LINE_INFO.sub("", text)


def compile_native(tile_ir: Kernel, context: Context, processor: Processor) -> NativeCode:
    context = context.without(*_FOR_GPUS)
    kernel = run_passes(_PASSES, optimise(tile_ir, context), context)
    program, ops = Program(kernel, context, processor), list(kernel.body.walk())
    return NativeCode(
        processor,
        program.text,
        compile_object(program.text, processor),
        tuple(parameter.type.element.name for parameter in kernel.body.args),
        program.scratch.size,
        program.work(kernel.body),
        sum(
            program.work(block)
            for block in [kernel.body, *(Loop(op).body for op in ops if op.name in LOOPS)]
        ),
        any(op.name in LOOPS for op in ops),
        any(map(is_wait, ops)),
        tuple(program.sites),
        kernel.launch,
        tuple(x for x in dict.fromkeys(context.remarks) if x.optimisation in CPU_OPTIMISATIONS),
    )


def compile_object(llvm_ir: str, processor: Processor) -> bytes:
    with _optimised(llvm_ir, processor) as module:
        return bytes(_machine(processor).emit_object(module))


@functools.cache
def _machine(processor: Processor) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(processor.triple)
    return target.create_target_machine(
        processor.name, processor.features, opt=2, reloc="pic", codemodel="small"
    )


def _optimised(llvm_ir: str, processor: Processor) -> Any:
    machine = _machine(processor)
    try:
        module = llvm.parse_assembly(llvm_ir, llvm.create_context())
        module.verify()
    except RuntimeError as error:
        raise CompilerBugError(f"LLVM rejects the generated code: {str(error)[:2000]}") from None
    module.triple, module.data_layout = processor.triple, str(machine.target_data)
    # The loops are vectorised and unrolled as they should be.
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    tuning.loop_unrolling = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return module
