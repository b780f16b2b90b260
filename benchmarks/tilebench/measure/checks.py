"""Where there is no GPU: run a case at its own small size, judge it and count its traffic."""

from __future__ import annotations

import importlib
import re
from concurrent.futures import Future
from dataclasses import dataclass, replace

from tilebench.measure.contenders import Variant
from tilebench.measure.launches import watch_ours
from tilebench.measure.lines import Lines
from tilebench.measure.sources import digest
from tilebench.measure.workers import Pool, outcome_of
from tilebench.rows import OK, SKIPPED, WRONG, Row
from tilebench.workloads import Workload
from tilespec import Combination, Instance
from tilespec.backends.host import Interpreter, Simulator
from tilespec.expressions import show
from tilespec.judging import judge


@dataclass(frozen=True)
class Check:
    label: str
    combination: Combination
    # A benchmark's tiles may rightly assume a larger size than the case's, so they need not pass.
    must_pass: bool


class Checker:
    """Runs checks on workers. The workloads of one case share theirs."""

    def __init__(self, pool: Pool, seconds: float) -> None:
        self._pool, self._seconds = pool, seconds
        self._jobs: dict[tuple[object, ...], Future[Row]] = {}

    def submit(self, workload: Workload, compiler: Variant) -> dict[str, Future[Row]]:
        own, jobs = workload.seen_by(compiler.contender), {}
        for number, check in enumerate(checks_of(own)):
            key = own.path, own.title, compiler, check.label
            if key not in self._jobs:
                self._jobs[key] = self._pool.submit(
                    run_check, workload, compiler, number, timeout=self._seconds
                )
            jobs[check.label] = self._jobs[key]
        return jobs

    def results(self, workload: Workload, compiler: Variant) -> dict[Variant, Row]:
        """A case that is too large for the CPU is not thereby wrong."""
        jobs, rows = self.submit(workload, compiler), {}
        for label, job in jobs.items():
            if job.cancelled():
                continue
            row = outcome_of(job.result)
            if row["status"] == "timed out":
                row = {"status": SKIPPED, "detail": f"{row['detail']} on the CPU", "size": ""}
                for other in jobs.values():
                    other.cancel()
            rows[replace(compiler, config=label)] = row
        return rows


def checks_of(workload: Workload) -> list[Check]:
    """The case's own combinations, and the benchmark's other configurations at the first's size."""
    own = workload.case().combinations()
    checks = [Check(combination.label, combination, must_pass=True) for combination in own]
    for combination in workload.small_configs():
        if all(_shown(combination) != _shown(other) for other in own):
            checks.append(Check(f"benchmark {combination.label}", combination, must_pass=False))
    return checks


def _shown(combination: Combination) -> dict[str, str]:
    return {name: show(value) for name, value in combination.names.items()}


def run_check(workload: Workload, variant: Variant, number: int) -> Row:
    """Upstream's code cannot run here, so for it the interpreter judges the source alone."""
    workload = workload.seen_by(variant.contender)
    case, check = workload.case(), checks_of(workload)[number]
    simulated = variant if variant.is_ours else Variant()
    backend = Simulator() if variant.is_ours else Interpreter()
    backend.implementation = simulated.package  # type: ignore[misc]
    if lacking := case.requires - backend.capabilities():
        return {"status": SKIPPED, "detail": f"it requires {', '.join(sorted(lacking))}"}
    profile = importlib.import_module(f"{simulated.package}.simulator.run").Profile()
    with watch_ours(simulated.package, profile) as launched:
        verdict = judge(Instance(case, check.combination), backend)
    size = digest([(name, show(value)) for name, value in check.combination.params.items()])
    if verdict.status != "passed":
        detail = re.sub(r"^unexpected \w+ error:\n", "", verdict.message)
        status = "error" if verdict.raised or verdict.status == "invalid" else WRONG
        is_our_limit = not variant.is_ours and "unsupported error" in detail
        if verdict.status == "not-applicable" or is_our_limit or not check.must_pass:
            status = SKIPPED
        return {"status": status, "detail": detail, "size": size}
    lines = Lines(simulated.source(workload, launched), workload.root)
    for each in launched if variant.is_ours else ():
        lines.add_remarks(each.compiled)
    lines.add_traffic(profile)
    return {"status": OK, "size": size, "lines": lines.column()}
