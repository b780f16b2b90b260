"""Finds and parses the source of a function, keeping the file's own lines and columns."""

from __future__ import annotations

import ast
import hashlib
import inspect
import linecache
import re
import textwrap
from functools import cached_property
from types import FunctionType

from tinytriton.errors import KernelError, Location
from tinytriton.frontend.usage import Usage

MAX_SOURCE_LINES = 20_000


class Source:
    """One `def`. The file's lines are taken at once, as it may be edited; parsing is lazy."""

    def __init__(self, name: str, file: str, file_lines: list[str], first_line: int) -> None:
        self.name, self.file, self.first_line = name, file, first_line
        self._file_lines = file_lines

    @classmethod
    def of(cls, fn: FunctionType) -> Source:
        code = fn.__code__
        linecache.checkcache(code.co_filename)
        lines = linecache.getlines(code.co_filename, fn.__globals__)
        return cls(fn.__name__, code.co_filename, lines, code.co_firstlineno)

    @classmethod
    def from_text(cls, name: str, text: str) -> Source:
        digest = hashlib.sha256(text.encode()).hexdigest()[:8]
        file, lines = f"<{name}, edited {digest}>", text.splitlines(True)
        linecache.cache[file] = (len(text), None, lines, file)
        return cls(name, file, lines, 1)

    @property
    def tree(self) -> ast.FunctionDef:
        return self._parsed[0]

    @cached_property
    def text(self) -> str:
        """From `def` on, without indentation."""
        tree, shift = self._parsed
        lines = self._file_lines[tree.lineno + shift - 1 : (tree.end_lineno or 0) + shift]
        return textwrap.dedent("".join(lines))

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.tree)

    def locate(self, node: ast.expr | ast.stmt | ast.arg, caller: Location | None) -> Location:
        line = node.lineno + self._parsed[1]
        text = self._file_lines[line - 1]
        start, end = node.col_offset, node.end_col_offset or 0
        if not text.isascii():  # Python counts columns in bytes
            start, end = (len(text.encode()[:at].decode(errors="ignore")) for at in (start, end))
        if node.end_lineno != node.lineno:
            end = len(text.rstrip())
        return Location(self.file, line, start, end, self.name, caller)

    def is_bracketed(self, node: ast.expr) -> bool:
        """For an operand that has an operator after it."""
        line, *later = self._file_lines[(node.end_lineno or 0) + self._parsed[1] - 1 :]
        rest = (each.partition("#")[0].strip() for each in later)
        first = line.encode()[node.end_col_offset :].decode().partition("#")[0].strip()
        return (first or next(filter(None, rest), "")).startswith(")")

    @cached_property
    def _parsed(self) -> tuple[ast.FunctionDef, int]:
        """The tree, and what to add to its line numbers."""
        lines = self._file_lines[self.first_line - 1 :]
        here = Location(self.file, self.first_line, function=self.name)
        if not lines:
            hint = "define kernels in a file or a notebook cell, not with exec or at the prompt"
            message = f"the source of {self.name} cannot be found"
            raise KernelError("compile", "unsupported", message, here, hint=hint)
        block = _by_indentation(lines)
        if len(block) > MAX_SOURCE_LINES:
            message = f"{self.name} has {len(block)} lines, and the limit is {MAX_SOURCE_LINES}"
            raise KernelError(
                "compile", "resource", message, here, "limits.unrolled", "split it up"
            )
        # An indented function parses inside an `if`, and so keeps its columns.
        head = "if 1:\n" if lines[0][:1] in " \t" else "\n"
        try:
            try:
                tree = ast.parse(head + "".join(block)).body[0]
            except SyntaxError:  # a string or a bracket goes on further left
                tree = ast.parse(head + "".join(inspect.getblock(lines))).body[0]
        except SyntaxError as error:
            message = f"the source of {self.name} does not parse: {error.msg}"
            raise KernelError("compile", "syntax", message, here) from None
        if isinstance(tree, ast.If):
            tree = tree.body[0]
        if not isinstance(tree, ast.FunctionDef):
            message = "a jit function is written with a plain `def`"
            raise KernelError("compile", "syntax", message, here)
        return tree, self.first_line - 2


def _by_indentation(lines: list[str]) -> list[str]:
    """The lines of the leading `def`. Much quicker than tokenising them."""
    indent = len(lines[0]) - len(lines[0].lstrip())
    outside = re.compile(rf"[ \t]{{0,{indent}}}[A-Za-z_@]")
    starts = (index for index, line in enumerate(lines) if outside.match(line))
    for index in starts:
        if lines[index].lstrip().startswith("def "):
            break
    return lines[: next(starts, len(lines))]
