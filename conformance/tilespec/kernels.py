"""A case's kernel: its signature without running anything, and its jit function."""

from __future__ import annotations

import ast
import builtins
import functools
import importlib
import linecache
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tilespec.dtypes import DTYPES, DType
from tilespec.errors import suggest

_REFERENCE = re.compile(r"(.+\.py)\s*::?\s*(\w+)")


@dataclass(frozen=True)
class Parameter:
    name: str
    is_constexpr: bool
    required: bool


@dataclass(frozen=True)
class KernelSource:
    """Where a kernel is written. `text` is None when `file` is a Python file."""

    file: str
    name: str
    parameters: tuple[Parameter, ...]
    text: str | None = None
    first_line: int = 1
    is_tuned: bool = False


def find_kernel(kernel: str, case_file: Path, line: int) -> KernelSource:
    """Read the `kernel` key. Raises ValueError, or SyntaxError for inline source."""
    if reference := split_reference(kernel):
        return find_kernel_in_file(case_file.parent / reference[0], reference[1])
    text = textwrap.dedent(kernel)
    functions = _jit_functions(ast.parse(text)) if "def " in text else {}
    if not functions:
        raise ValueError("expected `file.py:name`, or `|` and source with a @triton.jit function")
    last = max(functions.values(), key=lambda function: function.lineno)
    return _source(f"{case_file}#{line}", last, text, line)


def split_reference(text: str) -> tuple[str, str] | None:
    """The file and the name in `file.py:name`."""
    match = _REFERENCE.fullmatch(text.strip())
    return (match[1].replace("\\", "/"), match[2]) if match else None


def find_kernel_in_file(file: Path, name: str) -> KernelSource:
    return _source(str(file.resolve()), function_in_file(file, name))


def _source(
    file: str, function: ast.FunctionDef, text: str | None = None, line: int = 1
) -> KernelSource:
    is_tuned = any("autotune" in ast.unparse(each) for each in function.decorator_list)
    return KernelSource(file, function.name, _parameters(function), text, line, is_tuned)


def function_in_file(file: Path, name: str) -> ast.FunctionDef:
    try:
        tree = _parse_file(file, file.stat().st_mtime_ns)
    except OSError as error:
        tail = suggest(file.name, [other.name for other in file.parent.glob("*.py")])
        raise ValueError(f"cannot read {file}: {error.strerror}{tail}") from None
    except SyntaxError as error:
        raise ValueError(f"{file}:{error.lineno}: {error.msg}") from None
    functions = _jit_functions(tree)
    if name not in functions:
        raise ValueError(f"{file} defines no jit function `{name}`{suggest(name, functions, 0)}")
    return functions[name]


@functools.lru_cache(maxsize=64)
def _parse_file(file: Path, modified: int) -> ast.Module:
    return ast.parse(file.read_bytes())


def _is_jit(decorator: ast.expr) -> bool:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return ast.unparse(called).endswith("jit")


def _jit_functions(tree: ast.Module) -> dict[str, ast.FunctionDef]:
    return {
        node.name: node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and any(map(_is_jit, node.decorator_list))
    }


def _parameters(function: ast.FunctionDef) -> tuple[Parameter, ...]:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    missing = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*missing, *arguments.defaults, *arguments.kw_defaults]
    is_wrapped = len(function.decorator_list) > 1  # autotune and heuristics supply constexprs
    parameters = []
    for argument, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True):
        is_constexpr = "constexpr" in ast.unparse(argument.annotation or ast.Constant(""))
        required = default is None and not (is_wrapped and is_constexpr)
        parameters.append(Parameter(argument.arg, is_constexpr, required))
    return tuple(parameters)


@functools.lru_cache(maxsize=64)
def load_kernel(source: KernelSource, implementation: str = "tinytriton") -> Any:
    """The jit function, with `triton` meaning the named package. A case's items share it."""
    if source.text is None:
        return getattr(_load_module(source.file, implementation), source.name)

    def redirected_import(name: str, *arguments: Any, **keywords: Any) -> Any:
        return builtins.__import__(
            re.sub(r"^triton\b", implementation, name), *arguments, **keywords
        )

    scope = {
        "__name__": "tilespec_case",
        "__builtins__": {**vars(builtins), "__import__": redirected_import},
        "triton": importlib.import_module(implementation),
        "tl": importlib.import_module(f"{implementation}.language"),
    }
    # Padding makes an error's line number that of the YAML file.
    text = "\n" * (source.first_line - 1) + source.text.rstrip() + "\n"
    linecache.cache[source.file] = (len(text), None, text.splitlines(keepends=True), source.file)
    exec(compile(text, source.file, "exec", dont_inherit=True), scope)
    return scope[source.name]


@functools.cache
def _load_module(file: str, implementation: Any) -> Any:
    import tinytriton

    return tinytriton.load_module(Path(file), implementation=implementation)


def forget_kernels() -> None:
    load_kernel.cache_clear()
    _load_module.cache_clear()


def kernel_argument(value: Any, implementation: str = "tinytriton") -> Any:
    """A name's value as a kernel takes it: `tl`'s dtypes and Python's numbers."""
    if isinstance(value, tuple):
        return tuple(kernel_argument(item, implementation) for item in value)
    if isinstance(value, DType | np.dtype):
        language = importlib.import_module(f"{implementation}.language")
        return getattr(language, DTYPES[value.name].language_name)
    return value.item() if isinstance(value, np.generic) else value
