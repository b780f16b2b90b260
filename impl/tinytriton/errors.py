"""Errors that name the user's line, the cause and a way out."""

from __future__ import annotations

import linecache
from dataclasses import dataclass
from typing import Literal

Phase = Literal["launch", "compile", "run"]
Kind = Literal[
    "syntax", "name", "type", "shape", "value", "argument",
    "resource", "bounds", "race", "deadlock", "assert", "unsupported",
]  # fmt: skip


@dataclass(frozen=True)
class Location:
    """A span of source. Lines count from 1 and columns from 0."""

    file: str
    line: int
    column: int = 0
    end_column: int = 0
    function: str = ""
    caller: Location | None = None  # the call that was inlined
    library: bool = False  # in the language's own library code

    @property
    def user(self) -> Location:
        """The innermost frame that the user wrote."""
        return self.caller.user if self.library and self.caller else self

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column + 1}"


class TritonError(Exception):
    """Triton's name for all that can be wrong with a kernel."""


class KernelError(TritonError):
    """A mistake in a kernel or in its launch."""

    def __init__(
        self,
        phase: Phase,
        kind: Kind,
        message: str,
        location: Location | None = None,
        clause: str | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(phase, kind, message)
        self.phase, self.kind, self.message = phase, kind, message
        self.location, self.clause, self.hint = location, clause, hint

    def __str__(self) -> str:
        head = f"{self.kind} error: {self.message}" + (f" [{self.clause}]" if self.clause else "")
        lines = [head] if self.location is None else _point_at(self.location.user, head)
        return "\n".join(lines + ([f"  hint: {self.hint}"] if self.hint else []))


class CompileTimeAssertionFailure(KernelError):
    """A `static_assert`, or an `assert` that the compiler evaluates, has failed."""


class CompilerBugError(Exception):
    """A fault in TinyTriton itself. It never satisfies a case's `error`."""


def _point_at(location: Location, head: str) -> list[str]:
    lines = [f"{location}: {head}"]
    source = linecache.getline(location.file, location.line).rstrip()
    if text := source.lstrip():
        start = max(0, location.column - (len(source) - len(text)))
        width = max(1, min(location.end_column, len(source)) - location.column)
        lines += [f"    {text}", f"    {' ' * start}{'^' * width}"]
    calls = []
    while location.caller is not None:
        location = location.caller.user
        calls.append(f"  called from {location}, in {location.function}")
    return lines + list(dict.fromkeys(calls))  # a recursion shows each call once
