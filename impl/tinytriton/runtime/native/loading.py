"""Links object files into this process."""

from __future__ import annotations

import ctypes
import functools
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from tinytriton.native.compiling import compile_object
from tinytriton.native.driver import driver_text
from tinytriton.native.processors import processor

_numbers = itertools.count()


@functools.cache
def _linker() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # Code must lie within 2 GiB of its constants. JITLink maps them as one block, and the default
    # linker wherever each fits. llvmlite has no JITLink on Windows.
    return llvm.create_lljit_compiler(use_jit_link=sys.platform != "win32")


def link(object_file: bytes, exports: Sequence[str], imports: Mapping[str, int]) -> Any:
    """Maps each export to its address. The code stays in memory for as long as the result does."""
    library = llvm.JITLibraryBuilder().add_object_img(object_file).add_current_process()
    for name, address in imports.items():
        library.import_symbol(name, address)
    for name in exports:
        library.export_symbol(name)
    return library.link(_linker(), f"tinytriton{next(_numbers)}")


class Driver(NamedTuple):
    """The functions of `native/driver.py`. Each takes the address of a launch."""

    work: Callable[[int], int]
    work_as_caller: Callable[[int], int]
    library: Any


@functools.cache
def get_driver() -> Driver:
    host, signature = processor("host"), (ctypes.c_int64, ctypes.c_void_p)
    library = link(compile_object(driver_text(host), host), Driver._fields[:2], {})
    work = ctypes.CFUNCTYPE(*signature)(library["work"])
    return Driver(work, ctypes.PYFUNCTYPE(*signature)(library["work_as_caller"]), library)
