"""The state of a launch and of a batch of its programs, and the table of what ops do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tinytriton.errors import KernelError, Kind
from tinytriton.interpreter.memory import HostPointer, Memory
from tinytriton.interpreter.values import Tile, rows_of
from tinytriton.ir.core import Op, Value
from tinytriton.numerics.casts import Array

# Takes the batch and the operands. Gives the result, or a list unless there is exactly one.
Action = Callable[..., Any]
ACTIONS: dict[str, Callable[[Op], Action]] = {}


def action_for(*names: str) -> Callable[[Callable[[Op], Action]], Callable[[Op], Action]]:
    """Registers a function that prepares an op, once per launch."""

    def register(prepare: Callable[[Op], Action]) -> Callable[[Op], Action]:
        ACTIONS.update(dict.fromkeys(names, prepare))
        return prepare

    return register


class Monitor:
    """Watches ops as they run. Checks and observers are monitors."""

    one_program_at_a_time = False

    def watches(self, op: Op) -> bool:
        return True

    def before(self, batch: Batch, op: Op, operands: list[Tile]) -> None:
        """Called with the operands."""

    def after(self, batch: Batch, op: Op, operands: list[Tile], results: list[Tile]) -> None:
        """Called with the results, which it may replace by equal ones."""

    def explain(self, batch: Batch, access: Op, row: int) -> str | None:
        """What it knows about the cause of an access out of bounds."""
        return None

    def finished(self, batch: Batch) -> None:
        """Called when the batch's programs have ended."""


@dataclass
class Interpretation:
    grid: tuple[int, int, int]
    memory: Memory
    origins: dict[int, HostPointer]  # by parameter position
    used: set[Value]
    monitors: list[Monitor]
    changes: int = 0  # grows whenever a waiting program might see something new
    printed: list[tuple[int, str]] = field(default_factory=list)  # program, text

    def coordinates(self, program: Any) -> tuple[Any, Any, Any]:
        """The program ids for a program's number, or for an array of them."""
        x, y, _ = self.grid
        return program % x, program // x % y, program // (x * y)

    def name(self, program: int) -> str:
        return f"program {self.coordinates(int(program))}"


@dataclass
class Batch:
    """Programs that run in lockstep."""

    launch: Interpretation
    programs: Array  # their numbers; axis 0 of the grid counts fastest
    values: dict[Value, Tile]

    def __len__(self) -> int:
        return len(self.programs)

    def part(self, rows: Array, needed: Sequence[Value]) -> Batch:
        values = {value: rows_of(self.values[value], rows) for value in needed}
        return Batch(self.launch, self.programs[rows], values)

    def error(
        self,
        op: Op,
        kind: Kind,
        message: str,
        position: Sequence[int] = (0,),
        clause: str | None = None,
        hint: str | None = None,
    ) -> KernelError:
        """`position` is a row of the batch, then an index in a tile."""
        row, *index = position
        where = self.launch.name(self.programs[row]) + (f", lane {index}" if index else "")
        return KernelError("run", kind, f"{message} (in {where})", op.location, clause, hint)
