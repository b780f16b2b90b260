"""Errors of a launch, and the names under which code written for Triton catches them."""

from __future__ import annotations

import functools
import itertools
import os
import sys
from types import FrameType

from tinytriton.errors import KernelError, Kind, Location, TritonError

__all__ = [
    "AutotunerError",
    "CompilationError",
    "CudaError",
    "InterpreterError",
    "OutOfResources",
    "PTXASError",
]

CompilationError = InterpreterError = KernelError

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_NOT_THE_USERS = (_PACKAGE, "<binder", functools.__file__)


class OutOfResources(KernelError):
    """The kernel needs more threads, registers or shared memory than a block can have."""


class AutotunerError(KernelError):
    """Pruning left no config."""


class PTXASError(TritonError):
    """Never raised: PTX that does not assemble is a KernelError or a CompilerBugError."""


class CudaError(RuntimeError):
    """The driver is missing or refused a call. `status` is the driver's name for the failure."""

    def __init__(self, message: str, status: str = "") -> None:
        super().__init__(message)
        self.status = status


def launch_error(
    message: str, clause: str | None, hint: str | None = None, kind: Kind = "argument"
) -> KernelError:
    """An error that points at the user's launch."""
    error = OutOfResources if kind == "resource" else KernelError
    return error("launch", kind, message, calling_line(), clause, hint)


def calling_line() -> Location | None:
    """The innermost call on the stack that is not in this package."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frame = frame.f_back
    if frame is None:
        return None
    code = frame.f_code
    line, last, start, end = next(itertools.islice(code.co_positions(), frame.f_lasti // 2, None))
    end = end if line == last else sys.maxsize
    return Location(code.co_filename, line or frame.f_lineno, start or 0, end or 0, code.co_name)
