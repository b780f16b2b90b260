"""A jit function as the compiler sees it: its source, its signature and the globals it reads."""

from __future__ import annotations

import ast
import enum
import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from tinytriton.frontend.source import Source
from tinytriton.language.constants import constexpr, constexpr_function
from tinytriton.language.dtypes import dtype

__all__ = ["KernelFunction", "UsedGlobal", "constant_key", "constexpr_function"]

MISSING: Any = object()


class UsedGlobal(NamedTuple):
    """`namespace[name]` was `value` when the cache key was made."""

    name: str
    namespace: Mapping[str, Any]
    value: Any


class _Closure(Mapping[str, Any]):
    """The variables that a function reads from the functions around it."""

    def __init__(self, fn: Any) -> None:
        self.cells = dict(zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True))

    def __getitem__(self, name: str) -> Any:
        try:
            return self.cells[name].cell_contents
        except ValueError:  # not assigned yet
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)


class KernelFunction:
    """A function in the kernel language. Calls to it from other kernels are inlined."""

    __name__: str
    __iter__ = None  # or Python would iterate for ever over kernel[0], kernel[1], ...

    def __init__(self, fn: Callable[..., Any]) -> None:
        plain = inspect.unwrap(fn) if callable(fn) else fn
        if not isinstance(plain, FunctionType):
            raise TypeError(f"jit decorates a Python function, not {fn!r}")
        functools.update_wrapper(self, fn, updated=())  # type: ignore[arg-type]
        self.fn, self.__globals__ = plain, plain.__globals__
        self.source = Source.of(plain)
        self.signature = inspect.signature(plain)
        self.arg_names = list(self.signature.parameters)
        self.closure = _Closure(plain)

    @property
    def src(self) -> str:
        return self.source.text

    def _unsafe_update_src(self, text: str) -> None:
        """Replace the source, as code written for Triton does to make kernels from templates."""
        self.source = Source.from_text(self.__name__, text)
        self.forget_globals()

    def parse(self) -> ast.Module:
        return ast.parse(self.src)

    def namespace_of(self, name: str) -> Mapping[str, Any]:
        """Where a name that is not a local variable is looked up."""
        return self.closure if name in self.closure.cells else self.fn.__globals__

    @property
    def cache_key(self) -> str:
        """A digest of its source, and of the callees and globals that the source names.

        That is not all that can shape its code, which `CompiledKernel.hash` identifies.
        """
        if any(space.get(name, MISSING) is not was for name, space, was in self.used_globals):
            self.__dict__.pop("_dependencies", None)
        return self._dependencies[0]

    @property
    def used_globals(self) -> tuple[UsedGlobal, ...]:
        """The constants and functions that it and its callees read from outside."""
        return self._dependencies[1]

    def changed_global(self) -> UsedGlobal | None:
        """A global that no longer means what it did when the cache key was made."""
        for used in self.used_globals:
            now = used.namespace.get(used.name, MISSING)
            if now is not used.value and constant_key(now) != constant_key(used.value):
                return used
        return None

    def forget_globals(self) -> None:
        """Make `cache_key` and `used_globals` afresh when they are next read."""
        self.__dict__.pop("_dependencies", None)

    @cached_property
    def _dependencies(self) -> tuple[str, tuple[UsedGlobal, ...]]:
        scan = _Scan()
        digest = hashlib.sha256(scan.key(self).encode()).hexdigest()
        return digest, tuple(scan.used.values())

    def __repr__(self) -> str:
        return f"<jit function {self.__name__}>"


def constant_key(value: Any) -> str:
    """A description that is the same in any process. Code is never looked up by it."""
    return value.cache_key if isinstance(value, KernelFunction) else _Scan().key(value)


