"""Turns small integers into 16-bit floats by bit patterns, two to an instruction.

    %n = and %word, <15>                %h = or <%word as u16, and 15>, <0x6400>
    %d = sub %n, %zero          ->      %g = or <%zero as u16>, <0x6400>
    %f = cast %d                        %f = sub <%h as f16>, <%g as f16>

From 1024 to 2048 an f16 counts in ones, so the bits of 1024 with an integer in the low ten are
their sum. Every step is exact. A bf16 does the same from 128.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from tinytriton.analysis.axes import AxisFacts, analyse_axes
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.types import BF16, F16, I8, U8, U16, Element, Type
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic, convert


class _Bias(NamedTuple):
    number: int
    bits: int


_BIASES: dict[Element, _Bias] = {F16: _Bias(1024, 0x6400), BF16: _Bias(128, 0x4300)}


def unpack_integers(kernel: Kernel, context: Context) -> None:
    _Unpacker(kernel, context).visit(kernel.body)


class _Unpacker:
    def __init__(self, kernel: Kernel, context: Context) -> None:
        self.kernel, self.context = kernel, context

    @cached_property
    def facts(self) -> dict[Value, AxisFacts]:
        return analyse_axes(self.kernel)

    def visit(self, block: Block) -> None:
        for op in list(block.ops):
            for region in op.regions:
                self.visit(region)
            builder = Builder(Block(), op.location)
            if _converts_integers(op) and (terms := self.terms(builder, op)):
                op.name, op.operands, op.attrs = "sub", terms, {}
                block.insert_before(op, builder.block.ops)
                self.context.applied("unpack", op.location, "converts two integers at a time")

    def terms(self, builder: Builder, cast: Op) -> list[Value] | None:
        """Two floats whose difference is the cast's result."""
        [value], type = cast.operands, cast.result.type
        bias, op = _BIASES[type.element].number, value.op
        if op is not None and op.name in ("add", "sub") and self.facts[value].span:  # cannot wrap
            a, b = op.operands
            if op.name == "sub" and self.is_below(a, bias) and self.is_below(b, bias):
                return [_biased(builder, a, type), _biased(builder, b, type)]
            if self.is_below(a, bias) and (number := constant_of(b)) is not None:
                taken = number if op.name == "sub" else -number
                if abs(taken) <= bias:
                    return [_biased(builder, a, type), builder.const(float(bias + taken), type)]
        if self.is_below(value, bias):
            return [_biased(builder, value, type), builder.const(float(bias), type)]
        if value.type.element is I8 and type.element is F16:
            byte = builder.value("bitcast", [value], value.type.of(U8))
            raised = arithmetic(builder, "xor", byte, 128)
            return [_biased(builder, raised, type), builder.const(bias + 128.0, type)]
        return None

    def is_below(self, value: Value, limit: int) -> bool:
        """And not negative."""
        span = self.facts[value].span or ((0, 255) if value.type.element is U8 else None)
        return span is not None and span[0] >= 0 and span[1] < limit


def _converts_integers(op: Op) -> bool:
    if op.name != "cast" or op.result.type.element not in _BIASES or op.result.type.size == 1:
        return False
    return op.operands[0].type.element.kind in ("int", "uint")


def _biased(builder: Builder, value: Value, type: Type) -> Value:
    op, narrow = value.op, value.type.of(U16)
    mask = constant_of(op.operands[1]) if op is not None and op.name == "and" else None
    if op is not None and mask is not None and mask >= 0:  # one instruction does both in pairs
        value = arithmetic(builder, "and", convert(builder, op.operands[0], narrow), mask & 0xFFFF)
    bits = arithmetic(builder, "or", convert(builder, value, narrow), _BIASES[type.element].bits)
    return builder.value("bitcast", [bits], type)
