"""A copy of a kernel that stands alone, for one whose own module cannot be imported."""

from __future__ import annotations

import ast
import enum
import importlib
import inspect
import math
import sys
import textwrap
from typing import Any

from tilespec.kernels import layers
from tilespec.recording.drafts import UnrecordableError

_LIBRARIES = (
    ".language",
    ".language.math",
    ".language.extra.libdevice",
    ".language.extra.cuda",
    "",
)
_JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "noinline")


def literal(value: Any) -> str:
    """A constant as an expression, with `tl` in scope."""
    if isinstance(value, enum.Enum) and isinstance(value, int | str):
        return literal(value.value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if isinstance(value, tuple | list) and not hasattr(value, "_fields"):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if type(value).__name__ == "constexpr":
        return literal(value.value)
    if type(value).__name__ == "dtype" and (name := _library_name(value)):
        return name
    raise UnrecordableError(f"a case cannot spell a constant of type {type(value).__name__}")


def _library_name(value: Any) -> str | None:
    for library in _LIBRARIES:
        module = importlib.import_module(f"tinytriton{library}")
        for name, each in list(vars(module).items()):
            if each is value and not name.startswith("_"):
                return f"{_spelled(module.__name__)}.{name}"
    return None


def _spelled(module: str) -> str:
    name = module.removeprefix("tiny")
    return "tl" if name == "triton.language" else name


def _is_library(value: Any) -> bool:
    name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
    return str(name).partition(".")[0] in ("tinytriton", "triton")


class Extract:
    """Functions, with the functions and constants that they read, as the text of one module."""

    def __init__(self) -> None:
        self._imports = {"import triton", "import triton.language as tl"}
        self._constants: list[str] = []
        self._functions: list[str] = []
        self._names: dict[Any, str] = {}

    @property
    def text(self) -> str:
        head = ["\n".join(sorted(self._imports)), "\n".join(self._constants)]
        return "\n\n\n".join(["\n\n".join(filter(None, head)), *self._functions]) + "\n"

    def add(self, function: Any) -> str:
        """Add a jit function or a constexpr function. Returns its name in the text."""
        plain = function.fn
        if plain not in self._names:
            name = self._name(plain, plain.__name__)
            is_jit = hasattr(function, "src")
            tree: Any = ast.parse(
                function.src if is_jit else textwrap.dedent(inspect.getsource(plain))
            ).body[0]
            tree.name, tree.decorator_list = name, []
            options = [
                f"{n}={getattr(function, n)!r}" for n in _JIT_OPTIONS if getattr(function, n, 0)
            ]
            decorator = "@triton.jit" if is_jit else "@triton.constexpr_function"
            decorator += f"({', '.join(options)})" if options else ""
            body = ast.unparse(_Renamer(self, plain, tree).visit(tree))
            self._functions.append(f"{decorator}\n{body}")
        return self._names[plain]

    def spell(self, value: Any, wanted: str) -> str:
        """An expression for a global. If need be, it is defined under a name like `wanted`."""
        if inspect.ismodule(value):
            if not (_is_library(value) or value.__name__ in sys.stdlib_module_names):
                raise UnrecordableError(f"it uses the module {value.__name__} as a whole")
            return self._imported(_spelled(value.__name__))
        if callable(value) and _is_library(value) and (name := _library_name(value)):
            self._imported(name.rpartition(".")[0])
            return name
        if inspect.isfunction(getattr(layers(value)[-1], "fn", None)):
            return self.add(layers(value)[-1])
        text = literal(value)
        text = f"tl.constexpr({text})" if type(value).__name__ == "constexpr" else text
        if (wanted, text) not in self._names:
            self._constants.append(f"{self._name((wanted, text), wanted)} = {text}")
        return self._names[wanted, text]

    def _imported(self, module: str) -> str:
        if module != "tl":
            self._imports.add(f"import {module}")
        return module

    def _name(self, key: Any, wanted: str) -> str:
        while wanted in self._names.values():
            wanted += "_"
        self._names[key] = wanted
        return wanted


class _Renamer(ast.NodeTransformer):
    """Respells each global that a function reads, such as `helpers.exp`."""

    def __init__(self, extract: Extract, function: Any, tree: ast.FunctionDef) -> None:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self._extract = extract
        self._scope = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        for node in ast.walk(tree):
            if isinstance(node, ast.arg):
                self._scope.pop(node.arg, None)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._scope.pop(node.id, None)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._respelled(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self._respelled(node)

    def _respelled(self, node: ast.expr) -> ast.AST:
        first, *rest = ast.unparse(node).split(".")
        if first not in self._scope or not all(map(str.isidentifier, rest)):
            return self.generic_visit(node)
        value, wanted = self._scope[first], first
        while rest and not _is_library(value) and hasattr(value, rest[0]) and _is_namespace(value):
            value, wanted = getattr(value, rest[0]), f"{wanted}_{rest.pop(0)}"
        return ast.parse(".".join([self._extract.spell(value, wanted), *rest]), mode="eval").body


def _is_namespace(value: Any) -> bool:
    if inspect.ismodule(value):
        return value.__name__ not in sys.stdlib_module_names
    is_plain = type(value) in (bool, int, float, str, tuple, list)
    return not (is_plain or hasattr(value, "fn"))
