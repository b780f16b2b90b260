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
from tinytriton.interpreter.state import Action, Batch, action_for
from tinytriton.interpreter.values import Pointers, Tile, spread
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Op, Value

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
    """A program about to run a line. Variables are NumPy values, PointerTiles or constants."""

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
    program: tuple[int, int, int]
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
    x, y, z = (*np.atleast_1d(program).tolist(), 0, 0)[:3]
    request = _Request(line, (x, y, z), function, action)
    token = _REQUESTS.set((*_REQUESTS.get(), request))
    try:
        yield
    finally:
        _REQUESTS.reset(token)
    if not request.hits:
        raise ValueError(
            f"program {request.program} never reached line {line}: stop_at needs the interpreter, "
            "a program in the grid, and the first line of a statement in the kernel"
        )


def statement_hook() -> Callable[[Builder, dict[str, Any]], None] | None:
    """While there are breakpoints, the front end calls this to put a `stop` op before each."""
    requests = _REQUESTS.get()

    def mark(builder: Builder, variables: dict[str, Any]) -> None:
        at = builder.location
        for request in requests:
            on_line = at and not at.library and at.line == request.line
            if at and on_line and request.function in (None, at.function):
                operands = [value for value in variables.values() if isinstance(value, Value)]
                builder.op("stop", operands, request=request, variables=variables)

    return mark if requests else None


@action_for("stop")
def _stop(op: Op) -> Action:
    request: _Request = op.attrs["request"]

    def stop(batch: Batch, *_: Tile) -> list[Tile]:
        launch = batch.launch
        ids = np.stack(launch.coordinates(batch.programs), axis=1)
        for row in np.flatnonzero((ids == request.program).all(axis=1)):
            alone = batch.part(np.array([row]), op.operands)
            variables = {name: _shown(alone, x) for name, x in op.attrs["variables"].items()}
            flush_prints(launch)
            request.hits += 1
            assert op.location
            request.action(Stop(op.location, request.program, variables))
        return []

    return stop


def _shown(batch: Batch, value: Any) -> Any:
    if not isinstance(value, Value):
        return value
    tile, shape = batch.values[value], value.type.shape
    if not isinstance(tile, Pointers):
        return spread(tile, shape)[0].copy()
    addresses = spread(tile.addresses, shape)[0]
    origin = batch.launch.origins.get(tile.origin.item()) if tile.origin.size == 1 else None
    if origin is None:
        return PointerTile(None, addresses)
    return PointerTile(origin.name, (addresses - origin.address) // tile.size)
