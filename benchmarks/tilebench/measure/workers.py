"""Worker processes. A kernel that faults or hangs takes down its worker, never the run."""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from tilebench.rows import OK, TOO_LARGE, Row
from tilespec.errors import CaseError

T = TypeVar("T")

# Workers run side by side, so a thread pool in each would only compete with the others.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class FailedError(Exception):
    """A measurement that could not be taken. `status` goes into its row."""

    def __init__(self, status: str, detail: str, fatal: bool = False) -> None:
        super().__init__(status, detail, fatal)
        self.status, self.detail = status, detail
        self.fatal = fatal  # the process cannot be used again

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"

    @property
    def row(self) -> dict[str, Any]:
        return {"status": self.status, "detail": self.detail}


def outcome_of(measure: Callable[[], Row]) -> Row:
    try:
        return {"status": OK, "detail": "", **measure()}
    except FailedError as error:
        return error.row


def as_failure(error: BaseException) -> FailedError:
    """Classify an exception from either compiler, keeping the frames that locate it."""
    if isinstance(error, FailedError):
        return error
    if isinstance(error, CaseError):
        return FailedError("error", str(error))
    name = type(error).__name__
    if getattr(error, "kind", None) == "resource" or name == "OutOfResources":
        return FailedError(TOO_LARGE, str(error))
    if name == "KernelError":  # it points at the kernel by itself
        return FailedError("error", str(error))
    frames = "".join(traceback.format_tb(error.__traceback__, limit=-3))
    return FailedError("error", f"{name}: {error}"[:1500] + "\n" + frames)


class Worker:
    """A Python process that calls functions on request and keeps its state between calls."""

    def __init__(self, env: Mapping[str, str] | None = None) -> None:
        path = [os.path.abspath(folder) for folder in sys.path]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._killed = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            process_group=None if sys.platform == "win32" else 0,
            env={**os.environ, **ONE_THREAD, **(env or {}), "PYTHONPATH": os.pathsep.join(path)},
        )

    @property
    def alive(self) -> bool:
        return not self._killed and self._process.poll() is None

    def call(self, function: Callable[..., T], *args: Any, timeout: float = 300) -> T:
        """The function's result there. Whatever goes wrong comes back as a FailedError."""
        assert self._process.stdin and self._process.stdout
        watchdog = threading.Timer(timeout, self.kill)
        watchdog.daemon = True
        began = time.monotonic()
        watchdog.start()
        try:
            self._process.stdin.write(pickle.dumps((function, args)))
            self._process.stdin.flush()
            result: T | FailedError = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            result = self._cause_of_death(time.monotonic() - began, timeout)
        finally:
            watchdog.cancel()
        if isinstance(result, FailedError):
            if result.fatal:
                self.kill()
            raise result
        return result

    def _cause_of_death(self, waited: float, timeout: float) -> FailedError:
        if waited >= timeout:
            return FailedError("timed out", f"no answer within {timeout:g} s", fatal=True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._log.seek(0)
        last_words = self._log.read()[-1000:].decode(errors="replace")
        detail = f"the process ended with {self._process.returncode}\n{last_words}"
        return FailedError("crashed", detail, fatal=True)

    def kill(self) -> None:
        """With its children, such as a ptxas that hangs. Nobody waits for the GPU's teardown."""
        if self.alive:
            self._killed = True
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)
        threading.Thread(target=self._release, daemon=True).start()

    def _release(self) -> None:
        self._process.wait()
        for stream in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                assert stream
                stream.close()

    def __del__(self) -> None:
        self._log.close()


class Pool:
    """Workers that start at once and take jobs in order. One that dies is replaced.

    A job goes to the oldest idle worker, so jobs given one at a time meet the same state, and
    the others stand by, ready to take over.
    """

    def __init__(
        self, size: int, setup: Callable[[], object], env: Mapping[str, str] | None = None
    ) -> None:
        self._setup, self._env = setup, env
        self._threads = ThreadPoolExecutor(size)
        self._idle: queue.PriorityQueue[tuple[int, Worker | FailedError]] = queue.PriorityQueue()
        self._started: list[Worker] = []
        self._serials, self._closed = itertools.count(), False
        for _ in range(size):
            self._start()

    def _start(self) -> None:
        worker = Worker(self._env)
        self._started.append(worker)

        def set_up() -> None:
            try:
                worker.call(self._setup)
                self._idle.put((next(self._serials), worker))
            except FailedError as error:
                self._idle.put((sys.maxsize - next(self._serials), error))

        threading.Thread(target=set_up, daemon=True).start()

    def submit(self, function: Callable[..., T], *args: Any, timeout: float = 300) -> Future[T]:
        return self._threads.submit(self._call, function, args, timeout)

    def _call(self, function: Callable[..., T], args: tuple[Any, ...], timeout: float) -> T:
        serial, worker = self._idle.get()
        try:
            if isinstance(worker, FailedError):
                raise worker
            return worker.call(function, *args, timeout=timeout)
        finally:
            if isinstance(worker, FailedError) or worker.alive or self._closed:
                self._idle.put((serial, worker))
            else:
                self._start()

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._started:
            worker.kill()


def yield_to_timing() -> None:
    if hasattr(os, "nice"):
        os.nice(5)


def core_count() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def serve() -> None:
    """A worker's main loop. Replies get the real stdout, and stray prints go to the log."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        try:
            function, args = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)  # an orderly exit would wait for a kernel that hangs
        try:
            reply = pickle.dumps(function(*args))
        except Exception as error:
            reply = pickle.dumps(as_failure(error))
        replies.write(reply)
        replies.flush()
