"""Finds conflicting accesses by different programs that no atomic orders.

Each program has a clock, which says how far it knows every other program to have got. An access
is ordered after another if its program's clock has reached that one's epoch.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytriton.errors import KernelError
from tinytriton.interpreter.access import checked, mask_of
from tinytriton.interpreter.memory import Memory
from tinytriton.interpreter.progress import polls
from tinytriton.interpreter.state import Batch, Interpretation, Monitor
from tinytriton.interpreter.values import Tile, numbers
from tinytriton.ir.core import Kernel, Op
from tinytriton.ir.tile_ops import MEMORY
from tinytriton.numerics.casts import Array, bits_of

# What is remembered of each cell. Two programs that read it, and two that updated it atomically,
# are enough to show almost any race.
_STORE, _READS, _UPDATES, _POLLS = (0,), (1, 2), (3, 4), (5,)
_ACQUIRES, _RELEASES = ("acquire", "acq_rel"), ("release", "acq_rel")


class _Shadow:
    """Numbers of earlier accesses for each granule of the known arrays; 0 is none."""

    def __init__(self, memory: Memory, granule: int) -> None:
        spans: list[list[int]] = []
        for low, high in sorted((p.low // granule, -(-p.high // granule)) for p in memory.pointers):
            if spans and low <= spans[-1][1]:
                spans[-1][1] = max(high, spans[-1][1])
            else:
                spans.append([low, high])
        self._lows, highs = np.array(spans, np.int64).reshape(-1, 2).T
        self._ends, self.granule = np.cumsum(highs - self._lows), granule
        self._shifts = self._ends - highs
        self.slots = np.zeros((6, int(self._ends[-1]) if spans else 0), np.int32)

    def cells(self, addresses: Array, size: int) -> Array:
        """A row of granules for each address."""
        first = addresses // self.granule
        first = first + self._shifts[np.searchsorted(self._lows, first, side="right") - 1]
        return np.asarray(first[:, None] + np.arange(size // self.granule))


class Races(Monitor):
    one_program_at_a_time = True

    def __init__(self, kernel: Kernel) -> None:
        self._ops = [op for op in kernel.body.walk() if op.name in MEMORY]
        self._shadow: _Shadow | None = None
        self._numbers: dict[tuple[int, int, Op], int] = {}
        self._accesses = np.zeros((1024, 3), np.int64)  # by number: program, epoch, op
        self._epochs: dict[int, int] = {}
        self._clocks: dict[int, Array] = {}  # never changed in place, so they can be shared
        self._released: dict[int, Array] = {}  # by address
        self._synchronises = False

    def watches(self, op: Op) -> bool:
        return op.name in MEMORY

    def before(self, batch: Batch, op: Op, operands: list[Tile]) -> None:
        launch, program, size = batch.launch, int(batch.programs[0]), operands[0].size
        shadow = self._shadow or self._start(launch)
        mask = mask_of(op, operands)
        lanes = np.broadcast_arrays(
            checked(batch, op, operands[0], mask), mask, numbers(operands[1])
        )
        addresses = lanes[0][lanes[1]]
        if not addresses.size:
            return
        if self._acquires(launch, op):
            self._acquire(program, addresses)
        cells = shadow.cells(addresses, size)
        own, rivals = _slots(op)
        for slot in rivals:
            earlier = shadow.slots[slot, cells]
            racing = self._unordered(program, earlier)
            if racing.any() and op.name == "store" and slot in _STORE:
                new = bits_of(lanes[2][lanes[1]])
                old = launch.memory.gather(addresses, np.ones(1, bool), np.zeros(1, new.dtype))
                racing &= (old != new)[:, None]
            if racing.any():
                address = int(addresses[racing.any(axis=1)][0])
                raise self._race(batch, op, address, size, earlier[racing][0])
        if len(own) == 2:
            latest = shadow.slots[own[0], cells]
            other = (latest != 0) & (self._accesses[latest, 0] != program)
            shadow.slots[own[1], cells[other]] = latest[other]
        shadow.slots[own[0], cells] = self._number(program, op)
        if self._synchronises and op.attrs.get("sem") in _RELEASES:
            self._release(launch, program, addresses)

    def finished(self, batch: Batch) -> None:
        self._clocks.pop(int(batch.programs[0]), None)

    def _start(self, launch: Interpretation) -> _Shadow:
        granule = min(op.operands[0].type.pointee.bytes for op in self._ops)
        self._shadow = _Shadow(launch.memory, granule)
        self._synchronises = any(self._acquires(launch, op) for op in self._ops)
        return self._shadow

    def _acquires(self, launch: Interpretation, op: Op) -> bool:
        """A program that ignores an atomic's result cannot know whom it came after."""
        return (
            polls(op) and op.result in launch.used and op.attrs.get("sem", "acquire") in _ACQUIRES
        )

    def _number(self, program: int, op: Op) -> int:
        key = (program, self._epochs.get(program, 1), op)
        if key not in self._numbers:
            number = self._numbers[key] = len(self._numbers) + 1
            if number == len(self._accesses):
                self._accesses = np.concatenate([self._accesses, self._accesses])
            self._accesses[number] = (*key[:2], self._ops.index(op))
        return self._numbers[key]

    def _unordered(self, program: int, earlier: Array) -> Any:
        if not earlier.any():
            return np.zeros(earlier.shape, bool)
        programs, epochs = self._accesses[earlier, 0], self._accesses[earlier, 1]
        known = self._clocks[program][programs] if program in self._clocks else 0
        return (programs != program) & (epochs > known)

    def _acquire(self, program: int, addresses: Array) -> None:
        found = (self._released.get(address) for address in addresses.tolist())
        for clock in {id(clock): clock for clock in found if clock is not None}.values():
            self._clocks[program] = np.maximum(self._clocks.get(program, 0), clock)

    def _release(self, launch: Interpretation, program: int, addresses: Array) -> None:
        clock = np.zeros(np.prod(launch.grid), np.int32) + self._clocks.get(program, 0)
        clock[program] = epoch = self._epochs.get(program, 1)
        self._epochs[program] = epoch + 1
        joined = {id(clock): (clock, clock)}  # holds each old clock, so that its id stays its own
        for address in addresses.tolist():
            old = self._released.get(address, clock)
            if id(old) not in joined:
                joined[id(old)] = (old, np.maximum(old, clock))
            self._released[address] = joined[id(old)][1]

    def _race(self, batch: Batch, op: Op, address: int, size: int, earlier: int) -> KernelError:
        program, _, position = self._accesses[earlier]
        other, near = self._ops[position], batch.launch.memory.nearest(address)
        place = f"{near.name}[{(address - near.address) // size}]" if near else hex(address)
        line = f" on line {other.location.user.line}" if other.location else ""
        message = (
            f"this {_noun(op)} of {place} races with the {_noun(other)}{line} "
            f"in {batch.launch.name(program)}"
        )
        hint = "give each program its own elements, or use an atomic such as tl.atomic_add"
        return batch.error(op, "race", message, clause="order.race", hint=hint)


def _slots(op: Op) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Where an access is remembered, and what it conflicts with."""
    if op.name == "store":
        return _STORE, (*_STORE, *_READS, *_UPDATES, *_POLLS)
    if op.name != "load":
        return _UPDATES, (*_STORE, *_READS)
    return (_POLLS, _STORE) if polls(op) else (_READS, (*_STORE, *_UPDATES))


def _noun(op: Op) -> str:
    return op.name if op.name in ("load", "store") else "atomic update"
