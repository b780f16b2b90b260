"""The IR as text. `parser.py` reads it back.

kernel copy(%x: *f32 divisor 16, %n: i32) {
  %0 = const {value=0} : i32
  %1 = const {value=1} : i32
  for %0, %n, %1 (%i: i32) {
    yield
  }
  yield
}

A long record, such as a layout, is written once after the kernel, and used by a name: `@layout0`.
"""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from tinytriton.errors import Location
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.levels import DEFINITIONS
from tinytriton.ir.records import is_record
from tinytriton.ir.types import Type

_LONGEST_IN_LINE = 60  # characters of a record

Line = tuple[str, Location | None]


def print_kernel(kernel: Kernel) -> str:
    return "".join(f"{text}\n" for text, _ in print_lines(kernel))


def print_lines(kernel: Kernel) -> list[Line]:
    """Each line of the text, with the source that it came from."""
    printer = _Printer()
    parameters = [
        printer.declare(parameter) + (f" divisor {divisor}" if divisor > 1 else "")
        for parameter, divisor in zip(
            kernel.body.args, (*kernel.divisors, *[1] * len(kernel.body.args)), strict=False
        )
    ]
    head = f"kernel {_identifier(kernel.name)}({', '.join(parameters)})"
    printer.lines.append((f"{head}{printer.attributes(kernel.launch.stated())} {{", None))
    printer.block(kernel.body, "  ")
    records = [(f"{name} = {text}", None) for text, name in printer.records.items()]
    return [*printer.lines, ("}", None), *records]


class _Printer:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.names: dict[Value, str] = {}
        self.taken: Counter[str] = Counter()
        self.records: dict[str, str] = {}  # their names, by their text

    def name(self, value: Value) -> str:
        if value not in self.names:
            stem = _identifier(value.name) if value.name else ""
            count = self.taken[stem]
            self.taken[stem] += 1
            self.names[value] = f"%{stem}.{count}" if stem and count else f"%{stem or count}"
        return self.names[value]

    def declare(self, value: Value) -> str:
        return f"{self.name(value)}: {self.type(value.type)}"

    def block(self, block: Block, indent: str) -> None:
        for op in block.ops:
            text = indent + self.head(op)
            for region in op.regions:
                if region.args:
                    text += f" ({', '.join(map(self.declare, region.args))})"
                self.lines.append((text + " {", op.location))
                self.block(region, indent + "  ")
                text = indent + "}"
            self.lines.append((text, op.location))

    def head(self, op: Op) -> str:
        text = f"{op.name} {', '.join(map(self.name, op.operands))}".rstrip()
        declared = DEFINITIONS[op.name].attributes if op.name in DEFINITIONS else {}
        text += self.attributes({k: op.attrs[k] for k in declared if k in op.attrs} | op.attrs)
        if not op.results:
            return text
        types = ", ".join(self.type(result.type) for result in op.results)
        return f"{', '.join(map(self.name, op.results))} = {text} : {types}"

    def type(self, type: Type) -> str:
        return repr(type) if type.layout is None else f"{type!r}<{self.literal(type.layout)}>"

    def attributes(self, attrs: dict[str, Any]) -> str:
        return f" {{{self.fields(attrs)}}}" if attrs else ""

    def fields(self, values: dict[str, Any]) -> str:
        return ", ".join(f"{key}={self.literal(value)}" for key, value in values.items())

    def literal(self, value: Any) -> str:
        if is_record(value):
            return self.record(value)
        if isinstance(value, tuple):
            return f"({', '.join(map(self.literal, value))}{',' if len(value) == 1 else ''})"
        if isinstance(value, frozenset):
            return f"{{{', '.join(map(repr, sorted(value)))}}}"
        return repr(value)

    def record(self, value: Any) -> str:
        kind = type(value).__name__
        fields = {name: getattr(value, name) for name in value.__match_args__}
        text = f"{kind}({self.fields(fields)})"
        if len(text) <= _LONGEST_IN_LINE:
            return text
        if text not in self.records:
            self.records[text] = f"@{kind.lower()}{self.taken['@' + kind]}"
            self.taken["@" + kind] += 1
        return self.records[text]


def _identifier(name: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", name)
