"""Runs one program on the interpreter, then on the other backends, and compares."""

from __future__ import annotations

import functools
import linecache
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

import tinytriton
from tilespec.backends import load_backend
from tilespec.backends.base import Backend, Launch, LaunchError
from tilespec.dtypes import Array
from tilespec.expressions import evaluate
from tilespec.fuzz.arena import Arena
from tilespec.fuzz.program import Program
from tilespec.judging import crash_verdict as crash_verdict
from tilespec.kernels import KernelSource
from tilespec.variants import PLAIN, Variant

REFERENCE = "reference"  # the plain interpreter
_CLAIMS = Variant("claims", checks=frozenset(["claims"]))
_ARENA = Arena()


@dataclass(frozen=True)
class Outcome:
    status: Literal["agreed", "too large", "failed"]
    backend: str = ""
    message: str = ""
    cause: str = ""  # equal for failures that seem to have one reason
    expected: dict[str, Array] = field(default_factory=dict)
    healthy: bool = True  # whether the process can go on
    applied: frozenset[str] = frozenset()  # the optimisations, in the code that ran last
    ptxas: str | None = None  # the version that the cubin names
    compile_seconds: tuple[float, ...] = ()  # for each variant that the launches needed


def as_run_on(backend: str, program: Program) -> tuple[str, int]:
    """The source, and the number of repeats."""
    if backend != REFERENCE and "gpu" in load_backend(backend).capabilities():
        return program.source, program.repeats
    return program.cpu_source, 1


def variant_on(backend: str, program: Program) -> Variant:
    """For a target that it cannot run, a GPU runs its own without wgmma, which only Hopper has."""
    variant = program.variant
    if backend == "cpu":  # it loses as many of its own optimisations as a GPU would of its
        own = [
            name for name in tinytriton.CPU_OPTIMISATIONS if name not in tinytriton.OPTIMISATIONS
        ]
        off = random.Random(program.seed).sample(own, min(len(own), len(variant.disable)))
        return replace(variant, arch=None, disable=variant.disable.union(off))
    if not variant.arch or variant.arch in _targets_of(backend):
        return variant
    return replace(variant, arch=None, disable=variant.disable | {"wgmma"})


@functools.cache
def _targets_of(backend: str) -> set[str | None]:
    return {variant.arch for variant in load_backend(backend).variants()}


def try_program(program: Program, backends: Sequence[str], scratch: str) -> Outcome:
    file, events = str(Path(scratch, f"{program.name}.py")), list[Any]()
    try:
        with tinytriton.observe(events.append):
            outcome = _compare(program, backends, file, scratch)
    finally:
        linecache.cache.pop(file, None)
    events = [event for event in events if event.backend != "interpreter"]
    seconds = tuple(event.seconds for event in events if hasattr(event, "seconds"))
    outcome = replace(outcome, compile_seconds=seconds)
    for event in events[-1:]:
        applied = frozenset(r.optimisation for r in event.kernel.remarks if r.applied)
        cubin = event.kernel.asm.get("cubin", b"") if event.backend == "cuda" else b""
        version = re.search(rb"release [\d.]+, V([\d.]+)", cubin)
        outcome = replace(outcome, applied=applied, ptxas=version[1].decode() if version else None)
    return outcome


def _compare(program: Program, backends: Sequence[str], file: str, scratch: str) -> Outcome:
    given = [name for name in program.parameters if name in program.arguments]
    inputs = {name: evaluate(program.arguments[name], {}, ()) for name in given}
    arrays = {name: value for name, value in inputs.items() if isinstance(value, np.ndarray)}
    expected: dict[str, Array] = {}
    fixed = {REFERENCE: PLAIN, "interpreter": _CLAIMS}
    for name in (REFERENCE, *backends):
        if name == "interpreter" and program.has_false_hint:
            continue  # the analyses believe it
        source, repeats = as_run_on(name, program)
        arguments = inputs | _ARENA.place(arrays, dict.fromkeys(program.outputs, repeats))
        names = arguments | {"repeats": repeats}
        for key in program.derived.keys() & program.parameters:
            arguments[key] = evaluate(program.derived[key], names, ())
        launch = Launch(
            KernelSource(file, "kernel", (), source),
            tuple(evaluate(list(program.grid), names, ())),
            arguments | program.launch,
            [_ARENA.buffer],
            variant=fixed[name] if name in fixed else variant_on(name, program),
            scratch=scratch,
        )
        backend = prepared("interpreter" if name == REFERENCE else name)
        if stopped := _launch(backend, launch):
            return replace(stopped, backend=name, expected=expected)
        if name == REFERENCE:
            expected = {key: arguments[key].copy() for key in program.outputs}
        elif backend.computes and (wrong := "\n".join(_ARENA.differences(program, expected))):
            return Outcome("failed", name, wrong, "wrong output", expected)
    return Outcome("agreed")


@functools.cache
def prepared(name: str) -> Backend:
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
