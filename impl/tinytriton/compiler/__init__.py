"""Names that code written for Triton imports from its compiler. Ours is in `pipeline.py`."""

from tinytriton.runtime.compiled import CompiledKernel
from tinytriton.runtime.errors import CompilationError

__all__ = ["CompilationError", "CompiledKernel"]
