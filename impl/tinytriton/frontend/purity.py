"""Finds the Python calls whose results follow from their arguments and from a few globals.

A launch need not repeat such a call: it is enough that those globals are as they were.
"""

from __future__ import annotations

import builtins
import dis
import functools
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from tinytriton.frontend.function import MISSING, KernelFunction
from tinytriton.frontend.keys import is_definition, is_value, parts_of, within
from tinytriton.language.constants import constexpr, constexpr_function
from tinytriton.language.tiles import Composite

_PACKAGE = __name__.partition(".")[0]
_LIBRARIES = (
    *("math.", "operator.", "_operator.", "copy."),
    *(f"{_PACKAGE}.language.", f"{_PACKAGE}.runtime.sizes."),
)
_IMPURE_BUILTINS = {"__import__", "dir", "eval", "exec", "globals", "id", "input", "open", "vars"}
_IMPURE_INSTRUCTIONS = {"IMPORT_NAME", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}
_MARKS = {"__wrapped__", "__triton_builtin__"}
_RECORD_METHODS = {"__new__", "__init__", "__repr__", "__getnewargs__", "__replace__"}


class Guard(NamedTuple):
    """`owner[name]` of a dict, or `owner.name` of anything else, was `value` or was MISSING."""

    owner: Any
    name: str
    value: Any

    @classmethod
    def of(cls, owner: Any, name: str) -> Guard:
        return cls(owner, name, _fetch(owner, name))

    @classmethod
    def of_global(cls, fn: FunctionType, name: str) -> Guard:
        """For a name that is not a local variable of `fn`."""
        if name in (free := fn.__code__.co_freevars):
            return cls.of((fn.__closure__ or ())[free.index(name)], "cell_contents")
        return cls.of(fn.__globals__, name)

    def holds(self) -> bool:
        return _fetch(self.owner, self.name) is self.value


def _fetch(owner: Any, name: str) -> Any:
    if isinstance(owner, dict):
        return owner.get(name, MISSING)
    try:
        return getattr(owner, name, MISSING)
    except ValueError:  # an empty cell
        return MISSING


def is_library(definition: Any) -> bool:
    """Whether it belongs to the kernel language, or to a part of Python that has no state."""
    if isinstance(definition, ModuleType):
        module = definition.__name__
    elif isinstance(definition, FunctionType):
        module = definition.__globals__.get("__name__", "")
    elif isinstance(definition, type | BuiltinFunctionType) and is_definition(definition):
        module = definition.__module__ or "builtins"
    else:
        return False
    if module == "builtins":  # which a class also claims if its own module has no name
        name = definition.__name__
        return vars(builtins).get(name) is definition and name not in _IMPURE_BUILTINS
    return f"{module}.".startswith(_LIBRARIES)


def guards_of_call(function: Any, arguments: tuple[Any, ...]) -> list[Guard] | None:
    """What must hold for the call to give the same again. None if that cannot be told."""
    search = _Search()
    if not search.is_pure(function):
        return None
    if search.in_users_code:
        is_pure = search.is_pure(arguments, given=True)
    else:  # the library runs users' code only by way of a class
        parts = list(within((getattr(function, "__self__", None), arguments)))
        search.records += [type(each) for each in parts if isinstance(each, tuple | Composite)]
        is_pure = all(is_library(each) for each in parts if isinstance(each, type))
    return search.guards if is_pure and all(map(search.is_bare, search.records)) else None


class _Search:
    """Follows a function to all that it can reach."""

    def __init__(self) -> None:
        self.guards: list[Guard] = []
        self.records: list[type] = []
        self.in_users_code = False
        self._attributes: set[str] = set()  # every one that the code names
        self._seen: set[FunctionType] = set()

    def is_pure(self, thing: Any, given: bool = False) -> bool:
        """Whether it cannot change unseen. What is `given` as an argument is checked elsewhere."""
        if is_value(thing) or is_library(thing) or isinstance(thing, KernelFunction):
            return True
        if type(thing) is BuiltinFunctionType:  # a method, as of a string
            return not is_definition(thing) and self.is_pure(thing.__self__, given)
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, type):
            return self._record(thing)
        if isinstance(thing, constexpr):
            self.guards.append(Guard.of(thing, "value"))
        elif isinstance(thing, tuple) or (isinstance(thing, Composite) and given):
            self.records.append(type(thing))
        elif not isinstance(thing, constexpr_function | MethodType):
            return False
        given = given or type(thing) is MethodType
        return all(self.is_pure(part, given) for part in parts_of(thing) or ())

    def is_bare(self, record: type) -> bool:
        """Whether the code finds only fields in a record, and none of its class's own members."""
        members = {
            name
            for base in record.__mro__
            if not is_library(base)
            for name, member in vars(base).items()
            if name in self._attributes or (name[:2] == "__" and callable(member))
        }
        return members <= _RECORD_METHODS.union(getattr(record, "_fields", ()))

    def _record(self, record: type) -> bool:
        self.records.append(record)
        if issubclass(record, Composite):
            return "__init__" not in vars(record) or self.is_pure(vars(record)["__init__"])
        own = [vars(base) for base in record.__mro__ if not is_library(base)]
        makers = [each for each in own if "__new__" in each or "__init__" in each]
        return issubclass(record, tuple) and all("_fields" in each for each in makers)

    def _function(self, fn: FunctionType) -> bool:
        if fn in self._seen:
            return True
        self._seen.add(fn)
        self.in_users_code = True
        paths = _outside_paths(fn.__code__)
        if paths is None or vars(fn).keys() - _MARKS:
            return False
        self._attributes.update(name for code in _nested(fn.__code__) for name in code.co_names)
        self.guards += [Guard.of(fn, "__code__"), Guard.of(fn, "__defaults__")]
        defaults = *(fn.__defaults__ or ()), *(fn.__kwdefaults__ or {}).values()
        return self.is_pure(defaults) and all(self._path(fn, path) for path in paths)

    def _path(self, fn: FunctionType, path: tuple[str, ...]) -> bool:
        self.guards.append(Guard.of_global(fn, path[0]))
        if (thing := self.guards[-1].value) is MISSING:
            thing = vars(builtins).get(path[0], MISSING)
        for name in path[1:]:
            if not isinstance(thing, ModuleType | type) or is_library(thing):
                break
            self.guards.append(Guard.of(thing, name))
            thing = self.guards[-1].value
            if not self.guards[-1].holds():  # it is computed
                return False
        return self.is_pure(thing)


@functools.lru_cache(maxsize=256)
def _outside_paths(function: CodeType) -> frozenset[tuple[str, ...]] | None:
    """Each `a.b.c` that starts outside the function. None if it imports, or assigns out there."""
    paths: list[list[str]] = []
    for code in _nested(function):
        path: list[str] = []
        for step in dis.get_instructions(code):
            is_free = step.opname.endswith("DEREF") and step.argval in function.co_freevars
            if step.opname in _IMPURE_INSTRUCTIONS or (is_free and step.opname != "LOAD_DEREF"):
                return None
            if is_free or step.opname == "LOAD_GLOBAL":
                paths.append(path := [step.argval])
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                path.append(step.argval)
            elif step.opname != "EXTENDED_ARG":
                path = []
    return frozenset(map(tuple, paths))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
