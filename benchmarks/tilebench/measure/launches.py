"""Seeing which kernels a host function launches, under either compiler."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock


@dataclass(frozen=True)
class Launched:
    function: Any  # the jit function
    compiled: Any
    grid: tuple[Any, ...]


@contextlib.contextmanager
def watch_ours(package: str, profile: Any = None) -> Iterator[list[Launched]]:
    """The simulator counts its traffic into `profile`."""
    seen = []

    def watch(event: Any) -> None:
        if hasattr(event, "grid"):
            event.profile = profile
            seen.append(Launched(event.kernel.function, event.kernel, event.grid))

    with importlib.import_module(package).observe(watch):
        yield seen


@contextlib.contextmanager
def watch_upstream(only_compile: bool = False) -> Iterator[list[Launched]]:
    """With `only_compile` nothing runs, and an autotuner takes its first config."""
    runtime, seen = importlib.import_module("triton.runtime"), []
    run = runtime.JITFunction.run

    def watched(function: Any, *args: Any, grid: Any, warmup: bool, **named: Any) -> Any:
        compiled = run(function, *args, grid=grid, warmup=warmup or only_compile, **named)
        if callable(grid):
            defaults = {each.name: each.default for each in function.params}
            grid = grid(defaults | dict(zip(function.arg_names, args, strict=False)) | named)
        if not warmup:
            seen.append(Launched(function, compiled, grid))
        return compiled

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(runtime.JITFunction, "run", watched))
        if only_compile:
            stack.enter_context(mock.patch.object(runtime.Autotuner, "_bench", return_value=[0]))
        yield seen
