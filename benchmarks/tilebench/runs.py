"""One run from start to finish: what is measured, in which order, and when it is stored."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import json
import platform
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from os import environ
from pathlib import Path
from typing import Any

import tinytriton
from tilebench import yardstick
from tilebench.files import require_temporary_room
from tilebench.judge.history import History
from tilebench.judge.verdicts import REGRESSED
from tilebench.measure.contenders import optimisations_of
from tilebench.measure.cpu_device import thread_count
from tilebench.measure.session import Session
from tilebench.measure.sources import package_digest
from tilebench.plans import Plan
from tilebench.rows import (
    BASE,
    COMPARISON,
    COMPILER,
    CPU,
    HARMLESS,
    LIBRARY,
    NO_GPU,
    OK,
    ON_CPU,
    OURS,
    UPSTREAM,
    Row,
)
from tilebench.store import new_name, to_frame, to_table
from tilebench.workloads import SHIPPED, Workload

_DISTRIBUTIONS = ("tinytriton", "triton", "torch", "numpy", "llvmlite", "nvidia-cuda-nvcc")


def execute(plan: Plan, history: History, say: Callable[[Sequence[Row]], None]) -> Recorder:
    """Measure. `say` sees the rows as they are added; an interrupt ends the run in good order."""
    with contextlib.closing(Session(plan.setup)) as session:
        session.precompile([*plan.workloads, *plan.sweeps])
        recorder = Recorder(plan, history, session.describe(), say)
        names = [workload.name for workload in plan.workloads]
        session.preferred = history.preferred_configs(recorder.common["machine"], names)
        try:
            _measure_kernels(plan, session, recorder)
            _measure_parts(plan, session, recorder)
        except KeyboardInterrupt:
            session.cut_short = True
        recorder.finished = not session.cut_short
        recorder.save()
    return recorder


def _measure_kernels(plan: Plan, session: Session, recorder: Recorder) -> None:
    for workload in session.in_time(plan.workloads):
        recorder.add(session.kernel(workload))
        session.precompile_ablations(workload, plan.ablate)
    for workload in session.in_time(recorder.judged(lambda verdict: verdict.needs_rerun)):
        recorder.add(session.retime("confirm", workload))
    ablations = dict.fromkeys(plan.workloads, plan.ablate)
    if plan.varied == COMPILER:  # a slowdown gets the whole table, which names its optimisation
        slower = recorder.judged(lambda verdict: verdict.verdict == REGRESSED and verdict.change)
        ablations |= dict.fromkeys(slower, tuple(optimisations_of(plan.setup.backend)))
    for workload, names in ablations.items():
        session.precompile_ablations(workload, names)
    for point in session.in_time(plan.sweeps):
        recorder.add(session.kernel(point))
    for workload, names in session.in_time(ablations.items()):
        recorder.add(session.ablate(workload, names) if names else [])


def _measure_parts(plan: Plan, session: Session, recorder: Recorder) -> None:
    """Host times are among these, so they come last, when nothing else is compiling."""
    shipped = {w.name: w for w in plan.workloads if w.path.is_relative_to(SHIPPED.resolve())}

    def resized(name: str, sizes: Mapping[str, int], tiles: Mapping[str, int]) -> Workload:
        return replace(shipped[name], params=(*sizes.items(),), config=(*tiles.items(),))

    for part in session.in_time(plan.parts):
        if part == "compile":
            recorder.add(session.cold_compiles(plan.workloads))
        elif part == "launch" and plan.setup.backend == CPU:
            if yardstick.CPU_LAUNCH[0] in shipped:
                small = resized(*yardstick.CPU_LAUNCH)
                recorder.add(row for row in session.kernel(small) if row["status"] != OK)
                recorder.add(session.launches(small, fresh=False))
        elif part == "launch":
            for name in [name for name in yardstick.LAUNCHES if name in shipped]:
                recorder.add(session.launches(shipped[name], yardstick.LAUNCHES[name]))
        elif part == "ceilings":
            recorder.add(session.ceilings())
        elif part == "interpreter":
            for name, sizes, tiles in session.in_time(yardstick.INTERPRETED):
                if name in shipped:
                    recorder.add(session.interpreters(resized(name, sizes, tiles)))
        elif part == "threads" and (most := thread_count()) > 1:
            for workload in session.in_time(plan.workloads):
                recorder.add(session.scaling(workload, sorted({1, 2, most})))
        elif part == "memory":
            for name in session.in_time(name for name in yardstick.CPU_MEMORY if name in shipped):
                parameter, size = yardstick.CPU_MEMORY[name]
                points = [resized(name, {parameter: each}, {}) for each in (size, 10 * size)]
                recorder.add(session.memory(shipped[name], points))


class Recorder:
    """Labels a run's rows and keeps its file up to date."""

    def __init__(
        self,
        plan: Plan,
        history: History,
        device: Mapping[str, Any],
        say: Callable[[Sequence[Row]], None],
    ) -> None:
        self._plan, self._history, self._say = plan, history, say
        self.tables: list[Any] = []
        self.finished = False
        self._began = plan.setup.began
        self._has_ptx = set(
            history.summary.loc[history.summary["kind"] == "kernel", "hash"].unique()
        )
        versions = {"python": platform.python_version(), **_versions()}
        host = hashlib.sha256(f"{platform.node()} {device.get('uuid')}".encode()).hexdigest()[:8]
        self._references = {
            UPSTREAM: f"Triton {versions.get('triton', '')}",
            LIBRARY: f"PyTorch {versions.get('torch', '')}",
            "": f"the clock of host {host}",
            BASE: plan.base,
        }
        about = {
            **{key: value for key, value in device.items() if key != "uuid"},
            "versions": versions,
            "workloads": [workload.name for workload in plan.workloads],
            "trust_hash": plan.trust_hash,
            "compiler_digest": package_digest(Path(tinytriton.__file__).parent),
        }
        if plan.scope == COMPARISON:
            about |= {"base": plan.base, "varied": plan.varied, "unmatched": plan.setup.unmatched}
        now = datetime.now(UTC)
        self.run = new_name(now)
        self.common: Row = {
            "run": self.run, "time": now, "commit": plan.commit, "scope": plan.scope,
            "machine": _machine(device, plan.setup.subject), "host": host,
            "subject": plan.setup.subject, "about": json.dumps(about),
        }  # fmt: skip

    def add(self, rows: Iterable[Row]) -> None:
        added: list[Row] = [
            self.common | row | {"elapsed": time.monotonic() - self._began} for row in rows
        ]
        if any(row["status"] not in HARMLESS for row in added):
            require_temporary_room()
        for row in added:
            if "reference" in row:
                row["reference"] = self._references.get(row["reference"], row["reference"])
            is_new = row["kind"] == "kernel" and row.get("hash") not in self._has_ptx
            if not (is_new and row["contender"] in (self._plan.setup.subject, BASE)):
                row["ptx"] = ""
            if row["kind"] not in ("kernel", "check"):
                row["lines"] = ""
        if added:
            self.tables.append(to_table(added))
            self._say(added)
            self.save()

    def judged(self, wanted: Callable[[Any], object]) -> list[Workload]:
        """The workloads whose verdict so far is of this sort."""
        names = {v.workload for v in self._history.judge(to_frame(self.tables)) if wanted(v)}
        return [workload for workload in self._plan.workloads if workload.name in names]

    def save(self) -> None:
        if self.tables:
            self.path = self._history.store.write(self.run, self.tables, self.finished)


def _machine(device: Mapping[str, Any], subject: str) -> str:
    """Runs of upstream, or with other settings than our defaults, have a history of their own."""
    model = str(device.get("gpu", NO_GPU))
    if "cpu" in device:
        model = (
            f"{ON_CPU}{device['cpu']}, {device['threads']} thread{'s' * (device['threads'] > 1)}"
        )
    if subject != OURS:
        return f"{model} (Triton under test)"
    settings = [
        f"{name}={environ[name]}"
        for name in ("TINYTRITON_ARCH", "TINYTRITON_DISABLE")
        if environ.get(name)
    ]
    return f"{model} ({', '.join(settings)})" if settings else model


def _versions() -> dict[str, str]:
    found = {}
    for name in _DISTRIBUTIONS:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found
