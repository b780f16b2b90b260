"""Splits PTX text into instructions."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple


class UnsupportedError(Exception):
    """The PTX has no definition here. The message completes "inline PTX"."""


class Instruction(NamedTuple):
    guard: str | None  # a predicate register, perhaps after "!"
    opcode: str  # with its modifiers and types, as in "add.rn.f32"
    operands: tuple[str | tuple[str, ...], ...]  # a tuple is a vector, "{a, b}"


_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_STATEMENT = re.compile(r"(?:@(!?[\w%$]+)\s+)?([a-z][\w.:]*)(?:\s+(.*))?", re.DOTALL)
_OPERAND = re.compile(r"\{([^}]*)\}|([^,\s][^,]*)")


@lru_cache(maxsize=256)
def parse(text: str) -> tuple[Instruction, ...]:
    """Declarations and scopes are dropped: a register exists once it is written."""
    text = re.sub(r"\$\{(\d+)\}", r"$\1", _COMMENT.sub(" ", text))
    instructions = []
    for statement in text.split(";"):
        statement = statement.lstrip("{} \t\r\n").rstrip()
        if not statement or statement.startswith((".reg", ".pragma")):
            continue
        match = _STATEMENT.fullmatch(statement)
        if not match or match[2].endswith(":"):
            raise UnsupportedError(f"statement `{statement.splitlines()[0]}`")
        operands = tuple(
            single.strip() or tuple(part.strip() for part in vector.split(","))
            for vector, single in _OPERAND.findall(match[3] or "")
        )
        instructions.append(Instruction(match[1], match[2], operands))
    return tuple(instructions)
