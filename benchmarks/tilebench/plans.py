"""From what the user asked for to what a run will measure. Every name is checked here."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tilebench import revisions, yardstick
from tilebench.errors import BenchError
from tilebench.measure.bare import BareDevice
from tilebench.measure.contenders import optimisations_of
from tilebench.measure.cpu_device import CpuDevice
from tilebench.measure.device import Device
from tilebench.measure.session import Setup
from tilebench.measure.torch_device import TorchDevice
from tilebench.measure.workers import core_count
from tilebench.pairing import pair_workloads
from tilebench.rows import (
    BASE,
    COMPARISON,
    COMPILED,
    COMPILER,
    CPU,
    CUDA,
    KERNEL,
    LIBRARY,
    OURS,
    PART,
    SUITE,
    UPSTREAM,
)
from tilebench.workloads import SUITES, Workload, find_workloads, select, sweep_points
from tinytriton import backends_available

PARTS = ("sweeps", "compile", "launch", "ceilings", "interpreter")
CPU_PARTS = ("compile", "launch", "ceilings", "threads", "memory")
PACKAGES = {OURS: "tinytriton", UPSTREAM: "triton", LIBRARY: "", COMPILED: ""}
MOST_STANDBY = 7


@dataclass(frozen=True)
class Request:
    """The options that all the measuring commands share."""

    paths: Sequence[Path] | None
    patterns: Sequence[str] | None
    gpu: bool
    deadline: float | None
    compile_limit: float
    trust_hash: bool = True
    compiler: str = OURS
    backend: str | None = None

    @property
    def on_cpu(self) -> bool:
        return choose_backend(self.backend) == CPU

    @property
    def cases(self) -> Sequence[Path]:
        return self.paths or SUITES[CPU if self.on_cpu else CUDA]

    def device(self) -> type[Device] | None:
        if self.on_cpu:
            if self.subject != OURS:
                raise BenchError("upstream Triton has no backend `cpu`")
            if not importlib.util.find_spec("torch"):
                raise BenchError("timing on the CPU needs PyTorch, which is not installed")
            return CpuDevice
        if self.backend and not self.gpu:
            raise BenchError("--backend cuda needs the GPU that --no-gpu leaves alone")
        return find_device() if self.gpu else None

    @property
    def subject(self) -> str:
        """The compiler under test."""
        chosen = select([OURS, UPSTREAM], [self.compiler.lower()], "compiler")
        if len(chosen) != 1:
            raise BenchError(f"one compiler can be under test: {OURS} or {UPSTREAM}")
        if not importlib.util.find_spec(PACKAGES[chosen[0]]):
            raise BenchError(f"the compiler `{chosen[0]}` is not installed")
        return chosen[0]

    def setup(
        self, packages: dict[str, str], device: type[Device] | None, standby: int = 1
    ) -> Setup:
        deadline = math.inf if self.deadline is None else self.deadline
        standby = 0 if self.on_cpu else standby  # it would start while the first one times
        return Setup(packages, device, self.compile_limit, deadline, standby, self.subject)


@dataclass(frozen=True)
class Plan:
    workloads: Sequence[Workload]
    setup: Setup
    commit: str
    scope: str
    trust_hash: bool
    parts: Sequence[str] = ()
    ablate: Sequence[str] = ()
    sweeps: Sequence[Workload] = ()
    base: str = ""  # in a comparison, the older revision
    varied: str = ""  # and what the revisions are of: KERNEL or COMPILER


def plan_run(
    request: Request,
    commit: str | None,
    measure: Sequence[str] | None,
    ablate: Sequence[str] | None,
    rivals: Sequence[str] | None = None,
    sweeps: Sequence[str] | None = None,
) -> Plan:
    workloads, device = find_workloads(request.cases, request.patterns or ()), request.device()
    usual = ["compile", "launch", "ceilings"] if device else ["compile", "interpreter"]
    if request.on_cpu:
        parts = _choose(CPU_PARTS, measure or ["all"], "measurement", everything="all")
    else:
        parts = _choose(PARTS, measure or usual, "measurement", everything="all")
    sweeps = list(sweeps or ())
    if "sweeps" in parts and not request.paths:
        shipped = [workload.name for workload in workloads if workload.name in yardstick.SWEEPS]
        sweeps += [f"{name}:{yardstick.SWEEPS[name]}" for name in shipped]
    points = dict.fromkeys(point for text in sweeps for point in sweep_points(text, workloads))
    ablated = choose_ablations(ablate or (), CPU if request.on_cpu else CUDA)
    if ablated and request.subject != OURS:
        raise BenchError("only TinyTriton's optimisations can be turned off")
    standby = min(MOST_STANDBY, core_count() // 2 - 1) if "compile" in parts else 1
    return Plan(
        workloads,
        request.setup(_packages(request, rivals), device, max(1, standby)),
        commit or revisions.current_commit(),
        PART if request.paths or request.patterns else SUITE,
        request.trust_hash,
        parts,
        ablated,
        list(points) if device else [],
    )


def plan_comparison(request: Request, base: str, head: str, folder: Path) -> Plan:
    """Of the compiler if the revisions are TinyTriton's own, and otherwise of the kernels in them.

    They are put in `folder`, which must be on `sys.path`.
    """
    old = revisions.find_tree(base, folder / "base.tree")
    new = revisions.find_tree(head, folder / "head.tree")
    paths, patterns, subject = request.paths or (), request.patterns or (), request.subject
    unmatched: dict[str, str] = {}
    if subject == OURS and (old.has_compiler or new.has_compiler):
        varied, packages = COMPILER, {BASE: "tinytriton_base", OURS: "tinytriton_head"}
        workloads = find_workloads(request.cases, patterns)
        revisions.install(old, packages[BASE], folder)
        revisions.install(new, packages[OURS], folder)
    else:
        varied, packages = KERNEL, dict.fromkeys((BASE, subject), PACKAGES[subject])
        workloads, unmatched = pair_workloads(old, new, paths, patterns, folder)
    setup = request.setup(packages, request.device())
    return Plan(
        workloads, replace(setup, unmatched=unmatched), new.label, COMPARISON, request.trust_hash,
        base=old.label, varied=varied,
    )  # fmt: skip


def choose_backend(asked: str | None) -> str | None:
    if asked is None:
        return None
    chosen = select([CUDA, CPU], [asked.lower()], "backend that can be timed")
    if len(chosen) != 1:
        raise BenchError(f"one backend can be timed: {CUDA} or {CPU}")
    if chosen[0] not in backends_available():
        raise BenchError(f"the backend `{chosen[0]}` cannot run here; `tinytriton doctor` says why")
    return chosen[0]


def choose_ablations(asked: Sequence[str], backend: str) -> list[str]:
    return _choose([*optimisations_of(backend), "all"], asked, "optimisation", everything="each")


def find_device() -> type[Device] | None:
    if CUDA not in backends_available():
        return None
    return TorchDevice if importlib.util.find_spec("torch") else BareDevice


def installed_contenders() -> list[str]:
    needs = {OURS: [], UPSTREAM: ["triton", "torch"], LIBRARY: ["torch"]}
    return [
        name for name, packages in needs.items() if all(map(importlib.util.find_spec, packages))
    ]


def _packages(request: Request, rivals: Sequence[str] | None) -> dict[str, str]:
    """Those who test upstream get TinyTriton beside it only if they ask."""
    if request.on_cpu:
        wanted = _choose([LIBRARY, COMPILED], rivals or [LIBRARY], "contender on the CPU", "all")
    else:
        installed = installed_contenders()
        usual = [name for name in installed if name != OURS] or ["none"]
        wanted = _choose([OURS, UPSTREAM, LIBRARY], rivals or usual, "contender", "all")
        if missing := [name for name in wanted if name not in installed]:
            raise BenchError(f"the contender `{missing[0]}` is not installed")
    return {name: PACKAGES[name] for name in (request.subject, *wanted)}


def _choose(names: Sequence[str], asked: Sequence[str], noun: str, everything: str) -> list[str]:
    chosen = select([*names, everything, "none"], asked, noun)
    return [name for name in names if name in chosen or everything in chosen]
