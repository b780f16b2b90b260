"""Triton's names for the errors of a compilation. A KernelError's `kind` tells them apart."""

from tinytriton.errors import CompileTimeAssertionFailure
from tinytriton.runtime.errors import CompilationError

__all__ = ["CompilationError", "CompileTimeAssertionFailure", "UnsupportedLanguageConstruct"]

UnsupportedLanguageConstruct = CompilationError
