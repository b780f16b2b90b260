"""Stops one program at a line of its kernel, to look at its variables."""

from __future__ import annotations

import code
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinytriton.errors import Location
from tinytriton.interpreter.effects import flush_prints
from tinytriton.interpreter.state import Batch, Monitor
from tinytriton.interpreter.values import Pointers, Tile, element_at, spread
from tinytriton.ir.core import Block, Kernel, Op, Value

__all__ = ["PointerTile", "Stop", "stop_at"]


@dataclass(frozen=True)
class PointerTile:
    """Pointers, as offsets in elements from an argument. Without one, the offsets are addresses."""

    argument: str | None
    offsets: Any

    def __repr__(self) -> str:
        return f"{self.argument or 'address'} + {self.offsets}"


@dataclass(frozen=True)
class Stop:
    """A program that is about to run a line. Its variables are NumPy values or PointerTiles."""

    location: Location
    program: tuple[int, int, int]
    variables: dict[str, Any]


def _console(stop: Stop) -> None:
    banner = (
        f"Stopped before {stop.location.file}:{stop.location.line} in program {stop.program}.\n"
        f"Variables: {', '.join(stop.variables)}. End the input (Ctrl-D) to go on."
    )
    code.interact(banner, local={"np": np, **stop.variables}, exitmsg="")


@dataclass
class _Request:
    line: int
    program: tuple[int, ...]
    function: str | None
    action: Callable[[Stop], object]
    hits: int = 0


_REQUESTS: ContextVar[tuple[_Request, ...]] = ContextVar("breakpoints", default=())


@contextmanager
def stop_at(
    line: int,
    program: int | Sequence[int] = 0,
    *,
    function: str | None = None,
    action: Callable[[Stop], object] = _console,
) -> Iterator[None]:
    """Within it, the interpreter calls `action` each time that `program` reaches `line`.

    The default action opens a Python prompt. `function` tells apart jit functions in several files.
    """
    ids = (program,) if isinstance(program, int) else tuple(program)
    request = _Request(line, (*ids, 0, 0)[:3], function, action)
    token = _REQUESTS.set((*_REQUESTS.get(), request))
    try:
        yield
    finally:
        _REQUESTS.reset(token)
    if not request.hits:
        raise ValueError(
            f"program {request.program} never reached line {line}: stop_at needs the interpreter, "
            "a program in the grid, and a line of the kernel that computes something at run time"
        )


def active_breakpoints(kernel: Kernel) -> list[Monitor]:
    return [_Breakpoint(kernel, request) for request in _REQUESTS.get()]


class _Breakpoint(Monitor):
    one_program_at_a_time = True
    keeps_values = True

    def __init__(self, kernel: Kernel, request: _Request) -> None:
        self._request = request
        self._stops: dict[Op, tuple[Location, dict[str, Value]]] = {}
        self._find_stops(kernel.body, [], None, None)

    def _frame_on_line(self, op: Op) -> Location | None:
        frame, request = op.location, self._request
        while frame and (
            frame.library
            or frame.line != request.line
            or request.function not in (None, frame.function)
        ):
            frame = frame.caller
        return frame

    def _find_stops(
        self,
        block: Block,
        outer: list[tuple[Value, Location | None]],
        call: Location | None,
        previous: Location | None,
    ) -> None:
        """Finds the first op of each visit to the line, and the values that it can see."""
        visible = outer + [(arg, call) for arg in block.args]
        visited = [previous.caller] if previous else []
        for op in block.ops[:-1]:
            frame = self._frame_on_line(op)
            if frame and frame.caller not in visited:
                # A name in this call hides the same name in others.
                ordered = sorted(visible, key=lambda seen: seen[1] == frame.caller)
                self._stops[op] = frame, {value.name: value for value, _ in ordered if value.name}
            if frame:
                visited = [frame.caller]
            elif op.name != "const":
                visited = [previous.caller] if previous else []  # `static_range` may come back
            made_in = op.location.user.caller if op.location else None
            for region in op.regions if op.name in ("for", "while", "if") else ():
                self._find_stops(region, visible, made_in, frame)
            visible += [(result, made_in) for result in op.results]

    def watches(self, op: Op) -> bool:
        return op in self._stops

    def before(self, batch: Batch, op: Op, operands: list[Tile]) -> None:
        program = batch.launch.coordinates(int(batch.programs[0]))
        if program == self._request.program:
            location, names = self._stops[op]
            variables = {name: _shown(batch, value) for name, value in names.items()}
            flush_prints(batch.launch)
            self._request.hits += 1
            self._request.action(Stop(location, program, variables))


def _shown(batch: Batch, value: Value) -> Any:
    tile, shape = batch.values[value], value.type.shape
    if not isinstance(tile, Pointers):
        return spread(tile, shape)[0].copy()
    addresses = spread(tile.addresses, shape)[0]
    origin = batch.launch.origins.get(element_at(tile.origin, [0] * tile.origin.ndim))
    if origin is None or tile.origin.size > 1:
        return PointerTile(None, addresses)
    return PointerTile(origin.name, (addresses - origin.address) // tile.size)
