"""Names that code written for Triton imports from its compiler. Ours is in `pipeline.py`."""

from tinytriton.compat.compiler.compiler import ASTSource, LazyDict, compile, max_shared_mem
from tinytriton.compat.old_paths import serve_attributes
from tinytriton.runtime.compiled import CompiledKernel
from tinytriton.runtime.errors import CompilationError

__all__ = [
    "ASTSource",
    "CompilationError",
    "CompiledKernel",
    "LazyDict",
    "compile",
    "max_shared_mem",
]

serve_attributes(__name__)
