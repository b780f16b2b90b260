"""Triton's names for the errors of a compilation. A KernelError's `kind` tells them apart."""

from tinytriton.runtime.errors import CompilationError

__all__ = ["CompilationError", "CompileTimeAssertionFailure", "UnsupportedLanguageConstruct"]

CompileTimeAssertionFailure = UnsupportedLanguageConstruct = CompilationError
