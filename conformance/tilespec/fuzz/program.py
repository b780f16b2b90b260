"""A generated kernel with its launch, in a form that can be cut down."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from tilespec.variants import PLAIN, Variant

Address = tuple[str, ...]  # of a random choice
BLOCK_NUMBER = 'tl.inline_asm_elementwise("mov.u32 $0, %ctaid.{};", "=r", [], tl.int32, True, 1)'
HELPERS = {
    "extremes": ("low, high, low2, high2", "tl.minimum(low, low2), tl.maximum(high, high2)"),
    "compose": ("scale, shift, scale2, shift2", "scale * scale2, shift * scale2 + shift2"),
    "latest": ("earlier, later", "tl.where(later != 0, later, earlier)"),
}


@dataclass(frozen=True)
class Variable:
    name: str
    dtype: str  # as `tl` spells it
    shape: tuple[int, ...]
    bound: int | None = None  # of a float: it is a whole number, of at most this magnitude

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Statement:
    """A line, and the lines under it. Deleting one never makes the kernel's result undefined."""

    text: str
    defines: Variable | None = None
    body: tuple[Statement, ...] = ()
    orelse: tuple[Statement, ...] = ()
    once: str | None = None  # for a loop, what sets up a single iteration


@dataclass(frozen=True)
class Program:
    seed: int
    statements: tuple[Statement, ...]
    arguments: dict[str, str]  # a case's expression for each; those named out* are written
    grid: tuple[int | str, ...]  # numbers, or expressions over `repeats`
    launch: dict[str, int | bool] = field(default_factory=dict)
    variant: Variant = PLAIN
    family: str = "ops"
    derived: dict[str, str] = field(default_factory=dict)  # over `repeats` and the arguments
    tolerances: dict[str, float] = field(default_factory=dict)  # absolute, by output
    repeats: int = 1  # on a GPU, each output is this many copies of its expression
    has_false_hint: bool = False
    bold: tuple[Address, ...] = ()  # the choices that a plainer program would make otherwise

    @property
    def name(self) -> str:
        return f"{'fuzz' if self.family == 'ops' else self.family}-{self.seed}"

    @cached_property
    def parameters(self) -> list[str]:
        used = names_in(walk(self.statements))
        used.update(*(_names(text) for name, text in self.derived.items() if name in used))
        return [name for name in self.arguments | self.derived if name in used]

    @property
    def outputs(self) -> list[str]:
        return [name for name in self.parameters if name.startswith("out")]

    @cached_property
    def source(self) -> str:
        used = names_in(walk(self.statements))
        functions = [(name, a, f"return {b}") for name, (a, b) in HELPERS.items() if name in used]
        functions.append(("kernel", ", ".join(self.parameters), _text(self.statements)))
        return "\n".join(
            f"@triton.jit\ndef {name}({parameters}):\n{textwrap.indent(body, '    ')}\n"
            for name, parameters, body in functions
        )

    @property
    def cpu_source(self) -> str:
        """With `tl.program_id` for the register that only a GPU has."""
        text = self.source
        for number, axis in enumerate("xyz"):
            text = text.replace(BLOCK_NUMBER.format(axis), f"tl.program_id({number})")
        return text

    def pruned(self) -> Program:
        """Without the statements on which no write to memory depends."""
        statements: tuple[Statement, ...] = ()
        while (kept := _needed(self.statements, names_in(walk(statements)))) != statements:
            statements = kept
        return replace(self, statements=statements)


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from walk(statement.body + statement.orelse)


def names_in(statements: Iterable[Statement]) -> set[str]:
    return _names(" ".join(statement.text for statement in statements))


def _names(text: str) -> set[str]:
    return set(re.findall(r"[a-z_]\w*", text))


def writes(statement: Statement) -> bool:
    return "store(" in statement.text or "tl.atomic_" in statement.text


def _needed(statements: tuple[Statement, ...], names: set[str]) -> tuple[Statement, ...]:
    kept = []
    for statement in statements:
        body, orelse = _needed(statement.body, names), _needed(statement.orelse, names)
        assignment = re.match(r"([\w, ]+) \+?= ", statement.text)
        assigned = assignment[1].split(", ") if assignment else []
        if (
            body
            or orelse
            or writes(statement)
            or statement.text == "return"
            or names.intersection(assigned)
        ):
            kept.append(replace(statement, body=body, orelse=orelse))
    return tuple(kept)


def _text(statements: tuple[Statement, ...]) -> str:
    lines = []
    for statement in statements:
        lines.append(statement.text)
        if statement.text.endswith(":"):
            lines.append(textwrap.indent(_text(statement.body), "    "))
        if statement.orelse:
            lines += ["else:", textwrap.indent(_text(statement.orelse), "    ")]
    return "\n".join(lines) or "pass"
