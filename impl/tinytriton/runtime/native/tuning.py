"""Times an autotuner's candidates on the CPU, by the clock."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from typing import Any

from tinytriton.runtime import trials


class Trials(trials.Trials):
    def __init__(self, do_bench: Callable[..., Any] | None, bare_launch: Callable[..., Any]):
        super().__init__(do_bench, bare_launch)
        self._times: list[float] = []

    def lap(self, work: Callable[[], Any]) -> None:
        start = time.perf_counter()
        work()
        self._times.append(1e3 * (time.perf_counter() - start))

    def read(self) -> list[float]:
        times, self._times = self._times, []
        return times

    def _copy(self, low: int, size: int) -> bytes:
        return bytes((ctypes.c_char * size).from_address(low))

    def _restore(self) -> None:
        for (low, high), copy in self._saved.items():
            ctypes.memmove(low, copy, high - low)

    def _zero(self, low: int, size: int) -> None:
        ctypes.memset(low, 0, size)
