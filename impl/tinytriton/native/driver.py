"""The code that every kernel shares: a thread's loop over the programs of a launch.

    i64 work(ptr launch)              for a thread of the pool, which has let go of the GIL
    i64 work_as_caller(ptr launch)    lets go of the GIL itself, and takes it back to handle signals

Threads take programs in order, so the earliest one that has not ended is always running.
"""

from __future__ import annotations

from tinytriton.ir.types import I32, I64
from tinytriton.native.buffers import CACHE_LINE
from tinytriton.native.frames import Launch, Record, Status, Thread, burn_fuel, call, nanoseconds
from tinytriton.native.processors import Processor
from tinytriton.native.vectors import Code, Vector

_FUEL = 1 << 20  # about a millisecond
_SIGNALS_EVERY = 50_000_000  # nanoseconds; taking the GIL from a busy thread costs 5 ms


def driver_text(processor: Processor) -> str:
    code, functions = Code(processor), []
    for write, parameters in (
        (poll, "ptr %launch, ptr %thread"),
        (wait, "ptr %launch, ptr %thread"),
        (run, "ptr %launch, i64 %interpreter"),
        (work, "ptr %launch"),
        (work_as_caller, "ptr %launch"),
    ):
        own = Code(processor)
        own.globals = code.globals
        own.do(f"ret {write(own, Record(own, '%launch'))}")
        functions.append(own.function(write.__name__, parameters))
    return code.module(*functions)


def _c(code: Code, function: str, *arguments: Vector) -> Vector:
    """Calls a function whose arguments and result fit in words."""
    typed = [(each.type, each.text) for each in arguments]
    return Vector(code, code.call("i64", function, *typed, pure=False), I64)


def _own(code: Code, function: str) -> Vector:
    return Vector(code, code.pure(f"ptrtoint ptr @{function} to i64"), I64)


def poll(code: Code, launch: Record) -> Vector:
    thread = Record(code, "%thread")
    thread[Thread.SPENT] += _FUEL - thread[Thread.FUEL]
    thread[Thread.FUEL] = _FUEL
    launch.update("add", Launch.PROGRESS, code.constant(1))
    now, interpreter = nanoseconds(code), thread[Thread.INTERPRETER]

    def handle_signals() -> list[Vector]:
        thread[Thread.SIGNALS_DUE] = now + _SIGNALS_EVERY
        _c(code, "PyEval_RestoreThread", interpreter)
        raised = _c(code, "PyErr_CheckSignals").resize(I32).differs(0)
        _c(code, "PyEval_SaveThread")
        return [raised.select(Status.RAISED, launch[Launch.STATUS])]

    left = thread[Thread.SIGNALS_DUE] - now
    is_due = interpreter.differs(0) & ((left < 0) | (left > _SIGNALS_EVERY))  # clocks are set back
    return code.either(is_due, handle_signals, lambda: [launch[Launch.STATUS]])[0]


def wait(code: Code, launch: Record) -> Vector:
    thread, progress = Record(code, "%thread"), launch[Launch.PROGRESS]

    def give_way() -> None:
        launch[Launch.SPINS] += 1
        _c(code, "sched_yield")

    code.when(progress.equals(thread[Thread.SEEN_PROGRESS]), give_way)
    thread[Thread.SEEN_PROGRESS] = progress
    return launch[Launch.STATUS]


def run(code: Code, launch: Record) -> Vector:
    thread, zero = Record(code, code.alloca(f"[{Thread.END} x i64]")), code.constant(0)
    for word in range(Thread.END):
        thread[word] = 0
    thread[Thread.FUEL], thread[Thread.INTERPRETER] = _FUEL, Vector(code, "%interpreter", I64)
    thread[Thread.POLL], thread[Thread.WAIT] = _own(code, "poll"), _own(code, "wait")
    x, y, z = (launch[Launch.GRID_X + axis] for axis in range(3))
    function, cost, chunk = (
        launch[Launch.PROGRAM],
        launch[Launch.WORK_PER_PROGRAM],
        launch[Launch.CHUNK],
    )
    memory = _c(code, "malloc", launch[Launch.SCRATCH_BYTES] + CACHE_LINE)
    scratch = code.pure(f"inttoptr {memory + CACHE_LINE & -CACHE_LINE} to ptr")

    def run_program(state: list[Vector]) -> tuple[Vector, list[Vector]]:
        number, end, _ = state
        thread[Thread.PROGRAM] = number
        ids = [str(each.resize(I32)) for each in (number % x, number / x % y, number / (x * y))]
        status = call(code, function, "ptr %launch", f"ptr {thread.start}", f"ptr {scratch}", *ids)
        (status,) = code.either(
            status.equals(0), lambda: [burn_fuel(thread, launch, cost)], lambda: [status]
        )
        return status.equals(0) & (number + 1 < end), [number + 1, end, status]

    def run_chunk(_: list[Vector]) -> tuple[Vector, list[Vector]]:
        first = launch.update("add", Launch.NEXT, chunk)
        end = (first + chunk).intrinsic("smin", x * y * z)
        (status,) = code.either(
            first < end, lambda: code.do_while(run_program, [first, end, zero])[2:], lambda: [zero]
        )
        launch[Launch.PROGRESS] += 1
        return status.equals(0) & (end < x * y * z) & launch[Launch.STATUS].equals(0), [status]

    (status,) = code.either(
        memory.differs(0),
        lambda: code.do_while(run_chunk, [zero]),
        lambda: [zero + Status.NO_MEMORY],
    )
    _c(code, "free", memory)
    code.do("fence seq_cst")  # for the stores that were streamed
    launch.update("add", Launch.WORK, thread[Thread.SPENT] + _FUEL - thread[Thread.FUEL])
    code.when(status.differs(0), lambda: _stop(launch, thread, status))
    return status


def _stop(launch: Record, thread: Record, status: Vector) -> None:
    """The first thread to fail says why."""
    code = launch.code
    text = f"cmpxchg ptr {launch.pointer(Launch.STATUS)}, i64 0, {status} monotonic monotonic"
    before = status.derive(f"extractvalue {{i64, i1}} {code.value(text, effect=True)}, 0")

    def explain() -> None:
        launch[Launch.FAILED_PROGRAM] = thread[Thread.PROGRAM]
        launch[Launch.FAILED_ELEMENT] = thread[Thread.FAILED_ELEMENT]

    code.when(before.equals(0), explain)


def work(code: Code, launch: Record) -> Vector:
    return call(code, _own(code, "run"), "ptr %launch", "i64 0")


def work_as_caller(code: Code, launch: Record) -> Vector:
    interpreter = _c(code, "PyEval_SaveThread")
    status = call(code, _own(code, "run"), "ptr %launch", str(interpreter))
    _c(code, "PyEval_RestoreThread", interpreter)
    return status
