"""Runs blocks. Where programs part ways, the batch splits, and joins again after the op."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from tinytriton.errors import KernelError
from tinytriton.interpreter import access, combining, effects, tiles  # noqa: F401  (fill ACTIONS)
from tinytriton.interpreter.progress import Spinning, Wait
from tinytriton.interpreter.state import ACTIONS, Action, Batch, Monitor
from tinytriton.interpreter.values import Tile, merged, rows_of
from tinytriton.ir.core import Block, Op, Value
from tinytriton.numerics.casts import Array

Running = Generator[Wait, None, list[Tile]]


class _Step(NamedTuple):
    op: Op
    action: Action
    may_wait: bool  # the action is a generator
    monitors: list[Monitor]
    last_uses: list[Value]


class Plan:
    """A block, prepared once for all batches."""

    def __init__(self, block: Block, monitors: Sequence[Monitor]) -> None:
        self.args = block.args
        self.steps: list[_Step] = []
        defined, last_use = set(block.args), {}
        for op in block.ops:
            if op.name in _CONTROL:
                control = _CONTROL[op.name](op, [Plan(region, monitors) for region in op.regions])
                action, inner = control.run, control.captured
            else:
                action, inner = _prepare(op), _read_in_regions(op)
            watching = [monitor for monitor in monitors if monitor.watches(op)]
            step = _Step(op, action, op.name in _CONTROL, watching, [])
            self.steps.append(step)
            defined.update(op.results)
            for value in (*op.operands, *inner, *op.results):
                last_use[value] = step
        self.captured: list[Value] = [value for value in last_use if value not in defined]
        for value in defined.intersection(last_use):
            last_use[value].last_uses.append(value)

    def run(self, batch: Batch, arguments: Sequence[Tile] = ()) -> Running:
        values = batch.values
        values.update(zip(self.args, arguments, strict=True))
        results: list[Tile] = []
        for op, action, may_wait, monitors, last_uses in self.steps:
            operands = [values[value] for value in op.operands]
            for monitor in monitors:
                monitor.before(batch, op, operands)
            if may_wait:
                results = yield from action(batch, *operands)
            elif len(op.results) == 1:
                results = [action(batch, *operands)]
            else:
                results = action(batch, *operands)
            for monitor in monitors:
                monitor.after(batch, op, operands, results)
            values.update(zip(op.results, results))  # noqa: B905  (a yield has no results)
            for value in last_uses:
                del values[value]
        return results


def _prepare(op: Op) -> Action:
    if op.name == "yield":
        return lambda batch, *operands: list(operands)
    try:
        return ACTIONS[op.name](op)
    except KernelError as error:
        refusal = error

    def refuse(*_: object) -> None:  # an op that the CPU lacks matters only if it is reached
        raise refusal

    return refuse


def _read_in_regions(op: Op) -> list[Value]:
    """What the function of a reduce or a scan reads from outside."""
    if not op.regions:
        return []
    (region,) = op.regions
    own = {*region.args, *(value for inner in region.ops for value in inner.results)}
    return [value for inner in region.ops for value in inner.operands if value not in own]


class _Control:
    def __init__(self, op: Op, regions: list[Plan]) -> None:
        self.op, self.regions = op, regions
        self.captured: list[Value] = list(
            dict.fromkeys(v for region in regions for v in region.captured)
        )


class _If(_Control):
    def run(self, batch: Batch, condition: Array) -> Running:
        then, otherwise = self.regions
        taken = np.count_nonzero(condition)
        if taken in (0, len(condition)):
            return (yield from (then if taken else otherwise).run(batch))
        rows, results = [np.flatnonzero(condition), np.flatnonzero(~condition)], []
        for region, part in zip(self.regions, rows, strict=True):
            results.append((yield from region.run(batch.part(part, region.captured))))
        return [merged(rows, parts) for parts in zip(*results, strict=True)]


class _Looping:
    """The programs still in a loop with their carried values, and the results of those gone."""

    def __init__(self, batch: Batch, carried: Sequence[Tile], captured: list[Value]) -> None:
        self.batch, self.carried, self._captured = batch, list(carried), captured
        self.rows = np.arange(len(batch))
        self._gone: list[tuple[Array, list[Tile]]] = []

    def keep(self, stays: Array) -> None:
        self._gone.append((self.rows[~stays], [rows_of(tile, ~stays) for tile in self.carried]))
        self.batch = self.batch.part(stays, self._captured)
        self.rows, self.carried = self.rows[stays], [rows_of(tile, stays) for tile in self.carried]

    def results(self) -> list[Tile]:
        if not self._gone:
            return self.carried
        rows, results = zip(*self._gone, (self.rows, self.carried), strict=True)
        return [merged(rows, parts) for parts in zip(*results, strict=True)]


class _For(_Control):
    def run(self, batch: Batch, index: Array, stop: Array, step: Array, *initial: Tile) -> Running:
        if not step.all():
            raise batch.error(
                self.op, "value", "the step of a range is 0", [int((step == 0).argmax())]
            )
        start, end, stride = (bound.astype(object) for bound in (index, stop, step))
        counts = np.maximum(-((start - end) // stride), 0)
        loop, done = _Looping(batch, initial, self.captured), 0
        for count in sorted(set(counts.tolist())):
            if len(counts) > 1 and not (stays := counts[loop.rows] >= count).all():
                loop.keep(stays)
                index, step = rows_of(index, stays), rows_of(step, stays)
            for _ in range(count - done):
                loop.carried = yield from self.regions[0].run(loop.batch, [index, *loop.carried])
                index = index + step
            done = count
        return loop.results()


class _While(_Control):
    def __init__(self, op: Op, regions: list[Plan]) -> None:
        super().__init__(op, regions)
        self.spinning = Spinning(op)

    def run(self, batch: Batch, *initial: Tile) -> Running:
        test, body = self.regions
        loop, iteration = _Looping(batch, initial, self.captured), 0
        while True:
            changes = batch.launch.changes
            (stays,) = yield from test.run(loop.batch, loop.carried)
            if not stays.any():
                return loop.results()
            if not stays.all():
                loop.keep(stays)
            before, iteration = loop.carried, iteration + 1
            loop.carried = yield from body.run(loop.batch, before)
            if wait := self.spinning.wait(loop.batch, iteration, before, loop.carried, changes):
                yield wait


_CONTROL: dict[str, type[_If | _For | _While]] = {"if": _If, "for": _For, "while": _While}
