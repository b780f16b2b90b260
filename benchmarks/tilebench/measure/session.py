"""Driving the workers. Each method measures one kind of thing and adds its rows."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tilebench.errors import BenchError
from tilebench.measure import compiling, on_device, on_host
from tilebench.measure.checks import Checker
from tilebench.measure.contenders import Variant, optimisations_of
from tilebench.measure.device import Device
from tilebench.measure.monitor import survey
from tilebench.measure.sampling import CPU_EFFORTS, GPU_EFFORTS, Effort
from tilebench.measure.workers import (
    FailedError,
    Pool,
    Worker,
    core_count,
    outcome_of,
    yield_to_timing,
)
from tilebench.rows import (
    BASE,
    COMPILED,
    CPU,
    CUDA,
    HARMLESS,
    IDENTICAL,
    LIBRARY,
    OK,
    OURS,
    SKIPPED,
    TOO_LARGE,
    UPSTREAM,
    WRONG,
    Row,
)
from tilebench.workloads import Workload

STICKINESS = 1.015  # the baseline's configuration stays unless another is this much faster
FATAL = ("crashed", "timed out")
Rows = dict[Variant, Row]


@dataclass(frozen=True)
class Setup:
    packages: Mapping[str, str]  # for each contender; the library's is ""
    device: type[Device] | None
    compile_seconds: float = 90
    deadline: float = math.inf  # seconds after `began`; nothing new starts later
    standby: int = 1  # more GPU workers, which take over after a fault and time cold compiles
    subject: str = OURS  # the compiler under test
    unmatched: Mapping[str, str] = field(default_factory=dict)  # why the base lacks a workload
    began: float = field(default_factory=time.monotonic)

    @property
    def backend(self) -> str:
        return CPU if self.device and self.device.backend == CPU else CUDA


class Session:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.cut_short = setup, False
        self.preferred: Mapping[tuple[str, str], str] = {}  # configs, by workload and contender
        self.compilers = [
            Variant(contender, package, backend=setup.backend)
            for contender, package in setup.packages.items()
            if package
        ]
        self._times_cpu = setup.backend == CPU
        self._efforts = CPU_EFFORTS if self._times_cpu else GPU_EFFORTS
        self.gpus = survey() if setup.device and not self._times_cpu else {}
        self._capability = next((gpu["capability"] for gpu in self.gpus.values()), 90)
        self._compiled: dict[tuple[Workload, Variant], Future[Row]] = {}
        self._working: set[str] = set()  # the packages that have precompiled something
        self._chosen: dict[Workload, Rows] = {}
        self._device: Pool | None = None
        if setup.device:
            opening = partial(on_device.open_device, setup.device, self.compilers)
            self._device = Pool(1 + setup.standby, opening, setup.device.environment())
        if self._device and self._times_cpu:
            self._cpu = self._device  # its one worker compiles too, so never while it times
        else:
            self._cpu = Pool(max(2, core_count() - 1), yield_to_timing)
        self._checker = Checker(self._cpu, setup.compile_seconds)

    def close(self) -> None:
        for pool in filter(None, (self._cpu, self._device)):
            pool.close()

    def describe(self) -> dict[str, Any]:
        try:
            facts = self._on_device(on_device.describe) if self._device else {}
        except FailedError as error:
            raise BenchError(
                f"cannot open the {'CPU' if self._times_cpu else 'GPU'}: {error.detail}"
            ) from None
        return facts | self.gpus.get(facts.get("uuid", ""), {})

    def precompile(self, workloads: Iterable[Workload]) -> None:
        for workload in workloads:
            for compiler in self._compilers_of(workload):
                self._submit(
                    workload, self._candidates(workload, compiler)[: None if self._device else 1]
                )
                if self._is_checked_on_cpu(compiler):
                    self._checker.submit(workload, compiler)

    def kernel(self, workload: Workload) -> list[Row]:
        """Check every configuration, choose each compiler's best, and time those afresh."""
        try:
            facts = self._on_device(on_device.prepare, workload) if self._device else {}
        except FailedError as error:
            return _label("kernel", workload, {Variant(self.setup.subject): error.row})
        tuning: Rows = {}
        for compiler in self._compilers_of(workload):
            if self._device:
                tuning |= self._check_all(workload, self._candidates(workload, compiler))
            else:
                tuning |= self._check_one(workload, compiler, tuning)
        self._time(workload, tuning, self._efforts.tuning, (OK, WRONG))
        chosen: Rows = {}
        checked: list[Row] = []
        for compiler in self._compilers_of(workload):
            best = self._choose(workload, compiler.contender, tuning, chosen)
            chosen[best] = _untimed(tuning[best]) | facts
            if chosen[best]["status"] == OK and self._is_checked_on_cpu(compiler):
                own = _label("check", workload, self._checker.results(workload, compiler))
                checked += own
                for failed in [row for row in own if row["status"] not in HARMLESS][:1]:
                    chosen[best] |= {"status": failed["status"], "detail": failed["detail"]}
        benchmark = workload.case().spec.benchmark
        if self._device and benchmark and benchmark.baseline:
            for library in [Variant(*each) for each in self.setup.packages.items() if not each[1]]:
                chosen[library] = self._check(workload, library) | facts
        self._chosen[workload] = chosen
        if workload.point:
            return self.retime("sweep", workload)
        tuned = {variant: row | facts | {"ptx": ""} for variant, row in tuning.items()}
        tried = _label("tuning", workload, tuned if facts else {})
        return self.retime("kernel", workload) + tried + checked

    def retime(self, kind: str, workload: Workload) -> list[Row]:
        """Time the chosen configurations. The one under test is divided by its first rival."""
        rows = {variant: dict(row) for variant, row in self._chosen[workload].items()}
        compares = BASE in self.setup.packages
        self._time(workload, rows, self._efforts.comparing if compares else self._efforts.timing)
        timed = {variant.contender: row for variant, row in rows.items() if "rounds" in row}
        if own := timed.pop(self.setup.subject, None):
            reference = next((name for name in (BASE, UPSTREAM, LIBRARY) if name in timed), "")
            own |= _divide(own, timed.get(reference)) | {"reference": reference}
        return _label(kind, workload, rows)

    def precompile_ablations(self, workload: Workload, names: Sequence[str]) -> None:
        for variants in self._ablations(workload, names).values():
            self._submit(workload, variants)

    def ablate(self, workload: Workload, names: Sequence[str]) -> list[Row]:
        """Each optimisation off in turn, divided by the same configuration with all of them on."""
        self.precompile_ablations(workload, names)
        groups, rows = self._ablations(workload, names), {}
        for whole, variants in groups.items():
            rows[whole] = _untimed(self._chosen[workload][whole])
            unchanged = self._precompiled(workload, whole).get("hash")
            for variant in variants:
                code = self._precompiled(workload, variant)
                same = "hash" in code and code["hash"] == unchanged
                rows[variant] = (
                    code | {"status": IDENTICAL} if same else self._check(workload, variant)
                )
        self._time(workload, rows, self._efforts.ablating)
        for whole, variants in groups.items():
            for variant in [whole, *variants]:
                rows[variant]["ptx"] = ""
                if "rounds" in rows[variant] and "rounds" in rows[whole]:
                    rows[variant] |= _divide(rows[variant], rows[whole]) | {"reference": "all on"}
        return _label("ablation", workload, rows)

    def cold_compiles(self, workloads: Iterable[Workload]) -> Iterator[Row]:
        """Every compiler at the same configuration: the best of the one under test."""
        jobs = []
        for workload in [workload for workload in workloads if not workload.case().call]:
            ours = [v for v in self._passed(workload) if v.contender == self.setup.subject]
            for variant in [replace(c, config=v.config) for v in ours for c in self.compilers]:
                if self._device and not self._times_cpu:  # where a launch takes the host no time
                    job = self._device.submit(
                        on_device.time_cold_compile, workload, variant, timeout=120
                    )
                else:
                    job = self._cpu.submit(
                        compiling.time_compile, workload, variant, self._capability
                    )
                jobs.append((workload, variant, job))
        for workload, variant, job in self.in_time(jobs):
            yield from _label("compile", workload, {variant: outcome_of(job.result)})

    def launches(self, workload: Workload, fresh: bool) -> list[Row]:
        passed = self._passed(workload) if self._device else []
        variants = [variant for variant in passed if variant.contender != COMPILED]
        try:
            rows = (
                self._on_device(on_device.time_launches, workload, variants, fresh)
                if variants
                else []
            )
        except FailedError as error:
            rows = [error.row] * len(variants)
        return _label("launch", workload, dict(zip(variants, rows, strict=True)))

    def scaling(self, workload: Workload, counts: Sequence[int]) -> list[Row]:
        """The chosen configuration on each number of threads, in the same rounds."""
        rows = {
            replace(variant, threads=count): {"status": OK, "threads": count}
            for variant in self._passed(workload)
            for count in counts
            if variant.is_ours
        }
        self._time(workload, rows, self._efforts.timing)
        return _label("threads", workload, rows)

    def memory(self, workload: Workload, sizes: Sequence[Workload]) -> Iterator[Row]:
        """At the chosen configuration."""
        assert self.setup.device
        for variant in [variant for variant in self._passed(workload) if variant.is_ours]:
            for sized in sizes:
                row = _alone(
                    self.setup.device.environment(), on_host.measure_memory, sized, variant
                )
                yield from _label("memory", sized, {variant: row})

    def ceilings(self) -> list[Row]:
        try:
            rows = self._on_device(on_device.time_ceilings) if self._device else []
        except FailedError as error:
            rows = [error.row]
        return [{"kind": "ceiling", "contender": LIBRARY, "status": OK, **row} for row in rows]

    def interpreters(self, workload: Workload) -> list[Row]:
        rows = {}
        for compiler in self.compilers:
            variant = replace(compiler, config=next(iter(workload.configs())))
            variables = {} if variant.is_ours else on_host.UPSTREAM_ENVIRONMENT
            rows[variant] = _alone(variables, on_host.time_interpreter, workload, variant)
        return _label("interpret", workload, rows)

    def in_time(self, items: Iterable[Any]) -> Iterator[Any]:
        """The items, until the deadline has passed."""
        for item in items:
            if time.monotonic() > self.setup.began + self.setup.deadline:
                self.cut_short = True
                return
            yield item

    def _on_device(self, function: Callable[..., Any], *args: Any) -> Any:
        assert self._device
        return self._device.submit(function, *args, timeout=self.setup.compile_seconds).result()

    def _compilers_of(self, workload: Workload) -> list[Variant]:
        is_new = workload.name in self.setup.unmatched
        return [each for each in self.compilers if not (is_new and each.contender == BASE)]

    def _is_checked_on_cpu(self, compiler: Variant) -> bool:
        return not self._device and compiler.contender in (BASE, self.setup.subject)

    def _candidates(self, workload: Workload, compiler: Variant) -> list[Variant]:
        configs = workload.seen_by(compiler.contender).configs()
        return [replace(compiler, config=config) for config in configs]

    def _passed(self, workload: Workload) -> list[Variant]:
        return [v for v, row in self._chosen.get(workload, {}).items() if row["status"] == OK]

    def _ablations(self, workload: Workload, names: Sequence[str]) -> dict[Variant, list[Variant]]:
        groups = {}
        for whole in self._passed(workload):
            if whole.is_ours and names:
                known = [*optimisations_of(whole.backend, whole.package), "all"]
                groups[whole] = [replace(whole, disabled=name) for name in known if name in names]
        return groups

    def _submit(self, workload: Workload, variants: Iterable[Variant]) -> None:
        for variant in variants:
            if (workload, variant) not in self._compiled and self._can_precompile(workload):
                self._compiled[workload, variant] = self._cpu.submit(
                    compiling.precompile, workload, variant, self._capability,
                    timeout=self.setup.compile_seconds,
                )  # fmt: skip

    def _can_precompile(self, workload: Workload) -> bool:
        """A host function shows its kernels only by running, which a device does better."""
        return not (self._device and workload.case().call)

    def _precompiled(self, workload: Workload, variant: Variant) -> Row:
        if not self._can_precompile(workload):
            return {"status": OK}
        self._submit(workload, [variant])
        row = outcome_of(self._compiled[workload, variant].result)
        if row["status"] == OK:
            self._working.add(variant.package)
        return row

    def _check(self, workload: Workload, variant: Variant) -> Row:
        code = self._precompiled(workload, variant) if variant.package else {"status": OK}
        # Until a compiler has worked away from the GPU, its errors there prove nothing.
        doubtful = code["status"] == "error" and variant.package not in self._working
        if not self._device or not (code["status"] == OK or doubtful):
            return code
        return code | outcome_of(partial(self._on_device, on_device.check, workload, variant))

    def _check_all(self, workload: Workload, variants: Sequence[Variant]) -> Rows:
        """A fault costs a worker, so the configurations after one are not tried."""
        rows: Rows = {}
        for variant in variants:
            faulted = any(row["status"] in FATAL and "hash" in row for row in rows.values())
            skipped = {"status": SKIPPED, "detail": "an earlier configuration faulted"}
            rows[variant] = skipped if faulted else self._check(workload, variant)
        return rows

    def _check_one(self, workload: Workload, compiler: Variant, earlier: Rows) -> Rows:
        """Nothing can be tuned without a GPU, so one configuration stands for the rest: the
        baseline's, or else the first that an autotuner would not pass over."""
        base = (variant.config for variant in earlier if variant.contender == BASE)
        wanted = next(base, self.preferred.get((workload.name, compiler.contender)))
        for variant in sorted(
            self._candidates(workload, compiler), key=lambda v: v.config != wanted
        ):
            row = self._check(workload, variant)
            if row["status"] not in (SKIPPED, TOO_LARGE) or variant.config == wanted:
                break
        return {variant: row}

    def _time(
        self, workload: Workload, rows: Rows, effort: Effort, statuses: Sequence[str] = (OK,)
    ) -> None:
        """Add timings to the rows. If the round fails, each variant is tried alone to see whose."""
        for last_try in (False, True):
            variants = [variant for variant, row in rows.items() if row["status"] in statuses]
            if not self._device or not variants:
                return
            try:
                timings = self._on_device(on_device.time_variants, workload, variants, effort)
            except FailedError as error:
                for variant in variants:
                    alone = partial(
                        self._on_device,
                        on_device.time_variants,
                        workload,
                        [variant],
                        self._efforts.tuning,
                    )
                    outcome = error.row if last_try else outcome_of(lambda: {"alone": alone()})  # noqa: B023
                    if outcome["status"] != OK:
                        rows[variant] |= outcome
            else:
                for variant, timing in zip(variants, timings, strict=True):
                    rows[variant] |= timing
                return

    def _choose(self, workload: Workload, contender: str, tuning: Rows, chosen: Rows) -> Variant:
        own = {v.config: v for v in tuning if v.contender == contender}
        right = [v for v in own.values() if tuning[v]["status"] == OK]
        preferred = self.preferred.get((workload.name, contender))
        for variant, row in chosen.items():
            if variant.contender == BASE and row["status"] == OK:
                if not workload.earlier:  # two compilers are compared at one configuration
                    return own[variant.config]
                preferred = variant.config
        if not right:
            return min(own.values(), key=lambda v: tuning[v]["status"] in HARMLESS)

        def cost(variant: Variant) -> float:
            seconds = float(np.median(tuning[variant].get("rounds", 0)))
            return seconds / STICKINESS if variant.config == preferred else seconds

        return min(right, key=cost)


def _alone(variables: Mapping[str, str], measure: Callable[..., Row], *args: Any) -> Row:
    """In a new process."""
    worker = Worker(variables)
    try:
        return outcome_of(partial(worker.call, measure, *args))
    finally:
        worker.kill()


def _untimed(row: Row) -> Row:
    return {key: value for key, value in row.items() if key not in ("rounds", "samples", "stop")}


def _divide(row: Row, reference: Row | None) -> Row:
    """Without a reference the ratios are raw times, which compare only on one card."""
    under = reference["rounds"] if reference else [1.0] * len(row["rounds"])
    return {"ratios": [a / b for a, b in zip(row["rounds"], under, strict=False)]}


def _label(kind: str, workload: Workload, rows: Mapping[Variant, Row]) -> list[Row]:
    common = {"kind": kind, "workload": workload.name, "point": workload.point, "status": OK}
    common["size"] = workload.size
    return [
        {**common, "contender": v.contender, "config": v.config, "disabled": v.disabled, **row}
        | {"detail": workload.seen_by(v.contender).shorten(row.get("detail", ""))}
        for v, row in rows.items()
    ]
