"""The user's lines that a kernel was made from."""

from __future__ import annotations

import difflib
import inspect
import linecache
import re
from collections import defaultdict
from typing import NamedTuple

from tinytriton.errors import Location
from tinytriton.ir.core import Kernel


class Place(NamedTuple):
    file: str
    line: int


def place_of(location: Location | None) -> Place | None:
    return Place(location.user.file, location.user.line) if location else None


def snippet(location: Location) -> str:
    """The expression at a location, or as much of it as is on its first line."""
    at = location.user
    return linecache.getline(at.file, at.line)[at.column : at.end_column].strip()


class Source:
    """Every line of the kernel's function and of the user's functions that it calls."""

    def __init__(self, kernel: Kernel) -> None:
        self.lines: dict[Place, str] = {}
        self._files: dict[int, list[str]] = defaultdict(list)
        for op in kernel.body.walk():
            if op.location:
                self._add(op.location.user)
        for place in self.lines:
            self._files[place.line].append(place.file)

    def find(self, file: str, line: int) -> Place | None:
        """For a file's name as LLVM or NVIDIA's tools spell it, each with escapes of its own."""
        files = self._files.get(line, [])
        if len(files) > 1:
            files = difflib.get_close_matches(file, files, 1, 0)
        return Place(files[0], line) if files else None

    def _add(self, location: Location) -> None:
        if location.caller:
            self._add(location.caller.user)
        if Place(location.file, location.line) in self.lines:
            return
        lines = linecache.getlines(location.file)
        head = re.compile(rf"\s*def\s+{re.escape(location.function)}\b")
        earlier = reversed(range(min(location.line, len(lines))))
        first = next((index for index in earlier if head.match(lines[index])), None)
        if first is not None:
            indent = len(lines[first]) - len(lines[first].lstrip())
            for number, text in enumerate(inspect.getblock(lines[first:]), first + 1):
                margin = min(indent, len(text) - len(text.lstrip()))
                self.lines[Place(location.file, number)] = text[margin:].rstrip()
        self.lines.setdefault(Place(location.file, location.line), "")