class _Scan:
    """Describes a value, following functions into the globals that they read."""

    def __init__(self) -> None:
        self.used: dict[tuple[str, int], UsedGlobal] = {}
        self.seen: dict[int, int] = {}

    def key(self, value: Any) -> str:
        if value is None or isinstance(value, int | float | str | bytes | dtype | enum.Enum):
            return repr(value)
        if isinstance(value, constexpr):
            return f"constexpr({self.key(value.value)})"
        if isinstance(value, tuple | list):
            return f"{getattr(value, '_fields', '')}({','.join(map(self.key, value))})"
        if isinstance(value, ModuleType):
            return value.__name__
        if id(value) in self.seen:
            return f"#{self.seen[id(value)]}"
        self.seen[id(value)] = len(self.seen)
        if isinstance(value, dict):
            return f"{{{','.join(f'{self.key(k)}:{self.key(v)}' for k, v in value.items())}}}"
        if isinstance(value, set | frozenset):
            return f"{{{','.join(sorted(map(constant_key, value)))}}}"
        if isinstance(value, KernelFunction):
            chains = _dotted_names(value.source.tree, set(value.arg_names))
            return value.src + self.globals(value.fn, value.closure, chains)
        if isinstance(value, constexpr_function | staticmethod | classmethod):
            return self.key(value.__wrapped__)  # type: ignore[union-attr]
        if isinstance(value, FunctionType | type):
            return self.definition(value)
        if hasattr(value, "__dict__") and not callable(value):
            return f"{self.key(type(value))}{self.key(vars(value))}"
        return repr(value)

    def definition(self, value: FunctionType | type) -> str:
        name = f"{value.__module__}.{value.__qualname__}"
        if name.startswith(("tinytriton.", "builtins.", "torch.", "numpy.")):
            return self.key(value.__wrapped__) if hasattr(value, "__wrapped__") else name
        if isinstance(value, type):
            kinds = (KernelFunction, constexpr_function, constexpr, int, float, str, tuple, dtype)
            members = [(k, getattr(v, "__func__", v)) for k, v in vars(value).items()]
            members = [(k, v) for k, v in members if isinstance(v, kinds)]
            return name + "".join(f"{k}={self.key(v)};" for k, v in members)
        code, names = _describe_code(value.__code__)
        # Any name in the bytecode may be an attribute of a module that another one names.
        chains = [(first, second) for first in names for second in names]
        return code + self.globals(value, _Closure(value), chains)

    def globals(
        self, fn: FunctionType, closure: _Closure, chains: Sequence[tuple[str, ...]]
    ) -> str:
        parts = {"defaults": self.key([fn.__defaults__, *(fn.__kwdefaults__ or {}).values()])}
        for chain in chains:
            namespace: Mapping[str, Any] = closure if chain[0] in closure.cells else fn.__globals__
            for depth, name in enumerate(chain, 1):
                value, path = namespace.get(name, MISSING), ".".join(chain[:depth])
                if value is MISSING:
                    break
                if f"{path}=" not in parts:
                    parts[f"{path}="] = self.key(value)
                if not isinstance(value, ModuleType):
                    self.used[name, id(namespace)] = UsedGlobal(name, namespace, value)
                    break
                if value.__name__.startswith("tinytriton"):
                    break
                namespace = vars(value)
        return ";".join(path + key for path, key in parts.items())


def _dotted_names(tree: ast.FunctionDef, parameters: set[str]) -> list[tuple[str, ...]]:
    """Every `a.b.c` that the body reads, but for those that start at a parameter."""
    found: dict[tuple[str, ...], None] = {}
    pending: list[Any] = list(tree.body)
    while pending:
        node = pending.pop()
        attributes: tuple[str, ...] = ()
        while type(node) is ast.Attribute:
            attributes = (node.attr, *attributes)
            node = node.value
        if type(node) is ast.Name:
            if node.id not in parameters and type(node.ctx) is ast.Load:
                found[node.id, *attributes] = None
        elif type(node) is list:
            pending += node
        elif isinstance(node, ast.AST):
            pending += [getattr(node, field) for field in node._fields]
    return list(found)


def _describe_code(code: CodeType) -> tuple[str, list[str]]:
    """Bytecode as text, and the outside names in it."""
    names = [*code.co_names, *code.co_freevars]
    text = f"{code.co_code.hex()}{names}{code.co_varnames}"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_text, inner_names = _describe_code(constant)
            text, names = text + inner_text, names + inner_names
        else:
            text += constant_key(constant)
    return text, list(dict.fromkeys(names))
