"""Tests what `assume`, `multiple_of`, `max_contiguous` and `max_constancy` promise."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tinytriton.interpreter.state import Batch, Monitor
from tinytriton.interpreter.values import Pointers, Tile, first_true, numbers, spread
from tinytriton.ir.core import Kernel, Op
from tinytriton.numerics.casts import Array

_HINT = "remove the promise or make it true: the compiler relies on it"


class Promises(Monitor):
    def __init__(self, kernel: Kernel) -> None:
        self._ops = {op for op in kernel.body.walk() if op.name in ("assume", "hint")}

    def watches(self, op: Op) -> bool:
        return op in self._ops

    def before(self, batch: Batch, op: Op, operands: list[Tile]) -> None:
        (tile,) = operands
        array = spread(numbers(tile), op.operands[0].type.shape)
        unit = tile.size if isinstance(tile, Pointers) else 1
        for broken, what in _tests(op, array, unit):
            if broken.any():
                position = first_true(broken)
                shown = f"{array[position]:#x}" if isinstance(tile, Pointers) else array[position]
                message = what.format(shown)
                raise batch.error(op, "value", message, position, "hint.values", _HINT)


def _tests(op: Op, array: Array, unit: int) -> Iterator[tuple[Array, str]]:
    """Where each promise is broken, and a message with a place for the value there."""
    if op.name == "assume":
        yield array == 0, "the condition of tl.assume is false"
        return
    kind = op.attrs["kind"]
    for axis, n in enumerate(op.attrs["values"], 1):
        head = f"tl.{kind} promises {n}" + (f" along axis {axis - 1}" if array.ndim > 2 else "")
        if kind == "multiple_of":
            # It speaks of the first value of each run that counts up.
            broken = array % np.int64(n) != 0
            for along in range(1, array.ndim):
                broken &= ~_follows(array, along, unit)
            yield broken, f"{head}, but {{}} is not a multiple of {n}"
        elif axis < array.ndim:
            step = unit if kind == "max_contiguous" else 0
            index = np.arange(array.shape[axis]).reshape(-1, *[1] * (array.ndim - axis - 1))
            relation = "follow" if step else "equal"
            broken = ~_follows(array, axis, step) & (index % n != 0)
            yield broken, f"{head}, but {{}} does not {relation} the element before it"


def _follows(array: Array, axis: int, step: int) -> Array:
    """Whether each element is `step` more than the one before it."""
    follows = np.asarray(array == np.roll(array, 1, axis) + step)
    np.moveaxis(follows, axis, 0)[0] = False
    return follows
