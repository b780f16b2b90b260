"""The IR as text. `parser.py` reads it back.

kernel copy(%x: *f32 divisor 16, %n: i32) {
  %0 = const {value=0} : i32
  %1 = const {value=1} : i32
  for %0, %n, %1 (%i: i32) {
    yield
  }
  yield
}
"""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from tinytriton.errors import Location
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import Type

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
    printer.lines.append((f"{head}{_attributes(kernel.attrs)} {{", None))
    printer.block(kernel.body, "  ")
    return [*printer.lines, ("}", None)]


class _Printer:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.names: dict[Value, str] = {}
        self.taken: Counter[str] = Counter()

    def name(self, value: Value) -> str:
        if value not in self.names:
            stem = _identifier(value.name) if value.name else ""
            count = self.taken[stem]
            self.taken[stem] += 1
            self.names[value] = f"%{stem}.{count}" if stem and count else f"%{stem or count}"
        return self.names[value]

    def declare(self, value: Value) -> str:
        return f"{self.name(value)}: {_type(value.type)}"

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
        text += _attributes(op.attrs)
        if not op.results:
            return text
        types = ", ".join(_type(result.type) for result in op.results)
        return f"{', '.join(map(self.name, op.results))} = {text} : {types}"


def _identifier(name: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", name)


def _type(type: Type) -> str:
    return repr(type) if type.layout is None else f"{type!r}<{type.layout}>"


def _attributes(attrs: dict[str, Any]) -> str:
    items = ", ".join(f"{key}={value!r}" for key, value in attrs.items())
    return f" {{{items}}}" if items else ""
