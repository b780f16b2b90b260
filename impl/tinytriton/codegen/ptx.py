"""LLVM IR to PTX.

The IR arrives already simplified, and ptxas optimises again, so LLVM runs only its back end.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from tinytriton.codegen.emit import TRIPLE
from tinytriton.codegen.toolchain import GET_PTXAS, find_libdevice, find_ptxas, release_of
from tinytriton.errors import CompilerBugError, KernelError
from tinytriton.options import Library, Options
from tinytriton.targets import Feature, Target

__all__ = ["compile_to_ptx"]

_HEADER = re.compile(r"^\.version .*\n\.target .*", re.MULTILINE)
_LIBDEVICE_CALL = re.compile(r"^declare .*@(__nv_\w+)\(", re.MULTILINE)
_BITS_TO_FLOAT = re.compile(
    r"^(  %v\d+ = )bitcast i(32|64) (%v\d+) to (float|double)", re.MULTILINE
)


@cache
def _initialise() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # Straight-line strength reduction takes seconds on a few hundred addresses, and finds nothing
    # that `integers.py` has not. The option is process-wide, but only GPU targets run that pass.
    # LLVM 20 has no such option, and ignores it.
    llvm.set_option("tinytriton", "-opt-disable=slsr")


@cache
def _machine(arch: str) -> Any:
    _initialise()
    return llvm.Target.from_triple(TRIPLE).create_target_machine(arch, "+ptx83", opt=2)


def compile_to_ptx(llvm_ir: str, options: Options) -> str:
    arch, context = _llvm_arch(options.target), llvm.create_context()
    machine = _machine(arch)
    if llvm.llvm_version_info < (22,):
        llvm_ir = _BITS_TO_FLOAT.sub(_opaque_move, llvm_ir)
    try:
        module = llvm.parse_assembly(llvm_ir, context)
        module.verify()
    except RuntimeError as error:
        raise CompilerBugError(f"LLVM rejects the generated code: {str(error)[:2000]}") from None
    with module:
        module.data_layout = str(machine.target_data)
        if symbols := frozenset(_LIBDEVICE_CALL.findall(llvm_ir)):
            routines = _libdevice(symbols, arch, options.libdevice)
            module.link_in(llvm.parse_bitcode(routines, context))
            for symbol in symbols:
                module.get_function(symbol).linkage = "internal"
            _run(module, machine, "always_inliner", "global_dead_code_eliminate")
        ptx = str(machine.emit_assembly(module))
    if '"maxntidx"' in llvm_ir and ".maxntid" not in ptx:
        # LLVM ignores the annotations that it does not know, and the code then misbehaves.
        message = f"llvmlite {llvmlite.__version__} drops the launch bounds that the code relies on"
        raise KernelError("compile", "unsupported", message, hint="install llvmlite 0.47 to 0.50")
    major, minor = _ptx_version(options.target)
    return _HEADER.sub(f".version {major}.{minor}\n.target {options.target.arch}", ptx, count=1)


def _llvm_arch(target: Target) -> str:
    """Later chips get Hopper's code from LLVM, which may not know them, under their own header."""
    if target.instruction_set.capability >= (9, 0):
        return "sm_90a"
    return "sm_89" if target.has(Feature.FP8_CONVERSION) else "sm_80"


def _ptx_version(target: Target) -> tuple[int, int]:
    if version := target.instruction_set.ptx_version:
        return version
    if (ptxas := find_ptxas()) and (release := release_of(ptxas)):
        return release.newest_ptx
    message = f"TinyTriton does not know {target.arch}, and needs a ptxas that does"
    raise KernelError("compile", "unsupported", message, hint=GET_PTXAS)


def _opaque_move(bitcast: re.Match[str]) -> str:
    """LLVM 20 turns logic on a float's sign bit into `neg` or `abs`, which change a NaN's bits."""
    start, width, bits, type = bitcast.groups()
    constraints = "=f,r" if type == "float" else "=d,l"
    move = f'asm "mov.b{width} $0, $1;", "{constraints}"(i{width} {bits}) readnone nounwind'
    return f"{start}call {type} {move}"


def _run(module: Any, machine: Any, *passes: str) -> None:
    manager = llvm.create_new_module_pass_manager()
    for name in passes:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


@lru_cache(maxsize=64)
def _libdevice(symbols: frozenset[str], arch: str, chosen: Library | None) -> bytes:
    """Those routines alone, optimised once rather than at every call."""
    path = Path(chosen.path) if chosen else find_libdevice()
    machine, context = _machine(arch), llvm.create_context()
    if path is None:
        message = f"{min(symbols)} needs NVIDIA's libdevice, which was not found"
        hint = "install the `cuda` extra, or set CUDA_HOME to a CUDA toolkit"
        raise KernelError("compile", "unsupported", message, hint=hint)
    try:
        library = llvm.parse_bitcode(path.read_bytes(), context)
    except RuntimeError:
        raise KernelError("compile", "value", f"the libdevice {path} is not LLVM bitcode") from None
    with library:
        library.triple, library.data_layout = TRIPLE, str(machine.target_data)
        missing = set(symbols)
        for function in library.functions:
            if function.name in symbols:
                missing.remove(function.name)
            elif not function.is_declaration:
                function.linkage = "internal"
        if missing:
            raise KernelError("compile", "name", f"libdevice has no routine {min(missing)}")
        _run(library, machine, "global_dead_code_eliminate")
        builder = llvm.create_pass_builder(
            machine, llvm.create_pipeline_tuning_options(speed_level=2)
        )
        builder.getModulePassManager().run(library, builder)
        bitcode = bytes(library.as_bitcode())
        if llvm.llvm_version_info < (22,):
            # LLVM remembers a function's annotations by its address, until its module is emitted.
            # A later kernel at a routine's address would seem to have no launch bounds.
            machine.emit_assembly(library)
        return bitcode
