"""Spreads the programs of a launch over threads."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from concurrent import futures
from typing import Any

from tinytriton import settings
from tinytriton.native.frames import Launch, Status
from tinytriton.runtime.native.loading import get_driver

MOST_THREADS = 1024
STALL_SECONDS = 10.0  # for which every program may wait, before that is called a deadlock
_LOOK_EVERY = 0.002


def _new_pool() -> futures.ThreadPoolExecutor:
    """It starts a thread only when none is idle, so launches from several threads never queue."""
    return futures.ThreadPoolExecutor(MOST_THREADS, "tinytriton")


_pool = _new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_pool=_new_pool()))


def thread_count() -> int:
    if chosen := settings.current().cpu_threads:
        return min(chosen, MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def _helpers(words: Any) -> Iterator[list[futures.Future[int]]]:
    """However the block ends, no thread still touches the user's arrays after it."""
    jobs: list[futures.Future[int]] = []
    try:
        yield jobs
        for job in jobs:
            if not job.cancel():
                job.result()
    except BaseException:
        words[Launch.STATUS] = words[Launch.STATUS] or Status.STOPPED
        futures.wait(jobs)
        raise


def _work(address: int, words: Any) -> int:
    """`words` keeps the launch's memory alive."""
    return get_driver().work(address)


def run_together(address: int, words: Any, threads: int) -> None:
    """The caller is one of the threads."""
    with _helpers(words) as jobs:
        with contextlib.suppress(RuntimeError):  # Python is exiting, or can start no more threads
            for _ in range(threads - 1):
                jobs.append(_pool.submit(_work, address, words))
        get_driver().work_as_caller(address)


def run_watched(address: int, words: Any, threads: int, programs: int) -> bool:
    """For programs that may wait for each other. False if they never stop waiting.

    Whenever all that run are waiting, twice as many are started.
    """
    pool, extra = _pool, _new_pool()
    seen, moved_at, most = (0, 0), time.monotonic(), min(programs, MOST_THREADS)
    with extra, _helpers(words) as jobs:
        while True:
            jobs += [pool.submit(_work, address, words) for _ in range(threads - len(jobs))]
            if not futures.wait(jobs, _LOOK_EVERY).not_done:
                return True
            progress, spins = words[Launch.PROGRESS], words[Launch.SPINS]
            if progress != seen[0] or not seen[1]:
                moved_at = time.monotonic()
            elif spins != seen[1] and threads < most and words[Launch.NEXT] < programs:
                pool, threads = extra, min(most, 2 * threads)
            elif spins != seen[1] and time.monotonic() > moved_at + STALL_SECONDS:
                words[Launch.STATUS] = Status.STOPPED
                return False
            seen = progress, spins
