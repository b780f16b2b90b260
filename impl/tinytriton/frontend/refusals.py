"""The Python that a kernel cannot hold, and what to write in its place."""

from __future__ import annotations

import ast

from tinytriton.errors import KernelError
from tinytriton.language.tracing import error

_UNSUPPORTED: dict[type, tuple[str, str | None]] = {
    ast.Lambda: ("lambda", "define a function with @triton.jit outside the kernel"),
    ast.FunctionDef: ("a nested def", "define it with @triton.jit outside the kernel"),
    ast.Dict: ("a dict", "use a tuple or a named tuple"),
    ast.Set: ("a set", "use a tuple"),
    ast.Try: ("try", "a kernel raises no exceptions; test with `if`"),
    ast.Import: ("import", "import at the top of the file"),
    ast.ImportFrom: ("import", "import at the top of the file"),
    ast.Global: ("global", "store results through a pointer argument"),
    ast.Match: ("match", "use if and elif"),
    ast.Delete: ("del", "leave it out: unused values cost nothing"),
    ast.ClassDef: ("class", "define it outside the kernel"),
}


def unsupported(what: str | ast.AST, hint: str | None = None) -> KernelError:
    if isinstance(what, ast.AST):
        what, hint = _UNSUPPORTED.get(type(what), (type(what).__name__.lower(), None))
    return error("unsupported", f"{what} is not supported in a kernel", "syntax.unsupported", hint)
