"""Running one combination of a case on one backend, and deciding whether it conforms."""

from __future__ import annotations

import re
import tempfile
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tilespec.arrays import GuardedMemory
from tilespec.backends.base import Backend, Launch, LaunchError
from tilespec.comparison import describe_mismatch, poison
from tilespec.dtypes import bits
from tilespec.errors import CaseError
from tilespec.host_calls import HostCall, poisoned_like
from tilespec.importing import without_prefixes
from tilespec.instances import Instance
from tilespec.kernels import forget_kernels
from tilespec.printed import capture_stdout
from tilespec.results.records import Status
from tilespec.schema import ExpectedError
from tilespec.storage import lack_of_room
from tilespec.variants import PLAIN, Variant

_FRAMES_SHOWN = 4


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    cause: str = ""  # equal for failures of different cases that have one reason
    raised: bool = False  # the backend did, so its process may be damaged
    cpu_seconds: float = 0.0
    unfit: bool = False  # an autotuner would pass over a config that fails so


def judge(
    instance: Instance, backend: Backend, variant: Variant = PLAIN, scratch: str | None = None
) -> Verdict:
    try:
        verdict = _judge(instance, backend, variant, scratch)
        if verdict.unfit and _another_config_fits(instance, backend, variant, scratch):
            why = verdict.message.partition("\n")[2].strip().partition("\n")[0]
            return Verdict("not-applicable", f"the autotuner passes over it: {why}", raised=True)
        return verdict
    except CaseError as error:
        return Verdict("invalid", str(error))
    except Exception as error:
        if cause := lack_of_room(error):
            return Verdict("invalid", cause, cause)
        return crash_verdict(error)


def _another_config_fits(
    instance: Instance, backend: Backend, variant: Variant, scratch: str | None
) -> bool:
    case, own = instance.case, instance.combination
    others = (
        Instance(case, other)
        for other in (case.combinations() if own.config.values else ())
        if other.label != own.label and other.settings == own.settings
    )
    verdicts = (_judge(other, backend, variant, scratch) for other in others)
    return any(not verdict.unfit and verdict.status != "not-applicable" for verdict in verdicts)


def _judge(instance: Instance, backend: Backend, variant: Variant, scratch: str | None) -> Verdict:
    case, memory = instance.case, GuardedMemory()
    if case.spec.prints is not None:
        forget_kernels()
    host = HostCall(instance, backend.implementation) if case.call else None
    if host and (why := backend.cannot_call(host.uses_torch, "gpu" in case.requires)):
        return Verdict("not-applicable", why)
    placed = _place_arrays(instance, memory, backend.computes, host)
    if host:
        arguments = placed
    else:
        arguments = instance.arguments(placed, backend.implementation)
        if instance.is_pruned(arguments):
            return Verdict("not-applicable", "early_config_prune drops this config")
        if instance.pre_hook:
            with case.blaming({}, "kernel"):
                instance.pre_hook(arguments)
        if variant.num_warps:
            arguments["num_warps"] = variant.num_warps
    sanitized = "sanitizer" in backend.capabilities() if case.spec.checks else False
    checks = frozenset(case.spec.checks if sanitized and not variant.name else ())
    launch = Launch(
        instance.kernel, instance.grid, arguments, memory.buffers, checks, variant, scratch
    )
    returned: dict[str, Any] = {}

    def run(launch: Launch) -> None:
        if host:
            backend.call(launch, lambda device: returned.update(host.run(launch, device)))
        else:
            backend.launch(launch)

    expected = case.spec.error
    try:
        if case.spec.prints is None:
            run(launch)
        else:
            printed = _run_afresh(run, launch)
    except LaunchError as error:
        return _judge_error(error, expected, backend, variant)
    if not backend.computes and not (expected and expected.phase == "compile"):
        return Verdict("compiled")
    if expected:
        return Verdict("failed", f"expected {_describe(expected)}, but no error came")
    problems = list(_wrong_outputs(instance, memory, placed, host, returned))
    if case.spec.prints is not None and not re.search(case.spec.prints, printed):
        problems.append(f"nothing that was printed matches `{case.spec.prints}`:\n{printed[:500]}")
    return Verdict("failed", "\n".join(problems)) if problems else Verdict("passed")


def _run_afresh(run: Callable[[Launch], None], launch: Launch) -> str:
    """What is printed with nothing cached, so that the compiler's own prints are there too."""
    with tempfile.TemporaryDirectory() as scratch, capture_stdout() as printed:
        run(replace(launch, scratch=scratch))
    return printed.getvalue()


