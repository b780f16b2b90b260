"""Judging in a child process, so that a fault, a crash or a hang costs one item."""

from __future__ import annotations

import faulthandler
import functools
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any

from tilespec.backends import load_backend
from tilespec.backends.base import Backend
from tilespec.cases import Case, Combination
from tilespec.instances import Instance
from tilespec.judging import Verdict, judge
from tilespec.storage import lack_of_room, scratch_folder
from tilespec.variants import PLAIN, Variant

_START_SECONDS = 120


@dataclass(frozen=True)
class Job:
    case: Case
    combination: int  # an index, as the values themselves may not pickle
    backend: str
    variant: Variant = PLAIN


class Runner:
    """Runs jobs one at a time. Each implementation keeps a process, and so its caches."""

    def __init__(
        self,
        backends: Iterable[str],
        timeout: float,
        isolated: bool = True,
        setup: Callable[[], None] | None = None,  # the first thing that each process does
    ) -> None:
        self.timeout, self.isolated, self._setup = timeout, isolated, setup
        self._scratch = scratch_folder()
        self._children: dict[str, _Child] = {}
        self._local = _Executor(self._scratch.name)
        self._context: Any = multiprocessing.get_context("spawn")
        if sys.platform == "linux":  # a fresh process is then a fork of one with the imports done
            self._context = multiprocessing.get_context("forkserver")
            modules = [module for name in backends for module in load_backend(name).preload]
            self._context.set_forkserver_preload([__name__, *modules])

    def run(self, job: Job) -> Verdict:
        verdict = self._run(job)
        if verdict.status == "failed" and verdict.cause and (cause := lack_of_room()):
            return Verdict("invalid", cause, cause)
        return verdict

    def _run(self, job: Job) -> Verdict:
        if not self.isolated:
            return self._local.run(job)[0]
        key = "" if load_backend(job.backend).implementation == "tinytriton" else job.backend
        if key not in self._children:
            self._children[key] = _Child(self._context, self._scratch.name, self._setup)
        verdict, healthy = self._children[key].run(job, self.timeout)
        if not healthy:
            self._children.pop(key).stop()
        return verdict

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1].stop()
        self._scratch.cleanup()


class _Child:
    def __init__(self, context: Any, scratch: str, setup: Callable[[], None] | None) -> None:
        self._connection, theirs = context.Pipe()
        arguments = (theirs, scratch, dict(os.environ), setup)
        self._process = context.Process(target=_serve, args=arguments)
        self._process.start()
        theirs.close()
        self._prepared: set[str] = set()

    def run(self, job: Job, timeout: float) -> tuple[Verdict, bool]:
        try:
            if job.backend not in self._prepared:  # start-up is not the item's time
                self._prepared.add(job.backend)
                if problem := self._ask(job.backend, _START_SECONDS):
                    return Verdict("invalid", problem, "start"), False
            answer: tuple[Verdict, bool] = self._ask(job, timeout)
            return answer
        except TimeoutError as error:
            return Verdict("failed", f"hung: {error}", "hung"), False
        except (EOFError, OSError):
            self._process.join(5)
            code = self._process.exitcode or 0
            how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            return Verdict("failed", f"crashed: the process died ({how})", f"died {how}"), False

    def _ask(self, request: Job | str, timeout: float) -> Any:
        self._connection.send(request)
        if not self._connection.poll(timeout):
            raise TimeoutError(f"no result after {timeout:g} s; --timeout sets the limit")
        return self._connection.recv()

    def stop(self) -> None:
        self._process.kill()
        self._process.join(5)
        self._connection.close()


class _Executor:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._case: Case | None = None
        self._combinations: list[Combination] = []
        self._instance: Instance | None = None

    def run(self, job: Job) -> tuple[Verdict, bool]:
        """The verdict, and whether this process is fit for another job."""
        backend, started = _prepared(job.backend), time.process_time()
        verdict = judge(self._instance_of(job), backend, job.variant, self._scratch)
        verdict = replace(verdict, cpu_seconds=time.process_time() - started)
        return verdict, not verdict.raised or backend.is_healthy()

    def _instance_of(self, job: Job) -> Instance:
        """Consecutive jobs differ mostly in their backend, and share inputs and expectations."""
        case = job.case
        if self._case is None or (self._case.path, self._case.title) != (case.path, case.title):
            self._case, self._combinations = case, case.combinations(wide=True)
        combination = self._combinations[job.combination]
        if self._instance is None or self._instance.combination is not combination:
            self._instance = Instance(self._case, combination)
        return self._instance


@functools.cache
def _prepared(name: str) -> Backend:
    backend = load_backend(name)
    backend.prepare()
    return backend


def _serve(
    connection: Connection,
    scratch: str,
    environment: dict[str, str],
    setup: Callable[[], None] | None,
) -> None:
    os.environ.update(environment)
    if setup is not None:
        setup()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.enable()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    executor = _Executor(scratch)
    while True:
        try:
            request = connection.recv()
        except EOFError:
            return
        answer = executor.run(request) if isinstance(request, Job) else _try_to_prepare(request)
        sys.stdout.flush()
        connection.send(answer)


def _try_to_prepare(name: str) -> str | None:
    try:
        _prepared(name)
    except Exception as error:
        return f"the backend `{name}` did not start: {type(error).__name__}: {error}"
    return None


def _exit_with_parent() -> None:
    """A kernel that hangs must not outlive a run that was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
