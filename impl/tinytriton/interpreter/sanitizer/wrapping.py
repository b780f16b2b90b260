"""Remembers int32 arithmetic that wrapped on the way to an address, to explain a bad access."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tinytriton.analysis.slices import backward_slice, flows_of
from tinytriton.interpreter.state import Batch, Monitor
from tinytriton.interpreter.values import Tile, element_at, extremes, first_true, spread
from tinytriton.ir.core import Kernel, Op, Value
from tinytriton.ir.tile_ops import MEMORY
from tinytriton.ir.types import I32, I64
from tinytriton.ir.views import Access

_EXACT: dict[str, tuple[str, Callable[..., Any]]] = {
    "add": ("{} + {}", operator.add),
    "sub": ("{} - {}", operator.sub),
    "mul": ("{} * {}", operator.mul),
    "shl": ("{} << {}", lambda a, count: a << (count & 31)),
    "cast": ("int32({})", lambda a: a),
}


class WrapRecorder(Monitor):
    def __init__(self, kernel: Kernel) -> None:
        self._flows = flows_of(kernel.body.walk())
        pointers = [Access(op).pointers for op in kernel.body.walk() if op.name in MEMORY]
        self._addressing = self._behind(pointers)
        self._wraps: dict[int, dict[Op, str]] = {}  # by program, in the order that they happened

    def _behind(self, values: list[Value]) -> dict[Value, None]:
        return backward_slice(values, lambda op: op.name not in MEMORY, self._flows).values

    def watches(self, op: Op) -> bool:
        return (
            op.name in _EXACT
            and op.result in self._addressing
            and op.result.type.element is I32
            and op.operands[0].type.element in (I32, I64)
        )

    def after(self, batch: Batch, op: Op, operands: list[Tile], results: list[Tile]) -> None:
        text, exact = _EXACT[op.name]
        corners = extremes(operands[0])
        if len(operands) == 2:
            corners = tuple(exact(a, b) for b in extremes(operands[1]) for a in corners)
        if min(corners) >= -(2**31) and max(corners) < 2**31:
            return
        wrapped = exact(*(operand.astype(np.int64) for operand in operands)) != results[0]
        wrapped = spread(wrapped, wrapped.shape[1:], len(batch))
        for row in np.flatnonzero(wrapped.reshape(len(batch), -1).any(axis=1)):
            seen = self._wraps.setdefault(int(batch.programs[row]), {})
            if op not in seen:
                position = (int(row), *first_true(wrapped[row]))
                given = [int(element_at(operand, position)) for operand in operands]
                result = element_at(results[0], position)
                seen[op] = f"{text.format(*given)} gave {result} instead of {exact(*given)}"

    def explain(self, batch: Batch, access: Op, row: int) -> str | None:
        behind = self._behind([Access(access).pointers])
        for op, what in self._wraps.get(int(batch.programs[row]), {}).items():
            if op.result in behind:
                line = f" on line {op.location.user.line}" if op.location else ""
                return f"an int32 offset wrapped{line}: {what}"
        return None

    def finished(self, batch: Batch) -> None:
        for program in batch.programs.tolist() if self._wraps else ():
            self._wraps.pop(program, None)