def _place_arrays(
    instance: Instance, memory: GuardedMemory, poisoned: bool, host: HostCall | None
) -> dict[str, Any]:
    spec = instance.case.spec
    outputs = [name for name in spec.outputs if not (host and name in host.returns)]
    taken = host.takes if host else [each.name for each in instance.case.kernel.parameters]
    wanted = {*outputs, *taken, *spec.gradients}
    values = {name: value for name, value in instance.names.items() if name in wanted}
    if host:
        values = {n: v for n, v in values.items() if isinstance(v, np.ndarray | tuple)}
    for name in outputs:
        if name not in values and poisoned:
            values[name] = poison(instance.expectations[name])
        elif name not in values:
            values[name] = np.zeros(*instance.output_layout(name))
    return {name: memory.place(name, value) for name, value in values.items()}


def _wrong_outputs(
    instance: Instance,
    memory: GuardedMemory,
    placed: dict[str, Any],
    host: HostCall | None,
    returned: dict[str, Any],
) -> Iterator[str]:
    expectations = host.expectations() if host else instance.expectations
    results = placed | returned
    names = instance.names | {name: results[name] for name in expectations}
    for name, expectation in expectations.items():
        if results[name] is None:
            yield f"{name}: no gradient reaches this input"
            continue
        actual = np.asarray(results[name])
        if host and name in returned:
            expectation = host.fitted(name, actual, expectation)
            got, wanted = (f"{each.dtype}{list(each.shape)}" for each in (actual, expectation))
            if got != wanted:
                yield f"{name}: expected {wanted}, got {got}"
                continue
            before = poisoned_like(actual)
        else:
            before = memory.before(actual)
        if expectation.expect is not None:
            if mismatch := describe_mismatch(name, actual, before, expectation):
                yield mismatch
            continue
        check = instance.case.spec.outputs[name].check
        if not np.all(instance.evaluate(check, "outputs", name, "check", names=names)):
            unwritten = ((bits(actual) == bits(before)) & expectation.mask).sum()
            tail = f"; {unwritten} elements never written" if unwritten else ""
            values = np.array2string(actual, threshold=16)
            yield f"{name}: the check is false{tail}\n  {check}\n  {name} = {values}"
    yield from memory.stray_writes({name: each.mask for name, each in expectations.items()})


def _judge_error(
    error: LaunchError, expected: ExpectedError | None, backend: Backend, variant: Variant
) -> Verdict:
    if expected is None:
        if variant.name and error.kind == "resource":
            return Verdict("not-applicable", f"does not fit with {variant.name}", raised=True)
        cause = re.sub(r"\d+", "N", error.message.strip().rpartition("\n")[2])[:200]
        message = f"unexpected {error.phase or 'kernel'} error:\n{error}"
        unfit = error.kind == "resource" or (error.phase, error.kind) == ("compile", "assert")
        return Verdict("failed", message, cause, raised=True, unfit=unfit)
    if difference := _difference(error, expected, backend.judged_on_phase_alone):
        message = f"expected {_describe(expected)}, but {difference}:\n{error}"
        return Verdict("failed", message, raised=True)
    return Verdict("passed", raised=True)


def _difference(error: LaunchError, expected: ExpectedError, phase_alone: bool) -> str | None:
    if expected.phase not in ([error.phase] if error.phase else ["compile", "run"]):
        return f"it came in the phase {error.phase or 'compile or run'}"
    if phase_alone:
        return None
    if expected.kind and error.kind != expected.kind:
        return f"its kind is {error.kind}"
    if not error.message:  # a GPU prints a failed assertion's text and line, and returns neither
        return None
    if expected.match and not re.search(expected.match, error.message):
        return f"its message does not match `{expected.match}`"
    if expected.line and expected.line not in error.source_line:
        return f"it does not blame the line with `{expected.line}`"
    return None


def _describe(expected: ExpectedError) -> str:
    return f"a {expected.phase} error" + (f" of kind {expected.kind}" if expected.kind else "")


def crash_verdict(error: BaseException) -> Verdict:
    """The innermost frames of the exception that started it, one line each."""
    summary = without_prefixes(f"{type(error).__name__}: {error}")[:1500]
    while error.__cause__ is not None:
        error = error.__cause__
    frames = traceback.extract_tb(error.__traceback__)[-_FRAMES_SHOWN:]
    places = [f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in frames]
    lines = [f"  {at} in {f.name}: {f.line}" for at, f in zip(places, frames, strict=True)]
    gist = re.sub(r"[\d%]+", "", str(error).partition("\n")[0])[:40]
    cause = f"{type(error).__name__} {places[-1:]} {gist}"
    return Verdict("failed", "\n".join([f"crashed: {summary}", *lines]), cause, True)
