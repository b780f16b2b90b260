"""The user's own PTX. It is checked here, as LLVM ends the process on a bad operand."""

from __future__ import annotations

import re

from tinytriton.codegen.emitter import Emitter, groups, spread, translates
from tinytriton.codegen.packing import Registers
from tinytriton.codegen.writer import Register, call_asm, quoted
from tinytriton.errors import KernelError
from tinytriton.ir.core import Op
from tinytriton.ir.types import Element

OPENING, CLOSING = "// start of the kernel's own PTX", "// end of the kernel's own PTX"
_WIDTHS = {"b": 1, "c": 16, "h": 16, "r": 32, "f": 32, "l": 64, "N": 64, "d": 64}
_OPERAND = re.compile(r"\$(\$|\d+|\{\d+\}|)")


def _unit_bits(element: Element, pack: int) -> int:
    """Narrow elements share a register, up to 32 bits."""
    return min(32, element.bits * pack) if 1 < element.bits < 32 else element.bits


def _error(op: Op, message: str) -> KernelError:
    return KernelError("compile", "value", f"inline assembly {message}", op.location)


def _letters(op: Op, outputs: int, inputs: int) -> list[str]:
    """One constraint per register, results first. A tied one is its result's number."""
    given = [c.strip() for c in op.attrs["constraints"].split(",")]
    given = [c for c in given if c and not c.startswith("~")]
    if [c.startswith("=") for c in given] != [True] * outputs + [False] * inputs:
        raise _error(
            op,
            f"has {outputs} result and {inputs} operand registers, so it needs that many "
            f"constraints with and without '=', not {op.attrs['constraints']!r}",
        )
    letters = [c.lstrip("=&") for c in given]
    for position, letter in enumerate(letters):
        tied = letter.isdecimal() and int(letter) < outputs <= position
        if letter not in _WIDTHS and not (tied and letters.count(letter) == 1):
            raise _error(op, f"has the constraint {letter!r}; use one of {', '.join(_WIDTHS)}")
    for reference in _OPERAND.findall(op.attrs["text"]):
        if reference != "$" and (not reference or int(reference.strip("{}")) >= len(letters)):
            raise _error(op, f"refers to ${reference}, but has only $0 to ${len(letters) - 1}")
    return ["h" if letter == "c" else letter for letter in letters]


@translates("asm")
def _asm(e: Emitter, op: Op, *operands: Registers) -> tuple[Registers, ...]:
    pack, packing, values = op.attrs["pack"], e.packing, [*op.results, *op.operands]
    count = max((value.type.size for value in values), default=1)
    elements = [value.type.element for value in values]
    units = [_unit_bits(element, pack) for element in elements]
    sizes = [-(-element.bits * pack // unit) for element, unit in zip(elements, units, strict=True)]
    first_operand = len(op.results)
    outputs = sum(sizes[:first_operand])
    letters = _letters(op, outputs, sum(sizes[first_operand:]))
    widths = [_WIDTHS[letters[int(x)] if x.isdecimal() else x] for x in letters]
    constraints = ",".join(f"={x}" if i < outputs else x for i, x in enumerate(letters))
    text = quoted(f"{OPENING}\n{op.attrs['text']}\n{CLOSING}")
    target = f'{"" if op.attrs["pure"] else "sideeffect "}{text}, "{constraints}"'

    columns = [
        list(
            groups(
                packing.as_integers((spread(xs, count) * pack)[: count + -count % pack], x), pack
            )
        )
        for xs, x in zip(operands, elements[first_operand:], strict=True)
    ]
    results: list[Registers] = [[] for _ in op.results]
    for row in range(-(-count // pack)):
        arguments: list[tuple[str, Register]] = []
        for position, column in enumerate(columns, first_operand):
            for x in packing.repack(column[row], elements[position].bits, units[position]):
                width = widths[outputs + len(arguments)]
                arguments.append((f"i{width}", e.integers.resize(x, units[position], width)))
        types = [f"i{width}" for width in widths[:outputs]]
        given = zip(
            call_asm(e.writer, target, types, arguments, op.attrs["pure"]), widths, strict=False
        )
        for result, element, unit, size in zip(results, elements, units, sizes, strict=False):
            words = [e.integers.resize(*next(given), unit) for _ in range(size)]
            result += packing.from_integers(packing.repack(words, unit, element.bits), element)[
                :pack
            ]
    return tuple(xs[: value.type.size] for xs, value in zip(results, op.results, strict=True))
