"""Binds an `asm` op's operands to registers, and writes its instructions. A lane is a thread."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

from tinytriton.ir.core import Op
from tinytriton.ir.types import I1, SCALARS, U8, U64, Element, Scalar
from tinytriton.native.casts import bits_of
from tinytriton.native.inline_ptx.instructions import translate
from tinytriton.native.vectors import Code, Vector
from tinytriton.numerics.casts import numpy_dtype
from tinytriton.numerics.ptx.evaluate import (
    FENCES,
    WITHOUT_EFFECT,
    immediate,
    per_register,
    refusal,
    tied_inputs,
)
from tinytriton.numerics.ptx.instructions import TYPES, PtxType, meaning
from tinytriton.numerics.ptx.syntax import Instruction, UnsupportedError, parse


def translate_asm(
    op: Op,
    operands: Sequence[Sequence[Vector]],
    block: Sequence[Vector],
    grid: Sequence[Vector],
    code: Code,
) -> list[list[Vector]]:
    """An operand or a result is `pack` vectors: the jth has element j of each lane's group.

    `block` and `grid` have a scalar per axis, for %ctaid and %nctaid.
    """
    registers, pack = _Registers(code), op.attrs["pack"]
    for name, values in (("ctaid", block), ("nctaid", grid)):
        registers.words |= {f"%{name}.{axis}": x for axis, x in zip("xyz", values, strict=False)}

    def shares(element: Element) -> list[range]:
        """Which of a group's elements each register holds."""
        step = per_register(numpy_dtype(element), pack)
        return [range(pack)[first : first + step] for first in range(0, pack, step)]

    elements = [result.type.element for result in op.results]
    outputs = [(n, len(share)) for n, each in enumerate(elements) for share in shares(each)]
    inputs = [_joined([x[j] for j in share]) for x in operands for share in shares(x[0].element)]
    inputs = [bits_of(word) for word in inputs]  # a narrow operand is padded with zeros
    try:
        registers.aliases = tied_inputs(op, len(outputs), len(inputs))
        for number, word in enumerate([code.constant(0, U8)] * len(outputs) + inputs):
            registers.words[registers.named(f"${number}")] = word
        for instruction in parse(op.attrs["text"]):
            registers.execute(instruction)
    except UnsupportedError as error:
        raise refusal("compile", error, op) from None
    results: list[list[Vector]] = [[] for _ in elements]
    for number, (n, count) in enumerate(outputs):
        results[n] += _parts(registers.words[f"${number}"], elements[n], count)
    return results


def _unsigned(bits: int) -> Scalar:
    return SCALARS.get(f"u{bits}") or Scalar(f"u{bits}", "uint", bits)


def _joined(parts: Sequence[Vector]) -> Vector:
    """Values as one register, the first lowest. A lone integer keeps its sign, for wider reads."""
    if len(parts) == 1 and parts[0].is_signed:
        return parts[0]
    size = 8 * parts[0].element.bytes
    words = [
        (x if x.element is I1 else bits_of(x)).resize(_unsigned(size * len(parts))) for x in parts
    ]
    return reduce(operator.or_, [word << size * n if n else word for n, word in enumerate(words)])


def _parts(word: Vector, element: Element, count: int) -> list[Vector]:
    size = 8 * element.bytes
    word = word.resize(_unsigned(size * count))
    parts = [(word >> size * n if n else word).resize(_unsigned(size)) for n in range(count)]
    return [part.differs(0) if element is I1 else part.view(element) for part in parts]


class _Registers:
    """A register is an integer as wide as what was last written to it."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.words: dict[str, Vector] = {}
        self.aliases: dict[str, str] = {}

    def named(self, name: str) -> str:
        return self.aliases.get(name, name)

    def execute(self, instruction: Instruction) -> None:
        guard, opcode, operands = instruction
        if opcode.split(".")[0] in FENCES:
            self.code.do("fence seq_cst")
        if opcode.split(".")[0] in WITHOUT_EFFECT:
            return
        types = meaning(opcode).sources
        sources = [
            self._read(operand, types[min(n, len(types) - 1)])
            for n, operand in enumerate(operands[1:])
        ]
        try:
            word, target = _joined(translate(opcode, sources)), operands[0]
        except (TypeError, ValueError, IndexError):
            raise UnsupportedError(f"instruction `{opcode}` with these operands") from None
        names, parts = [target], [word]
        if not isinstance(target, str):
            names = list(target)
            parts = _parts(word, _unsigned(max(8, word.element.bits // len(names))), len(names))
        active = self._read(guard, TYPES["pred"])[0] if guard else None
        for name, part in zip(names, parts, strict=True):
            name = self.named(str(name))
            if active is not None:
                old = self.words.get(name, part.like(0))
                common = part.element if old.element is part.element else U64
                part = active.select(part.resize(common), old.resize(common))
            self.words[name] = part

    def _read(self, operand: str | tuple[str, ...], type: PtxType) -> list[Vector]:
        if isinstance(operand, tuple):
            part = PtxType(_unsigned(max(8, type.scalar.bits * type.lanes // len(operand))))
            word = _joined([self._read(name, part)[0] for name in operand])
        elif operand.startswith("!") and type.scalar is I1:
            return [~self._read(operand[1:], type)[0]]
        elif self.named(operand) in self.words:
            word = self.words[self.named(operand)]
        else:
            word = self.code.constant(immediate(operand, type).item(), U64)
        return _parts(word, type.scalar, type.lanes)
