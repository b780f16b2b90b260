"""Chooses the launches to compare, and records what became of each."""

from __future__ import annotations

import math
import time
import uuid
from typing import TYPE_CHECKING, Any

from tinytriton.interpreter.debugger import statement_hook
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.backends import get_backend
from tinytriton.runtime.preconditions import overlapping
from tinytriton.verify import ledger
from tinytriton.verify.comparison import Comparison, IncomparableError, References
from tinytriton.verify.copies import Workspace
from tinytriton.verify.obstacles import ATOMIC_ORDER, adds_floats_atomically, find_obstacle
from tinytriton.verify.reports import describe_cause, describe_difference
from tinytriton.verify.reproducers import write_reproducer

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Call
    from tinytriton.runtime.preconditions import Grid

_REMEMBERED = 4096
_NO_MEMORY = "there is no memory for copies of its arrays"


class _History:
    """The launches of one variant and of its fallbacks, on one backend."""

    def __init__(self, kernel: CompiledKernel) -> None:
        self.references = References(kernel)
        self.served_by: dict[Any, CompiledKernel] = {}  # by the outline of a launch
        self.since: dict[CompiledKernel, float] = {}  # launches since the latest comparison

    def is_due(self, kernel: CompiledKernel | None, every: int) -> bool:
        return kernel not in self.since or self.since[kernel] + 1 >= every

    def start(self, call: Call, grid: Grid, outline: Any) -> CompiledKernel:
        if len(self.served_by) >= _REMEMBERED:
            self.served_by.clear()
        ran = self.served_by[outline] = call.start(grid)
        return ran

    def pass_over(self, kernel: CompiledKernel) -> None:
        self.since[kernel] = self.since.get(kernel, math.inf) + 1


def run_and_verify(call: Call, grid: Grid) -> CompiledKernel:
    """Has the effect of `call.start(grid)` on the user's arrays."""
    if reason := call.kernel.derived(find_obstacle) or _circumstance(call):
        ledger.record("not compared", call.kernel.name, reason=reason)
        return call.start(grid)
    histories, every = call.kernel.derived(_histories), call.settings.verify_every
    if call.backend not in histories:
        histories[call.backend] = _History(call.kernel)
    history, outline = histories[call.backend], _outline(call, grid)
    with Workspace() as workspace:
        # Only the launch itself shows whether a new outline falls back on another variant.
        comparison, began = None, time.perf_counter()
        if history.is_due(history.served_by.get(outline), every):
            try:
                comparison = Comparison(call, grid, history.references, workspace)
            except Exception as error:
                workspace.close()
                reason = _reason(error)
        ran = history.start(call, grid, outline)
        is_due = history.is_due(ran, every)
        if comparison and is_due:
            # Each fault is reported once.
            history.since[ran] = 0 if _judge(comparison, ran, began) else -math.inf
        else:
            history.pass_over(ran)
            if reason and is_due:
                ledger.record("not compared", ran.name, reason=reason)
    return ran


def _histories(tile_ir: Any) -> dict[str, _History]:
    return {}


def _circumstance(call: Call) -> str | None:
    """What keeps this launch from being compared, though others of the kernel might be."""
    if call.backend == "interpreter" and statement_hook():
        return "a debugger is stepping through it"
    if get_backend(call.backend).is_capturing(call):
        return "it was captured in a CUDA graph"
    for array in call.written_arrays() or ():
        if not array.has_size:
            return f"the size of `{array.name}` is unknown"
    return None


def _outline(call: Call, grid: Grid) -> Any:
    """What the preconditions of optimisations look at."""
    values = call.binding.values
    distances = [(i, j, values[j].address - values[i].address) for i, j in overlapping(values)]
    numbers = [x.address % 16 if type(x) is Array else x for x in values if type(x) is not float]
    return grid, *numbers, *distances


def _judge(comparison: Comparison, ran: CompiledKernel, began: float) -> bool:
    """False if the launch was wrong. No failure in here may reach the user's program."""
    try:
        comparison.compare(ran)
    except Exception as error:
        ledger.record("not compared", ran.name, reason=_reason(error))
        return True
    details = {
        "ratios": [float(f"{min(ratio, 1e38):.3g}") for ratio in comparison.ratios],
        "seconds": round(time.perf_counter() - began, 3),
    }
    if comparison.wrong:
        _report(comparison, ran, details)
    elif ran.derived(adds_floats_atomically):
        reason = f"{ATOMIC_ORDER} (no gross error was found)"
        ledger.record("not compared", ran.name, reason=reason, **details)
    else:
        exact = not any(output.tally.unequal for output in comparison.outputs)
        ledger.record("agrees", ran.name, exact=exact, **details)
    return not comparison.wrong


def _report(comparison: Comparison, ran: CompiledKernel, details: dict[str, Any]) -> None:
    """Records the difference first, since running wrong code again may end the process."""
    difference, identifier = describe_difference(comparison), uuid.uuid4().hex
    ledger.record("differs", ran.name, id=identifier, text=difference, **details)
    lines, names = [], list[str]()
    try:
        lines.append(
            f"  reproducer, with your data: {write_reproducer(comparison, ran, difference)}"
        )
    except Exception as error:
        lines.append(f"  no reproducer could be written: {error}")
    try:
        names, each_cures = comparison.culprits(ran)
        lines.insert(0, describe_cause(names, each_cures))
    except Exception as error:
        lines.insert(0, f"  cause: unknown, as {_reason(error)}")
    ledger.record("diagnosis", ran.name, id=identifier, text="\n".join(lines), causes=names)
    ledger.say("\n".join([difference, *lines]))


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return _NO_MEMORY
    if isinstance(error, IncomparableError):
        return str(error)
    message = " ".join(str(getattr(error, "message", error)).split())[:300]
    return f"its reference could not compile or run: {type(error).__name__}: {message}"
