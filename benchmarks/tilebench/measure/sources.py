"""A digest of what the user wrote, which tells an edit of a kernel from a change of compiler."""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import inspect
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_LIBRARIES = ("triton", "tinytriton", "torch", "numpy", "scipy", "ml_dtypes", "tilespec")
# Where jit functions, autotuners, configs, heuristics, constexprs and partials keep their parts.
_PARTS = (
    "fn", "func", "configs", "values", "value", "name",
    "kwargs", "num_warps", "num_stages", "num_ctas", "maxnreg",
)  # fmt: skip


class Source:
    """A function with all the user's code and constants that it names, however indirectly.

    Comments, docstrings, layout and whatever else is in the same files do not count.
    """

    def __init__(self, function: Any, *settings: Any) -> None:
        self.files: set[str] = set()
        self._seen: dict[int, Any] = {}
        self.digest = digest(*self._texts(function), *settings)

    def find(self, file: str) -> str | None:
        """Which of its files that is. Cached code may name the same file in another checkout."""

        def shared_tail(own: str) -> int:
            pairs = zip(Path(own).parts[::-1], Path(file).parts[::-1], strict=False)
            return next((i for i, (a, b) in enumerate(pairs) if a != b), sys.maxsize)

        if _is_library_file(file) and file not in self.files:
            return None
        return max(filter(shared_tail, sorted(self.files)), key=shared_tail, default=None)

    def _texts(self, value: Any) -> Iterator[str]:
        if value is None or isinstance(value, int | float | str | bytes):
            yield repr(value)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            if inspect.isfunction(value):
                yield from self._function(value)
            else:
                for part in _parts(value):
                    yield from self._texts(part)

    def _function(self, function: Any) -> Iterator[str]:
        code, scope = function.__code__, function.__globals__
        yield from self._texts(getattr(function, "__wrapped__", None))
        if _is_library(scope.get("__name__")):
            return
        self.files.add(code.co_filename)
        yield _without_comments(function)
        names = sorted(_names(code))
        used = [scope[name] for name in names if name in scope]
        for value in used:  # it grows, as for `package.module.helper`
            if isinstance(value, ModuleType) and not _is_library(value.__name__):
                members = [vars(value)[name] for name in names if name in vars(value)]
                used += [member for member in members if not any(member is u for u in used)]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # an empty one
                used.append(cell.cell_contents)
        # A global dict is most often a cache, whose contents say what has run.
        yield from self._texts([value for value in used if not isinstance(value, dict)])


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:16]


def package_digest(folder: Path) -> str:
    """Tells two copies of a compiler apart, which its version number does not."""
    return digest(*(file.read_bytes() for file in sorted(folder.rglob("*.py"))))


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [*value.items()]
    if isinstance(value, list | tuple):
        return [*value]
    if isinstance(value, type):
        members = [] if _is_library(value.__module__) else vars(value).values()
        return [getattr(m, "__func__", m) for m in members if callable(m)]
    if isinstance(value, functools.partial):
        return [value.func]
    if isinstance(value, ModuleType):
        return []
    own = getattr(value, "__dict__", {})
    found = [own[name] for name in (*_PARTS, "__wrapped__") if name in own]
    return [*found, getattr(value, "__self__", None)] if inspect.ismethod(value) else found


def _is_library(module: str | None) -> bool:
    top = (module or "").partition(".")[0]
    return top in (*_LIBRARIES, *sys.stdlib_module_names) or top.startswith("tinytriton_")


def _is_library_file(file: str) -> bool:
    return any(folder == "language" for folder in Path(file).parts[-3:-1])


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _without_comments(function: Any) -> str:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))
    except (OSError, SyntaxError):  # as for a lambda in the middle of a statement
        constants = [c for c in function.__code__.co_consts if not isinstance(c, CodeType)]
        return repr((function.__code__.co_code, function.__code__.co_names, constants))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)
