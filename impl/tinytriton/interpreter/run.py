"""Runs a launch of a kernel in tile IR."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from tinytriton.interpreter.control import Plan
from tinytriton.interpreter.effects import flush_prints
from tinytriton.interpreter.memory import HostPointer, Memory
from tinytriton.interpreter.progress import ChangeCounter, Wait, polls, take_turns
from tinytriton.interpreter.sanitizer.promises import Promises
from tinytriton.interpreter.sanitizer.races import Races
from tinytriton.interpreter.sanitizer.tracing import DistinctResults, MaskedLanes, NonFinite
from tinytriton.interpreter.sanitizer.wrapping import WrapRecorder
from tinytriton.interpreter.state import Batch, Interpretation, Monitor
from tinytriton.interpreter.values import Pointers, Tile, constant, numbers, spread
from tinytriton.ir.core import Kernel, Op
from tinytriton.ir.types import F64, Type
from tinytriton.numerics import convert
from tinytriton.numerics.casts import Array

__all__ = ["CHECKS", "interpret"]

CHECKS: dict[str, Callable[[Kernel], Monitor]] = {
    "races": Races,
    "masked": MaskedLanes,
    "hints": Promises,
    "nan": NonFinite,
}

Argument = HostPointer | bool | int | float
Observer = Callable[[Op, list[Array]], None]

# A batch's largest value has about this many elements: enough to hide Python, and yet in cache.
_BATCH_ELEMENTS = 1 << 17
_BATCH_PROGRAMS = 1 << 12


def interpret(
    kernel: Kernel,
    grid: Sequence[int],
    arguments: Sequence[Argument],
    *,
    known: Iterable[HostPointer] = (),
    checks: frozenset[str] = frozenset(),
    observer: Observer | None = None,
) -> None:
    """Runs every program of the grid, or raises the KernelError of the first that goes wrong.

    Pointers made from integers may reach `known` as well as the arguments. `observer` sees the
    results of each op outside a reduce or a scan, with a leading axis for the programs.
    """
    x, y, z = (*map(int, grid), 1, 1)[:3]
    origins = {i: arg for i, arg in enumerate(arguments) if isinstance(arg, HostPointer)}
    used = {value for op in kernel.body.walk() for value in op.operands}
    launch = Interpretation((x, y, z), Memory([*origins.values(), *known]), origins, used, [])
    launch.monitors += [WrapRecorder(kernel), ChangeCounter(kernel)]
    if checks & {"masked", "nan"}:
        launch.monitors.append(DistinctResults())
    launch.monitors += [monitor(kernel) for name, monitor in CHECKS.items() if name in checks]
    if observer:
        launch.monitors.append(_Observing(observer))
    with np.errstate(all="ignore"):
        plan = Plan(kernel.body, launch.monitors)
        parameters = [
            _bind(position, argument, value.type)
            for position, (argument, value) in enumerate(zip(arguments, plan.args, strict=True))
        ]
        total, size = math.prod(launch.grid), _batch_size(kernel, launch)
        batches = (
            Batch(launch, np.arange(first, min(first + size, total)), {})
            for first in range(0, total, size)
        )
        try:
            take_turns(launch, (_task(plan, batch, parameters) for batch in batches))
        finally:
            flush_prints(launch)


def _task(plan: Plan, batch: Batch, parameters: list[Tile]) -> Iterator[Wait]:
    for wait in plan.run(batch, parameters):
        flush_prints(batch.launch)
        yield wait
    flush_prints(batch.launch)
    for monitor in batch.launch.monitors:
        monitor.finished(batch)


def _bind(position: int, argument: Argument, type: Type) -> Tile:
    if isinstance(argument, HostPointer):
        return Pointers.at(np.array([argument.address], np.int64), type, np.array([position]))
    if type.element.kind == "float":
        return convert(np.array([argument], np.float64), F64, type.element)
    return constant(argument, type)


def _batch_size(kernel: Kernel, launch: Interpretation) -> int:
    ops = list(kernel.body.walk())
    talks = any(polls(op) and op.result in launch.used for op in ops)
    if talks or any(monitor.one_program_at_a_time for monitor in launch.monitors):
        return 1
    largest = max((value.type.size for op in ops for value in op.results), default=1)
    return max(1, min(_BATCH_PROGRAMS, _BATCH_ELEMENTS // largest))


class _Observing(Monitor):
    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def watches(self, op: Op) -> bool:
        return bool(op.results)

    def after(self, batch: Batch, op: Op, operands: list[Tile], results: list[Tile]) -> None:
        pairs = zip(results, op.results, strict=True)
        self._observer(op, [spread(numbers(x), value.type.shape, len(batch)) for x, value in pairs])
