"""Follows suspect lanes from the op that made them to where they do harm.

A suspect lane that is masked off or replaced on the way is harmless, and is not reported.
"""

from __future__ import annotations

import copy
import weakref
from functools import reduce
from typing import Any

import numpy as np

from tinytriton.interpreter.access import mask_of
from tinytriton.interpreter.state import Batch, Monitor
from tinytriton.interpreter.tiles import gathered, movement
from tinytriton.interpreter.values import Pointers, Tile, element_at, first_true, numbers, spread
from tinytriton.ir.core import Kernel, Op
from tinytriton.ir.levels import DEFINITIONS
from tinytriton.ir.tile_ops import CONTROL, MEMORY, SHAPES
from tinytriton.ir.views import named, steering
from tinytriton.numerics.casts import Array, is_float, widen


class DistinctResults(Monitor):
    """Goes before the tracers. An op may give back an operand, which must keep its own labels."""

    def watches(self, op: Op) -> bool:
        return op.name not in CONTROL

    def after(self, batch: Batch, op: Op, operands: list[Tile], results: list[Tile]) -> None:
        results[:] = [x.view() if isinstance(x, np.ndarray) else copy.copy(x) for x in results]


class _Tracer(Monitor):
    """Gives each lane a label: 0, or the number of the op to blame for it."""

    one_program_at_a_time = True  # so tiles pass through control flow as the same objects

    def __init__(self) -> None:
        self._labels: dict[int, Array] = {}  # by the id of a live tile
        self._numbers: dict[Op, int] = {}

    def label(self, op: Op) -> int:
        return self._numbers.setdefault(op, len(self._numbers) + 1)

    def labels(self, tile: Tile) -> Array:
        labels = self._labels.get(id(tile))
        rank = (tile.start if isinstance(tile, Pointers) else tile).ndim
        return np.zeros((1,) * rank, np.int32) if labels is None else labels

    def suspects(self, tiles: list[Tile]) -> bool:
        return any(id(tile) in self._labels for tile in tiles)

    def mark(self, tile: Tile, labels: Any) -> None:
        if labels.any():
            self._labels[id(tile)] = labels
            weakref.finalize(tile, self._labels.pop, id(tile))

    def culprit(self, labels: Array) -> tuple[Op, tuple[int, ...]]:
        position = first_true(labels != 0)
        return list(self._numbers)[labels[position] - 1], position


def _passed_on(op: Op, operands: list[Tile], labels: list[Array]) -> list[Array]:
    """The labels of the results, if each depends on every lane that it is computed from."""
    if op.name == "split":
        return [labels[0][..., 0], labels[0][..., -1]]
    if op.name in SHAPES:
        return [movement(op)(*labels)]
    if op.name == "select":
        return [np.maximum(labels[0], np.where(operands[0], labels[1], labels[2]))]
    if op.name == "load":
        return [np.where(mask_of(op, operands), 0, named(op, "other", labels))]
    if op.name == "dot":
        rows, columns = labels[0].max(-1, keepdims=True), labels[1].max(-2, keepdims=True)
        return [np.maximum(np.maximum(rows, columns), labels[2])]
    axis = op.attrs.get("axis", 0) + 1
    if op.name == "gather":
        return [np.maximum(gathered(op, labels[0], operands[1]), labels[1])]
    merged = reduce(np.maximum, labels)
    if op.name == "reduce":
        merged = merged.max(axis)
    elif op.name == "histogram":
        merged = merged.max(axis, keepdims=True)
    elif op.name == "scan":
        flip = (axis,) if op.attrs["reverse"] else ()
        merged = np.flip(np.maximum.accumulate(np.flip(merged, flip), axis), flip)
    return [merged] * len(op.results)


def _line(op: Op) -> str:
    return f"on line {op.location.user.line}" if op.location else "later"


