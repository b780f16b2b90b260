"""What compiled code, the driver and the runtime share: records of 64-bit words.

    i64 program(ptr launch, ptr thread, ptr scratch, i32 x, i32 y, i32 z)

runs one program. It gives 0, or else the `Status` with which the launch must stop.
"""

from __future__ import annotations

from enum import IntEnum

from tinytriton.ir.types import I64
from tinytriton.native.vectors import Code, Vector

ENTRY = "program"


class Launch(IntEnum):
    """One for all threads. A word for each of the kernel's arguments follows it."""

    PROGRAM = 0  # the function
    SCRATCH_BYTES = 1
    WORK_PER_PROGRAM = 2  # outside its loops, counted in ops on vectors
    GRID_X, GRID_Y, GRID_Z = 3, 4, 5
    CHUNK = 6  # how many programs a thread takes at a time
    STATUS = 7
    # Threads write these often, so they have a cache line to themselves.
    NEXT = 8  # the first program that no thread has taken
    PROGRESS = 9  # changes whenever a program does anything but wait
    SPINS = 10  # changes whenever one waits in vain
    WORK = 11  # done so far
    PRINTED = 12  # the latest `Printed`
    FAILED_PROGRAM, FAILED_ELEMENT = 13, 14
    ARGUMENTS = 16


class Thread(IntEnum):
    FUEL = 0  # the work that is left before it calls POLL
    POLL, WAIT = 1, 2  # functions of (launch, thread), which give the status
    PROGRAM = 3  # the number of the one that it runs
    FAILED_ELEMENT = 4
    SPENT = 5
    SEEN_PROGRESS = 6
    INTERPRETER = 7  # Python's state of this thread, if it is to handle signals
    SIGNALS_DUE = 8  # in nanoseconds
    END = 9


class Printed(IntEnum):
    """One execution of a `print`. Its operands follow, each rounded up to whole words."""

    PREVIOUS, SITE, PROGRAM, OPERANDS = range(4)


class Status(IntEnum):
    RUNNING = 0
    STOPPED = 1  # by the host
    RAISED = 2  # a signal's handler has set a Python exception
    NO_MEMORY = 3
    ASSERTION = 4  # plus the number of its site


class Record:
    """Writes the code that reads and writes one. Other threads may do so at the same time."""

    def __init__(self, code: Code, start: str) -> None:
        self.code, self.start = code, start

    def pointer(self, word: int) -> str:
        return self.code.offset(self.start, self.code.constant(8 * word))

    def __getitem__(self, word: int) -> Vector:
        text = f"load atomic i64, ptr {self.pointer(word)} monotonic, align 8"
        return Vector(self.code, self.code.value(text), I64)

    def __setitem__(self, word: int, value: Vector | int) -> None:
        stored = self.code.constant(0).like(value)
        self.code.do(f"store atomic {stored}, ptr {self.pointer(word)} monotonic, align 8")

    def update(self, operation: str, word: int, value: Vector) -> Vector:
        """Atomically. Gives the old value."""
        text = f"atomicrmw {operation} ptr {self.pointer(word)}, {value} monotonic"
        return Vector(self.code, self.code.value(text, effect=True), I64)


def call(code: Code, function: Vector, *arguments: str) -> Vector:
    """Calls through an address."""
    pointer = code.pure(f"inttoptr {function} to ptr")
    return Vector(code, code.value(f"call i64 {pointer}({', '.join(arguments)})", effect=True), I64)


def leave_if(condition: Vector, status: Vector | int) -> None:
    code = condition.code

    def leave() -> None:
        code.do(f"ret {code.constant(0).like(status)}")
        code.start(*code.labels("unreachable"))

    code.either(~condition, lambda: None, leave, likely=True)


def burn_fuel(thread: Record, launch: Record, work: Vector | int) -> Vector:
    """Gives the launch's status, or 0 if it is not yet time to look."""
    code, left = thread.code, thread[Thread.FUEL] - work
    thread[Thread.FUEL] = left

    def poll() -> list[Vector]:
        return [call(code, thread[Thread.POLL], f"ptr {launch.start}", f"ptr {thread.start}")]

    return code.either(left >= 0, lambda: [code.constant(0)], poll, likely=True)[0]


def nanoseconds(code: Code) -> Vector:
    time = Record(code, code.alloca("[2 x i64]"))
    code.call("i32", "timespec_get", ("ptr", time.start), ("i32", 1), pure=False)
    return time[0] * 10**9 + time[1]
