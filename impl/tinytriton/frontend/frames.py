"""The variables of one inlined call, and how a name finds its value."""

from __future__ import annotations

import ast
import builtins
import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from tinytriton.errors import KernelError, Location
from tinytriton.frontend.function import MISSING, KernelFunction
from tinytriton.frontend.reads import recorder
from tinytriton.language.checks import describe
from tinytriton.language.constants import PropagateNan, constexpr, unwrap
from tinytriton.language.dtypes import dtype
from tinytriton.language.tiles import tensor
from tinytriton.language.tracing import Trace, error

# `return`, `break` and `continue` set these variables, which then merge like any other.
# Each flag is False, True or a runtime int1, and implies those above it.
SKIP = "<skip>"  # the rest of this iteration or function does not run
STOP = "<stop>"  # nor does any further iteration
RETURNED = "<returned>"
RESULT = "<result>"
FLAGS = (SKIP, STOP, RETURNED)
RUNNING = dict.fromkeys(FLAGS, False)


@dataclass(frozen=True)
class Unavailable:
    """Stands for a variable that did not survive a branch or a loop."""

    reason: str
    clause: str


def is_defined(value: Any) -> bool:
    return value is not MISSING and type(value) is not Unavailable


class Frame:
    def __init__(self, trace: Trace, function: KernelFunction, arguments: dict[str, Any]) -> None:
        self.trace, self.function = trace, function
        self.caller: Location | None = trace.location
        self.variables: dict[str, Any] = arguments | RUNNING
        self.assignments: dict[str, ast.expr] = {}  # where each variable was last set
        self.declarations: dict[str, ast.AST] = {}  # of constexpr variables
        self.announced: set[str] = set()  # by a bare `name: tl.constexpr`, and not yet assigned
        self.loop_entry: dict[str, Any] = {}  # the variables before the innermost loop

    def point_at(self, node: ast.expr | ast.stmt) -> None:
        """New ops and errors belong to `node`."""
        self.trace.location = self.function.source.locate(node, self.caller)

    def visible(self) -> dict[str, Any]:
        """The user's variables, with tensors as IR values."""
        return {
            name: value.handle if isinstance(value, tensor) else value
            for name, value in self.variables.items()
            if name[0] != "<" and is_defined(value)
        }

    def changed_type(self, name: str, old: Any, new: Any, where: str, clause: str) -> KernelError:
        """Blames the assignment that a loop or a branch cannot carry."""
        if name in self.assignments:
            self.point_at(self.assignments[name])
        hint = "use another name for the new value"
        if isinstance(old, tensor) and isinstance(new, tensor) and not new.dtype.is_ptr():
            before, after = (f"tl.{each.dtype.codegen_name()}" for each in (old, new))
            if old.shape != new.shape:
                hint = f"start {name} with its final shape, as in tl.zeros({new.shape}, {after})"
            elif not old.dtype.is_ptr():
                hint = f"start {name} as {after}, or cast it back with .to({before})"
        message = f"{name} is {describe(old)} before this {where}, but {describe(new)} inside it"
        return error("type", message, clause, hint)

    def look_up(self, node: ast.Name) -> Any:
        value = self.variables.get(node.id, MISSING)
        if value is MISSING:
            return self._look_outside(node)
        if type(value) is Unavailable:
            self.point_at(node)
            hint = f"give {node.id} a value of the same type and shape beforehand"
            raise error("name", f"{node.id} {value.reason}", value.clause, hint)
        return value

    def _look_outside(self, node: ast.Name) -> Any:
        name, namespace = node.id, self.function.namespace_of(node.id)
        value = recorder().outside(self.function.fn, name)
        if value is MISSING:
            value = vars(builtins).get(name, MISSING)
        if isinstance(value, constexpr):
            return unwrap(value)
        if isinstance(value, (ModuleType, KernelFunction, dtype, PropagateNan)) or callable(value):
            return value
        if value is NotImplemented or (value is not MISSING and self.trace.options.plain_globals):
            return unwrap(value)
        self.point_at(node)
        if value is MISSING:
            hint = "import triton.language as tl" if name == "tl" else None
            hint = hint or suggest(name, [*self.variables, *namespace])
            raise error("name", f"{name} is not defined", "name.undefined", hint)
        message = f"a kernel cannot read the plain global {name}, which is {describe(value)}"
        hint = f"pass it as an argument, or write `{name} = tl.constexpr(...)`"
        raise error("name", message, "const.globals", hint)


def suggest(name: str, candidates: Iterable[str], prefix: str = "") -> str | None:
    public = [each for each in candidates if each[:1] not in "_<"]
    same = [each for each in public if each.lower() == name.lower()]
    close = same or difflib.get_close_matches(name, public, n=1)
    return f"did you mean {prefix}{close[0]}?" if close else None
