"""Writes a kernel, and all that it uses, as one piece of Python for Inductor's generated module."""

from __future__ import annotations

import ast
import copy
import inspect
import itertools
import math
import sys
from types import FunctionType, ModuleType
from typing import Any

import tinytriton
import tinytriton.language as tl
from tinytriton.compat.pytorch import foreign
from tinytriton.compat.pytorch.imports import OURS
from tinytriton.errors import KernelError
from tinytriton.frontend.function import MISSING, KernelFunction
from tinytriton.runtime.arguments import Parameter

_LIBRARIES = (OURS, "torch", "numpy", *sys.stdlib_module_names)


def standalone(kernel: KernelFunction) -> str:
    """It starts with the kernel's `def`, and expects `triton` and `tl` to be ours."""
    writer = _Writer(kernel)
    return "\n\n".join([writer.function(kernel, kernel.__name__), *writer.definitions]) + "\n"


def is_literal(value: Any) -> bool:
    """Whether its `repr` gives it back, in such a module."""
    if type(value) is tuple:
        return all(map(is_literal, value))
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (bool, int, str, tl.dtype)


class _Writer:
    def __init__(self, kernel: KernelFunction) -> None:
        self.definitions: list[str] = [f"# {OURS}"]  # in the keys of caches, unlike upstream's
        self._kernel = kernel
        self._values: dict[str, Any] = {"triton": tinytriton, "tl": tl, kernel.__name__: kernel}

    def function(self, function: KernelFunction, name: str) -> str:
        tree = copy.deepcopy(function.source.tree)
        tree.name, tree.decorator_list, tree.returns = name, [], None
        # The kernel's `def` runs before the other definitions, so it must not need them.
        arguments = tree.args
        declared = function.signature.parameters
        for argument in (x for x in ast.walk(arguments) if isinstance(x, ast.arg)):
            annotation = Parameter.of(0, declared[argument.arg], (), ()).annotation
            argument.annotation = ast.Constant(annotation) if annotation else None
        defaults = {
            each.name: ast.parse(self._spell(each.default, each.name), mode="eval").body
            for each in declared.values()
            if each.default is not each.empty
        }
        positional = (*arguments.posonlyargs, *arguments.args)
        arguments.defaults = [defaults[x.arg] for x in positional if x.arg in defaults]
        arguments.kw_defaults = [defaults.get(x.arg) for x in arguments.kwonlyargs]
        renamer = _Renamer(self, function, tree)
        tree.body = [renamer.visit(statement) for statement in tree.body]
        return ast.unparse(tree)

    def name_for(self, value: Any, wish: str, taken: set[str]) -> str:
        """A global that has the value. Modules may each have had their own of one name."""
        names = itertools.chain([wish], (f"{wish}_{number}" for number in itertools.count(2)))
        name = next(x for x in names if x not in taken and self._values.get(x, value) is value)
        if name not in self._values:
            self._values[name] = value
            self.definitions.append(self._define(name, value))
        return name

    def _define(self, name: str, value: Any) -> str:
        if value is foreign.helpers():
            return f"from {__package__}.prelude import triton_helpers as {name}"
        if isinstance(value, ModuleType) and _is_library(value.__name__):
            return f"import {value.__name__} as {name}"
        if isinstance(value, KernelFunction):
            return f"@triton.jit\n{self.function(value, name)}"
        home = sys.modules.get(getattr(value, "__module__", ""))
        attribute = next((x for x, it in vars(home).items() if it is value), None) if home else None
        if home and attribute and _is_library(home.__name__):
            return f"from {home.__name__} import {attribute} as {name}"
        if isinstance(value, tinytriton.constexpr_function):
            return f"@triton.constexpr_function\n{self.function(KernelFunction(value.fn), name)}"
        if isinstance(value, FunctionType) and inspect.unwrap(value) is value:
            return self.function(KernelFunction(value), name)
        if home and attribute and home.__spec__ and isinstance(value, type):
            return f"from {home.__spec__.name} import {attribute} as {name}"
        return f"{name} = {self._spell(value, name)}"

    def _spell(self, value: Any, name: str) -> str:
        value = foreign.translated(value)
        if is_literal(value):
            return repr(value)
        if type(value) is float:
            return f"float('{value}')"
        if type(value) is tl.constexpr:
            return f"tl.constexpr({self._spell(value.value, name)})"
        if type(value) in (tuple, list):
            items = "".join(f"{self._spell(item, name)}, " for item in value)
            return f"({items})" if type(value) is tuple else f"[{items}]"
        if isinstance(value, tl.PropagateNan):
            return f"tl.PropagateNan.{value.name}"
        message = (
            f"{self._kernel.__name__} uses `{name}`, a {type(value).__name__}, which cannot be "
            "written into the code that torch.compile generates"
        )
        hint = "use numbers, strings, dtypes and tuples, or launch it in a torch.library.custom_op"
        raise KernelError("compile", "unsupported", message, None, hint=hint)


class _Renamer(ast.NodeTransformer):
    """Points each outside name of one function at a global of the new module."""

    def __init__(self, writer: _Writer, function: KernelFunction, tree: ast.FunctionDef) -> None:
        self._writer, self._function = writer, function
        nodes = list(ast.walk(tree))
        self._locals = {x.id for x in nodes if isinstance(x, ast.Name) and type(x.ctx) is ast.Store}
        self._locals |= {x.arg for x in nodes if isinstance(x, ast.arg)}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._renamed(node, node.id) or node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self._renamed(node, node.attr) or self.generic_visit(node)

    def _renamed(self, node: ast.expr, wish: str) -> ast.Name | None:
        value = self._resolve(node)
        if value is MISSING:
            return None
        return ast.Name(self._writer.name_for(value, wish, self._locals), ast.Load())

    def _resolve(self, node: ast.expr) -> Any:
        """A global, or a member of a module of the user's."""
        if isinstance(node, ast.Name) and node.id not in self._locals:
            return foreign.translated(self._function.namespace_of(node.id).get(node.id, MISSING))
        if isinstance(node, ast.Attribute):
            owner = self._resolve(node.value)
            if isinstance(owner, ModuleType) and not _is_library(owner.__name__):
                return foreign.translated(getattr(owner, node.attr, MISSING))
        return MISSING


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
