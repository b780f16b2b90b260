"""TinyTriton: a compiler for the Triton kernel language, in Python.

`import tinytriton as triton` is the only change that a kernel needs. Names are loaded on first use.
"""

from __future__ import annotations

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from tinytriton.compat import pytorch as _pytorch
from tinytriton.compat.old_paths import OldPaths

if TYPE_CHECKING:
    from tinytriton.compat.allocation import set_allocator
    from tinytriton.compat.async_compile import AsyncCompileMode, FutureKernel
    from tinytriton.compat.compiler import compile
    from tinytriton.compat.redirect import load_module, redirect_imports
    from tinytriton.errors import (
        CompilerBugError,
        CompileTimeAssertionFailure,
        KernelError,
        TritonError,
    )
    from tinytriton.interpreter.debugger import stop_at
    from tinytriton.language.constants import constexpr_function
    from tinytriton.language.structures import aggregate
    from tinytriton.language.tracing import must_use_result
    from tinytriton.options import CPU_OPTIMISATIONS, OPTIMISATIONS
    from tinytriton.pipeline import TILE_PASS_NAMES
    from tinytriton.runtime.arrays import MockTensor, TensorWrapper, reinterpret
    from tinytriton.runtime.autotuner import Config, autotune, heuristics
    from tinytriton.runtime.backends import backends_available, libdevice_available
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.errors import (
        CompilationError,
        CudaError,
        InterpreterError,
        OutOfResources,
    )
    from tinytriton.runtime.events import Compilation, Launch, observe
    from tinytriton.runtime.jit import JITFunction, KernelInterface, jit
    from tinytriton.runtime.sizes import cdiv, next_power_of_2
    from tinytriton.settings import SettingsError, configure

VERSION = "0.1.0"
__version__ = "3.9.0"  # of the language: libraries choose their imports by it

__all__ = [
    "CPU_OPTIMISATIONS",
    "OPTIMISATIONS",
    "TILE_PASS_NAMES",
    "VERSION",
    "AsyncCompileMode",
    "Compilation",
    "CompilationError",
    "CompileTimeAssertionFailure",
    "CompiledKernel",
    "CompilerBugError",
    "Config",
    "CudaError",
    "FutureKernel",
    "InterpreterError",
    "JITFunction",
    "KernelError",
    "KernelInterface",
    "Launch",
    "MockTensor",
    "OutOfResources",
    "SettingsError",
    "TensorWrapper",
    "TritonError",
    "aggregate",
    "autotune",
    "backends_available",
    "cdiv",
    "compile",
    "configure",
    "constexpr_function",
    "heuristics",
    "jit",
    "libdevice_available",
    "load_module",
    "must_use_result",
    "next_power_of_2",
    "observe",
    "redirect_imports",
    "reinterpret",
    "set_allocator",
    "stop_at",
]

_HOMES = {
    "compat.allocation": ("set_allocator",),
    "compat.async_compile": ("AsyncCompileMode", "FutureKernel"),
    "compat.compiler": ("compile",),
    "compat.redirect": ("load_module", "redirect_imports"),
    "errors": ("CompileTimeAssertionFailure", "CompilerBugError", "KernelError", "TritonError"),
    "interpreter.debugger": ("stop_at",),
    "language.constants": ("constexpr_function",),
    "language.structures": ("aggregate",),
    "language.tracing": ("must_use_result",),
    "options": ("CPU_OPTIMISATIONS", "OPTIMISATIONS"),
    "pipeline": ("TILE_PASS_NAMES",),
    "runtime.arrays": ("MockTensor", "TensorWrapper", "reinterpret"),
    "runtime.autotuner": ("Config", "autotune", "heuristics"),
    "runtime.backends": ("backends_available", "libdevice_available"),
    "runtime.compiled": ("CompiledKernel",),
    "runtime.errors": ("CompilationError", "CudaError", "InterpreterError", "OutOfResources"),
    "runtime.events": ("Compilation", "Launch", "observe"),
    "runtime.jit": ("JITFunction", "KernelInterface", "jit"),
    "runtime.sizes": ("cdiv", "next_power_of_2"),
    "settings": ("SettingsError", "configure"),
}
_SUBMODULES = (
    *("backends", "compiler", "errors", "experimental", "knobs", "language"),
    *("runtime", "settings", "testing", "tools"),
)

sys.meta_path.insert(0, OldPaths())  # first, or a moved package's modules would load twice

# A verified run starts here, so that its summary covers the processes that this one starts.
if os.environ.get("TINYTRITON_VERIFY"):
    importlib.import_module(f"{__name__}.verify.ledger").start_if_asked()


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]


_pytorch.attach()  # last, as PyTorch may import the names above at once