class MaskedLanes(_Tracer):
    """Finds uses of a lane that a load masked off without giving `other`."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self._loop_tests = {
            op.regions[0].ops[-1] for op in kernel.body.walk() if op.name == "while"
        }
        # The load of a block pointer makes its own mask, where any other is given one.
        self._bounds_tests = {op.location for op in kernel.body.walk() if op.name == "lt"}

    def before(self, batch: Batch, op: Op, operands: list[Tile]) -> None:
        if not self.suspects(operands):
            return
        labels = [self.labels(tile) for tile in operands]
        if op.name in MEMORY:
            mask = mask_of(op, operands)
            for name, own in zip(DEFINITIONS[op.name].operands, labels, strict=True):
                if name == "mask":
                    self._refuse(batch, op, own, "in a mask")
                elif name != "other":
                    use = "in an address" if name == "pointers" else "in a stored value"
                    self._refuse(batch, op, np.where(mask, own, 0), use)
        elif op.name in ("if", "for", "assert") or op in self._loop_tests:
            deciding = labels[: len(steering(op))] if op.name == "for" else labels
            self._refuse(batch, op, reduce(np.maximum, deciding), "to make a decision")

    def after(self, batch: Batch, op: Op, operands: list[Tile], results: list[Tile]) -> None:
        if op.name == "load" and op.attrs.get("undefined_other"):
            self.mark(results[0], np.where(mask_of(op, operands), 0, self.label(op)))
        elif op.results and op.name not in CONTROL and self.suspects(operands):
            labels = [self.labels(tile) for tile in operands]
            for position, own in enumerate(_passed_on(op, operands, labels)):
                self.mark(results[position], self._unless_absorbed(op, operands, labels, own))

    def _unless_absorbed(
        self, op: Op, operands: list[Tile], labels: list[Array], passed: Array
    ) -> Array:
        """A sound 0 in a product or an `and`, or True in an `or`, decides the result alone."""
        if op.name in ("mul", "and") or (op.name == "or" and operands[0].dtype == bool):
            for tile, own in zip(operands, labels, strict=True):
                passed = np.where((own == 0) & (tile == (op.name == "or")), 0, passed)
        elif op.name == "dot":
            shapes = [operand.type.shape for operand in op.operands]
            bad = [spread(labels[i] != 0, shapes[i]).astype(np.float32) for i in (0, 1)]
            live = [np.maximum(bad[i], widen(operands[i]) != 0) for i in (0, 1)]
            passed = np.where(bad[0] @ live[1] + live[0] @ bad[1] > 0, passed, labels[2])
        elif op.name in ("atomic", "atomic_cas"):
            passed = passed * 0
        return passed

    def _refuse(self, batch: Batch, op: Op, labels: Array, use: str) -> None:
        if labels.any():
            load, position = self.culprit(labels)
            filler = "`other`"
            hint = "give that load an `other`, such as other=0.0 for a sum or -inf for a maximum"
            if load.location and load.location in self._bounds_tests:
                filler = "`padding_option`"
                hint = 'give that load padding_option="zero", or replace those lanes with tl.where'
            message = (
                f"a lane that the load {_line(load)} masked off without {filler} is used {use}"
            )
            raise batch.error(op, "value", message, position, "load.default", hint)


class NonFinite(_Tracer):
    """Finds the first op to make a NaN or an infinity that is then stored."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self._examples: dict[Op, str] = {}

    def before(self, batch: Batch, op: Op, operands: list[Tile]) -> None:
        if op.name in ("store", "atomic") and self.suspects(operands):
            self._refuse(
                batch,
                op,
                np.where(mask_of(op, operands), self.labels(named(op, "values", operands)), 0),
            )

    def after(self, batch: Batch, op: Op, operands: list[Tile], results: list[Tile]) -> None:
        if op.name in CONTROL or op.name in ("atomic", "atomic_cas") or not operands:
            return
        labels = [self.labels(tile) for tile in operands]
        for position, value in enumerate(op.results):
            if value.type.element.kind != "float":
                continue
            result = widen(results[position])
            bad = ~np.isfinite(result)
            if not bad.any():
                continue
            own = _passed_on(op, operands, labels)[position]
            if op.name not in ("load", "bitcast", "gather", "select", "hint", *SHAPES):
                made = (own == 0) & self._made_here(op, operands, position, result)
                if made.any():
                    own = np.where(made, self.label(op), own)
                    self._examples[op] = _describe(op, operands, result, first_true(made))
            self.mark(results[position], np.where(bad, own, 0))

    def _made_here(self, op: Op, operands: list[Tile], position: int, result: Array) -> Any:
        """Not those that came in: kernels load NaN, and write -inf, on purpose."""

        def given(test: np.ufunc) -> Any:
            arrays = [widen(numbers(tile)) for tile in operands]
            flags = [test(a) if is_float(a) else np.zeros((1,) * a.ndim, bool) for a in arrays]
            return _passed_on(op, operands, flags)[position]

        return ~given(np.isnan) & (np.isnan(result) | (np.isinf(result) & ~given(np.isinf)))

    def _refuse(self, batch: Batch, op: Op, labels: Array) -> None:
        if labels.any():
            maker, position = self.culprit(labels)
            message = f"{self._examples[maker]}, so a NaN or an infinity is stored {_line(op)}"
            hint = "guard the operands, compute in a wider type, or replace it with tl.where"
            raise batch.error(maker, "value", message, position, hint=hint)


def _describe(op: Op, operands: list[Tile], result: Array, position: tuple[int, ...]) -> str:
    name = op.attrs.get("function", op.name).removesuffix("_approx")
    if not op.regions and op.name != "dot":
        given = ", ".join(str(element_at(numbers(tile), position)) for tile in operands)
        name += f"({given})" + (f" to {op.result.type.element}" if op.name == "cast" else "")
    return f"{name} gave {element_at(result, position)}"
