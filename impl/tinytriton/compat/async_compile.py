"""Lets `warmup` return before its kernel is compiled."""

from __future__ import annotations

import contextvars
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING, Any

from tinytriton.runtime import events, workers

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Call

__all__ = ["AsyncCompileMode", "FutureKernel"]


class FutureKernel:
    """A `CompiledKernel` to come. Reading an attribute waits for it."""

    def __init__(self, future: Future[Any]) -> None:
        self.future = future

    def result(self, ignore_errors: bool = False) -> CompiledKernel | None:
        return None if ignore_errors and self.future.exception() else self.future.result()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.result(), name)

    def __getitem__(self, grid: Any) -> Any:
        return self.future.result()[grid]


class AsyncCompileMode:
    """In a `with` block, warmups compile on a pool of threads. Its end waits for them all."""

    def __init__(self, executor: Executor, *, ignore_errors: bool = False) -> None:
        self.executor, self.ignore_errors = executor, ignore_errors
        self._kernels: list[FutureKernel] = []

    def __enter__(self) -> AsyncCompileMode:
        self._token = events.warmup_runner.set(self._submit)
        return self

    def __exit__(self, raised: Any, *_: Any) -> None:
        events.warmup_runner.reset(self._token)
        kernels, self._kernels = self._kernels, []
        errors = [error for each in kernels if (error := each.future.exception())]
        if errors and not (self.ignore_errors or raised):
            raise errors[0]

    def _submit(self, call: Call, finish: Any) -> FutureKernel:
        is_worth_workers = len(self._kernels) >= workers.FEWEST_JOBS and workers.count() > 1

        def compile() -> Any:
            if is_worth_workers and call.backend == "cuda":
                call.kernel.load_or_compile(workers.compile_elsewhere)
            return finish(call)

        future = self.executor.submit(contextvars.copy_context().run, compile)
        self._kernels.append(FutureKernel(future))
        return self._kernels[-1]
