"""Appends ops to a block."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tinytriton.errors import Location
from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.types import Type


class Builder:
    def __init__(self, block: Block, location: Location | None = None) -> None:
        self.block = block
        self.location = location

    def op(
        self,
        name: str,
        operands: Iterable[Value] = (),
        types: Iterable[Type] = (),
        regions: Iterable[Block] = (),
        /,
        **attrs: Any,
    ) -> Op:
        op = Op(name, operands, types, attrs, regions, self.location)
        self.block.ops.append(op)
        return op

    def value(self, name: str, operands: Iterable[Value], type: Type, /, **attrs: Any) -> Value:
        return self.op(name, operands, (type,), **attrs).results[0]

    def const(self, value: Any, type: Type) -> Value:
        return self.value("const", (), type, value=value)

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        try:
            yield block
        finally:
            self.block = outer
