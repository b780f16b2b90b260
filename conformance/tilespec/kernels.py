"""A case's kernel: its signature without running anything, and its jit function."""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import linecache
import re
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from tilespec.descriptors import Descriptor
from tilespec.dtypes import DTYPES, DType
from tilespec.errors import suggest
from tilespec.importing import Place, forget_modules, import_file, import_named, without_prefixes
from tilespec.references import Reference, attribute, parse_reference


@dataclass(frozen=True)
class Parameter:
    name: str
    is_constexpr: bool
    required: bool


@dataclass(frozen=True)
class KernelSource:
    """Where a kernel, or a host function, is written. `text` is None for a Python file."""

    file: str
    name: str
    parameters: tuple[Parameter, ...]
    text: str | None = None
    first_line: int = 1
    is_tuned: bool = False
    is_wrapped: bool = False  # in more than @triton.jit, as far as its source shows
    is_bare: bool = False  # to be loaded without those wrappers
    module: tuple[str, Path] | None = None  # if it was named so: the module, and from which folder

    def __str__(self) -> str:
        return self.name


def find_kernel(kernel: str, case_file: Path, line: int) -> KernelSource:
    """Read the `kernel` key. Raises ValueError, or SyntaxError for inline source."""
    if reference := parse_reference(kernel):
        return find_named_kernel(reference, case_file.parent)
    text = textwrap.dedent(kernel)
    tree = ast.parse(text if "def " in text else "")
    if not (functions := jit_functions(tree)):
        forms = "`file.py:name` or `module:name`, or `|` and source with a @triton.jit function"
        raise ValueError(f"expected {forms}{meant(text)}")
    last = max(functions.values(), key=lambda function: function.lineno)
    return _described(KernelSource(f"{case_file}#{line}", last.name, (), text, line), last, tree)


def meant(text: str) -> str:
    """A tail for `pkg.module.name` and for `pkg/module:name`."""
    match = re.fullmatch(r"([\w./]+)[.:] *(\w+)", text.strip())
    if match is None or match[2] == "py":
        return ""
    return f"; did you mean `{match[1]}{'.py' * ('/' in match[1])}:{match[2]}`?"


def find_function(reference: Reference, folder: Path) -> KernelSource:
    """Any function that a reference names. Only its file is checked."""
    module = None if reference.is_file else (reference.source, folder.resolve())
    return KernelSource(str(reference.file(folder)), reference.name, (), module=module)


def find_named_kernel(reference: Reference, folder: Path) -> KernelSource:
    if reference.arguments:
        raise ValueError("a kernel's arguments bind by name, so leave out the parentheses")
    source = find_function(reference, folder)
    tree, name = parse_file(Path(source.file)), source.name
    functions = jit_functions(tree)
    if name in functions:
        return _described(source, functions[name], tree)
    if not _may_define(tree, name.partition(".")[0]):
        raise ValueError(
            f"{source.file} defines no jit function `{name}`{suggest(name, functions, 0)}"
        )
    try:  # imported from elsewhere, or made by a call: only running the file can tell
        *wrappers, jit = layers(load_kernel(source))
    except ValueError:
        raise
    except Exception as error:
        cause = without_prefixes(f"{type(error).__name__}: {error}")
        raise ValueError(f"cannot import {reference.source}: {cause}") from None
    if not hasattr(jit, "arg_names"):
        raise ValueError(f"`{name}` is not a jit function; a host function goes under `call`")
    parameters = tuple(
        Parameter(each.name, "constexpr" in str(each.annotation), each.default is each.empty)
        for each in inspect.signature(jit.fn).parameters.values()
    )
    is_tuned = any(hasattr(wrapper, "configs") for wrapper in wrappers)
    return replace(source, parameters=parameters, is_tuned=is_tuned, is_wrapped=bool(wrappers))


def _described(source: KernelSource, function: ast.FunctionDef, tree: ast.Module) -> KernelSource:
    wrappers = [each for each in function.decorator_list if not _is_jit(each)]
    for node in tree.body:  # as in `kernel = triton.autotune(...)(kernel)`
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == function.name:
            wrappers.append(node.value)
    is_tuned = any("autotune" in ast.unparse(each) for each in wrappers)
    parameters = _parameters(function)
    return replace(source, parameters=parameters, is_tuned=is_tuned, is_wrapped=bool(wrappers))


def _may_define(tree: ast.Module, name: str) -> bool:
    fields = ("id", "name", "asname")
    return any(getattr(node, f, None) in (name, "*") for node in ast.walk(tree) for f in fields)


def parse_file(file: Path) -> ast.Module:
    try:
        return _parse_file(file, file.stat().st_mtime_ns)
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    except SyntaxError as error:
        raise ValueError(f"{file}:{error.lineno}: {error.msg}") from None


@functools.lru_cache(maxsize=64)
def _parse_file(file: Path, modified: int) -> ast.Module:
    return ast.parse(file.read_bytes())


def _is_jit(decorator: ast.expr) -> bool:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return ast.unparse(called).endswith("jit")


def jit_functions(tree: ast.Module) -> dict[str, ast.FunctionDef]:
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
    parameters = []
    for argument, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True):
        is_constexpr = "constexpr" in ast.unparse(argument.annotation or ast.Constant(""))
        parameters.append(Parameter(argument.arg, is_constexpr, default is None))
    return tuple(parameters)


@functools.lru_cache(maxsize=64)
def load_kernel(source: KernelSource, implementation: str = "tinytriton") -> Any:
    """The jit function, with `triton` meaning the named package. A case's items share it."""
    if source.is_bare:
        return layers(load_kernel(replace(source, is_bare=False), implementation))[-1]
    if source.module:
        return attribute(
            import_named(*source.module, implementation), source.name, source.module[0]
        )
    if source.text is None:
        return attribute(import_file(Path(source.file), implementation), source.name, source.file)
    scope = {
        "__name__": "tilespec_case",
        "__builtins__": Place(Path(source.file).parent.resolve(), implementation).builtins(),
        "triton": importlib.import_module(implementation),
        "tl": importlib.import_module(f"{implementation}.language"),
    }
    # Padding makes an error's line number that of the YAML file.
    text = "\n" * (source.first_line - 1) + source.text.rstrip() + "\n"
    linecache.cache[source.file] = (len(text), None, text.splitlines(keepends=True), source.file)
    exec(compile(text, source.file, "exec", dont_inherit=True), scope)
    return attribute(SimpleNamespace(**scope), source.name, "the source under `kernel`")


def layers(kernel: Any) -> list[Any]:
    """A kernel's wrappers, outermost first, and then its jit function."""
    inner = getattr(kernel, "fn", None)
    return [kernel, *layers(inner)] if hasattr(inner, "fn") else [kernel]


def forget_kernels() -> None:
    load_kernel.cache_clear()
    forget_modules()


def kernel_argument(value: Any, implementation: str = "tinytriton") -> Any:
    """A name's value as a kernel takes it: `tl`'s dtypes and Python's numbers."""
    if isinstance(value, tuple):
        return tuple(kernel_argument(item, implementation) for item in value)
    if isinstance(value, KernelSource):
        return load_kernel(value, implementation)
    if isinstance(value, Descriptor):
        return value.for_implementation(implementation)
    if isinstance(value, DType | np.dtype):
        language = importlib.import_module(f"{implementation}.language")
        return getattr(language, DTYPES[value.name].language_name)
    return value.item() if isinstance(value, np.generic) else value
