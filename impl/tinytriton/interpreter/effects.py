"""Printing, assertions, and the ops that ask about the machine."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence

import numpy as np

from tinytriton.interpreter.state import Action, Batch, Interpretation, action_for
from tinytriton.interpreter.values import Tile, first_true, numbers, spread
from tinytriton.ir.core import Op
from tinytriton.ir.types import Type
from tinytriton.numerics.casts import Array, bits_of, widen


@action_for("barrier", "assume", "grid_dependency")
def _nothing(op: Op) -> Action:
    return lambda batch, *operands: []


@action_for("special")
def _special(op: Op) -> Action:
    def read(batch: Batch) -> Array:
        if op.attrs["register"] == "smid":
            return np.zeros(1, np.int32)
        batch.launch.changes += 1  # waiting for the clock is no deadlock
        return np.array([time.monotonic_ns()], np.int64)

    return read


@action_for("assert")
def _assert(op: Op) -> Action:
    def check(batch: Batch, condition: Array) -> list[Tile]:
        if not condition.all():
            message = ": ".join(filter(None, ["assertion failed", op.attrs["message"]]))
            raise batch.error(op, "assert", message, first_true(condition == 0))
        return []

    return check


@action_for("print")
def _print(op: Op) -> Action:
    def show(batch: Batch, *tiles: Tile) -> list[Tile]:
        launch, types = batch.launch, [value.type for value in op.operands]
        arrays = [
            spread(numbers(tile), type.shape, len(batch))
            for tile, type in zip(tiles, types, strict=True)
        ]
        for row, program in enumerate(batch.programs.tolist()):
            own, at = [array[row, ...] for array in arrays], launch.coordinates(program)
            text = format_print(at, op.attrs["prefix"], own, types, op.attrs["hex"])
            launch.printed.append((program, text))
        if len(batch) == 1 and launch.grid == (1, 1, 1):
            flush_prints(launch)
        return []

    return show


def format_print(
    program: tuple[int, int, int],
    prefix: str,
    tiles: Sequence[Array],
    types: Sequence[Type],
    in_hex: bool,
) -> str:
    words = [format_tile(tile, type, in_hex) for tile, type in zip(tiles, types, strict=True)]
    return " ".join(filter(None, [f"pid {program}", prefix.strip(), *words])).replace(" \n", "\n")


def format_tile(tile: Array, type: Type, in_hex: bool) -> str:
    if in_hex or type.element.kind == "pointer":
        digits = 2 * tile.dtype.itemsize
        text = np.array2string(bits_of(tile), formatter={"int": lambda n: f"0x{n:0{digits}x}"})
    else:
        text = np.array2string(widen(tile), max_line_width=100)
    return f"\n{text}" if "\n" in text else text


def flush_prints(launch: Interpretation) -> None:
    """Writes program by program, as if they had run one after another."""
    for _, text in sorted(launch.printed, key=lambda entry: entry[0]):
        sys.stdout.write(text + "\n")
    launch.printed.clear()
