"""Runs one program on the interpreter, then on the other backends, and compares."""

from __future__ import annotations

import functools
import linecache
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tilespec.arrays import GuardedMemory
from tilespec.backends import load_backend
from tilespec.backends.base import Backend, Launch, LaunchError
from tilespec.comparison import describe_mismatch
from tilespec.dtypes import Array
from tilespec.expressions import evaluate
from tilespec.fuzz.program import Program
from tilespec.instances import Allowance, Expectation
from tilespec.judging import crash_verdict as crash_verdict
from tilespec.kernels import KernelSource
from tilespec.variants import PLAIN, Variant

REFERENCE = "reference"  # the plain interpreter
_CLAIMS = Variant("claims", checks=frozenset(["claims"]))


@dataclass(frozen=True)
class Outcome:
    status: Literal["agreed", "too large", "failed"]
    backend: str = ""
    message: str = ""
    cause: str = ""  # equal for failures that seem to have one reason
    expected: dict[str, Array] = field(default_factory=dict)
    healthy: bool = True  # whether the process can go on


def try_program(program: Program, backends: Sequence[str], scratch: str) -> Outcome:
    file = str(Path(scratch, f"fuzz-{program.seed}.py"))
    kernel = KernelSource(file, "kernel", (), program.source)
    inputs = {name: evaluate(program.arguments[name], {}, ()) for name in program.parameters}
    expected: dict[str, Array] = {}
    try:
        for name in (REFERENCE, *backends):
            memory = GuardedMemory()
            placed = {key: memory.place(key, value) for key, value in inputs.items()}
            variant = {REFERENCE: PLAIN, "interpreter": _CLAIMS}.get(name, program.variant)
            launch = Launch(kernel, program.grid, placed | program.launch, memory.buffers)
            backend = _prepared("interpreter" if name == REFERENCE else name)
            if stopped := _launch(backend, replace(launch, variant=variant, scratch=scratch)):
                return replace(stopped, backend=name, expected=expected)
            if name == REFERENCE:
                expected = {key: placed[key] for key in program.outputs}
            elif backend.computes and (wrong := _differences(expected, placed, memory)):
                return Outcome("failed", name, wrong, "wrong output", expected)
    finally:
        linecache.cache.pop(file, None)
    return Outcome("agreed")


@functools.cache
def _prepared(name: str) -> Backend:
    backend = load_backend(name)
    backend.prepare()
    return backend


def _launch(backend: Backend, launch: Launch) -> Outcome | None:
    try:
        backend.launch(launch)
    except LaunchError as error:
        if error.kind == "resource":
            return Outcome("too large", message=str(error))
        message, cause = str(error), re.sub(r"\d+", "N", error.message)[:60]
    except Exception as error:
        verdict = crash_verdict(error)
        message, cause = verdict.message, verdict.cause
    else:
        return None
    return Outcome("failed", "", message, cause, healthy=backend.is_healthy())


def _differences(expected: dict[str, Array], placed: dict[str, Any], memory: GuardedMemory) -> str:
    everywhere = {name: np.ones(array.shape, bool) for name, array in expected.items()}
    problems = list(memory.stray_writes(everywhere))
    for name, array in expected.items():
        # An allowance of nothing still lets the two zeros pass for each other.
        wanted = Expectation(array.shape, array.dtype, array, everywhere[name], Allowance())
        problems.append(
            describe_mismatch(name, placed[name], memory.before(placed[name]), wanted) or ""
        )
    return "\n".join(filter(None, problems))
