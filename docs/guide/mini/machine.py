"""The parts of a pretend GPU. It refuses what a real one would only sometimes get wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .ir import KernelError, Op

LANES = 32
Lanes = list[Any]  # a register: one value for each thread of a warp


@dataclass
class SharedMemory:
    size: int
    cells: dict[int, Any] = field(default_factory=dict)  # by the address of their first byte
    was_read: set[int] = field(default_factory=set)  # since the last barrier
    was_written: set[int] = field(default_factory=set)
    in_flight: set[int] = field(default_factory=set)  # step 12's copies

    def barrier(self) -> None:
        """Every warp has arrived, so all that they did before is over."""
        self.was_read.clear()
        self.was_written.clear()


@dataclass
class Warp:
    number: int  # within its block
    program: tuple[int, ...]
    shared: SharedMemory
    counts: Counter[str]
    values: dict[Op, Lanes] = field(default_factory=dict)
    copies: list[list[int]] = field(default_factory=lambda: [[]])  # step 12's groups


Instruction = Callable[[Warp, Op, list[Lanes]], Lanes]
INSTRUCTIONS: dict[str, Instruction] = {}


def instruction(name: str) -> Callable[[Instruction], Instruction]:
    """Teaches the thread interpreter one more instruction."""
    return lambda function: INSTRUCTIONS.setdefault(name, function)


def require_aligned(address: int, size: int) -> None:
    if address % size:
        raise KernelError(f"misaligned: a {size}-byte access starts at byte {address}")
