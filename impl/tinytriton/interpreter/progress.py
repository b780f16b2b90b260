"""Takes turns between programs that wait for each other, and finds waits that cannot end."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from tinytriton.analysis.effects import ATOMICS, writes
from tinytriton.analysis.slices import backward_slice, flows_of
from tinytriton.errors import KernelError
from tinytriton.interpreter.access import checked, mask_of
from tinytriton.interpreter.state import Batch, Interpretation, Monitor
from tinytriton.interpreter.values import Tile, numbers
from tinytriton.ir.core import Kernel, Op
from tinytriton.ir.tile_ops import MEMORY
from tinytriton.ir.views import steering
from tinytriton.numerics.casts import bits_of

_ITERATIONS_PER_TURN = 64


class Wait(NamedTuple):
    """Ends a turn. If `stuck`, the loop will repeat itself until memory changes."""

    batch: Batch
    loop: Op
    stuck: bool


def polls(op: Op) -> bool:
    """Whether its result may be another program's answer."""
    return op.name in ATOMICS or (op.name == "load" and bool(op.attrs.get("volatile")))


class Spinning:
    """Decides after each iteration of one `while` loop whether others should have a turn."""

    def __init__(self, loop: Op) -> None:
        ops = [loop, *loop.inside()]
        self._polls = any(map(polls, ops))
        deciding = [value for op in ops for value in steering(op)]
        deciding += [
            v for op in ops if op.name in MEMORY or op.name == "assert" for v in op.operands
        ]
        computing = {op for op in ops if op.name not in MEMORY}
        behind = backward_slice(deciding, computing.__contains__, flows_of(ops)).values
        # A value that decides nothing, such as a count of tries, is not progress.
        pairs = zip(*(region.args for region in loop.regions), strict=True)
        self._state = [i for i, args in enumerate(pairs) if any(arg in behind for arg in args)]
        self._loop = loop

    def wait(
        self, batch: Batch, iteration: int, before: list[Tile], after: list[Tile], changes: int
    ) -> Wait | None:
        turn_is_over = iteration % _ITERATIONS_PER_TURN == 0
        if not (self._polls or turn_is_over):
            return None
        if all(_same(before[i], after[i]) for i in self._state):
            return Wait(batch, self._loop, changes == batch.launch.changes)
        return Wait(batch, self._loop, False) if self._polls and turn_is_over else None


def _same(a: Tile, b: Tile) -> bool:
    return bool((bits_of(numbers(a)) == bits_of(numbers(b))).all())


class ChangeCounter(Monitor):
    """Counts writes. In a `while` loop, one that leaves memory as it was does not count."""

    def __init__(self, kernel: Kernel) -> None:
        loops = [op for op in kernel.body.walk() if op.name == "while"]
        self._in_loops = {op for loop in loops for region in loop.regions for op in region.walk()}
        self._old = b""

    def watches(self, op: Op) -> bool:
        return writes(op) and bool(self._in_loops)

    def before(self, batch: Batch, op: Op, operands: list[Tile]) -> None:
        if op in self._in_loops:
            self._old = _contents(batch, op, operands)

    def after(self, batch: Batch, op: Op, operands: list[Tile], results: list[Tile]) -> None:
        batch.launch.changes += (
            op not in self._in_loops or _contents(batch, op, operands) != self._old
        )


def _contents(batch: Batch, op: Op, operands: list[Tile]) -> bytes:
    mask, zero = mask_of(op, operands), np.zeros(1, f"u{operands[0].size}")
    return batch.launch.memory.gather(checked(batch, op, operands[0], mask), mask, zero).tobytes()


def take_turns(launch: Interpretation, tasks: Iterator[Iterator[Wait]]) -> None:
    """Runs the tasks in order. Each round resumes those that wait, then starts more."""
    waiting: list[Iterator[Wait]] = []
    stuck = False
    while turns := waiting + list(islice(tasks, len(waiting) if stuck else 1)):
        changes, all_started = launch.changes, len(turns) == len(waiting)
        waits = {task: wait for task in turns if (wait := next(task, None))}
        stuck = bool(waits) and changes == launch.changes and all(w.stuck for w in waits.values())
        if stuck and all_started:
            raise _deadlock(list(waits.values()))
        waiting = list(waits)


def _deadlock(waits: list[Wait]) -> KernelError:
    batch, loop, _ = waits[0]
    others = sum(len(wait.batch) for wait in waits) - 1
    message = "this loop can never end: nothing that it depends on changes, and " + (
        f"the {others} other unfinished program(s) are waiting too"
        if others
        else "no other program is left to run"
    )
    hint = "check that the loop advances, that locks start free and are released, and that flags "
    hint += "are read with an atomic or volatile=True"
    return batch.error(loop, "deadlock", message, clause="order.progress", hint=hint)
