"""Where there is no GPU: run a case at its own small size, judge it and count its traffic."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

from tilebench.measure.contenders import Variant
from tilebench.measure.lines import Lines
from tilebench.measure.sources import digest
from tilebench.rows import OK, SKIPPED, WRONG, Row
from tilebench.workloads import Workload
from tilespec import Combination, Instance
from tilespec.backends.host import Interpreter, Simulator
from tilespec.judging import judge


@dataclass(frozen=True)
class Check:
    label: str
    combination: Combination
    # A benchmark's tiles may rightly assume a larger size than the case's, so they need not pass.
    must_pass: bool


def checks_of(workload: Workload) -> list[Check]:
    """The case's own combinations, and the benchmark's other configurations at the first's size."""
    own = workload.case().combinations()
    checks = [Check(combination.label, combination, must_pass=True) for combination in own]
    for combination in workload.small_configs():
        if all(combination.names != other.names for other in own):
            checks.append(Check(f"benchmark {combination.label}", combination, must_pass=False))
    return checks


def run_check(workload: Workload, variant: Variant, number: int) -> Row:
    """Upstream's code cannot run here, so for it the interpreter judges the source alone."""
    workload = workload.seen_by(variant.contender)
    case, check = workload.case(), checks_of(workload)[number]
    simulated = variant if variant.is_ours else Variant()
    backend = Simulator() if variant.is_ours else Interpreter()
    backend.implementation = simulated.package  # type: ignore[misc]
    if lacking := set(case.spec.requires) - backend.capabilities():
        return {"status": SKIPPED, "detail": f"it requires {', '.join(sorted(lacking))}"}
    profile = importlib.import_module(f"{simulated.package}.simulator.run").Profile()
    kernels = []

    def watch(event: Any) -> None:
        if hasattr(event, "grid") and variant.is_ours:
            event.profile = profile
            kernels.append(event.kernel)

    with importlib.import_module(simulated.package).observe(watch):
        verdict = judge(Instance(case, check.combination), backend)
    size = digest(sorted(map(str, check.combination.params.items())))
    if verdict.status != "passed":
        detail = verdict.message.removeprefix("unexpected ")
        detail = detail.partition("\n")[2] if detail != verdict.message else detail
        status = "error" if verdict.raised or verdict.status == "invalid" else WRONG
        if not check.must_pass or (not variant.is_ours and "unsupported error" in detail):
            status = SKIPPED
        return {"status": status, "detail": workload.shorten(detail), "size": size}
    lines = Lines(simulated.source(workload), workload.root)
    for kernel in kernels:
        lines.add_remarks(kernel)
    lines.add_traffic(profile)
    return {"status": OK, "size": size, "lines": lines.column()}
