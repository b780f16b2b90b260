"""From what the user asked for to what a run will measure. Every name is checked here."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tilebench import revisions, yardstick
from tilebench.errors import BenchError
from tilebench.measure.bare import BareDevice
from tilebench.measure.device import Device
from tilebench.measure.session import Setup
from tilebench.measure.torch_device import TorchDevice
from tilebench.measure.workers import core_count
from tilebench.rows import BASE, COMPARISON, LIBRARY, OURS, PART, SUITE, UPSTREAM
from tilebench.workloads import Workload, find_workloads, select, sweep_points
from tinytriton import OPTIMISATIONS, backends_available

PARTS = ("sweeps", "compile", "launch", "ceilings", "interpreter")
PACKAGES = {OURS: "tinytriton", UPSTREAM: "triton", LIBRARY: ""}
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

    def setup(
        self, packages: dict[str, str], device: type[Device] | None, standby: int = 1
    ) -> Setup:
        deadline = math.inf if self.deadline is None else self.deadline
        return Setup(packages, device, self.compile_limit, deadline, standby)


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


def plan_run(
    request: Request,
    commit: str | None,
    measure: Sequence[str] | None,
    ablate: Sequence[str] | None,
    rivals: Sequence[str] | None = None,
    sweeps: Sequence[str] | None = None,
) -> Plan:
    workloads = find_workloads(request.paths or (), request.patterns or ())
    device = find_device() if request.gpu else None
    usual = ["compile", "launch", "ceilings"] if device else ["compile", "interpreter"]
    parts = _choose(PARTS, measure or usual, "measurement", everything="all")
    sweeps = list(sweeps or ())
    if "sweeps" in parts and not request.paths:
        shipped = [workload.name for workload in workloads if workload.name in yardstick.SWEEPS]
        sweeps += [f"{name}:{yardstick.SWEEPS[name]}" for name in shipped]
    points = dict.fromkeys(point for text in sweeps for point in sweep_points(text, workloads))
    standby = min(MOST_STANDBY, core_count() // 2 - 1) if "compile" in parts else 1
    return Plan(
        workloads,
        request.setup(_packages(rivals), device, max(1, standby)),
        commit or revisions.current_commit(),
        PART if request.paths or request.patterns else SUITE,
        request.trust_hash,
        parts,
        _choose([*OPTIMISATIONS, "all"], ablate or (), "optimisation", everything="each"),
        list(points) if device else [],
    )


def plan_comparison(request: Request, base: str, head: str, folder: Path) -> Plan:
    """Both revisions are installed in `folder`, which must be on `sys.path`."""
    workloads = find_workloads(request.paths or (), request.patterns or ())
    packages = {BASE: "tinytriton_base", OURS: "tinytriton_head"}
    old = revisions.install(base, packages[BASE], folder)
    new = revisions.install(head, packages[OURS], folder)
    setup = request.setup(packages, find_device() if request.gpu else None)
    return Plan(workloads, setup, new, COMPARISON, request.trust_hash, base=old)


def find_device() -> type[Device] | None:
    if "cuda" not in backends_available():
        return None
    return TorchDevice if importlib.util.find_spec("torch") else BareDevice


def installed_contenders() -> list[str]:
    needs = {OURS: [], UPSTREAM: ["triton", "torch"], LIBRARY: ["torch"]}
    return [
        name for name, packages in needs.items() if all(map(importlib.util.find_spec, packages))
    ]


def _packages(rivals: Sequence[str] | None) -> dict[str, str]:
    installed = installed_contenders()
    wanted = _choose(list(PACKAGES), rivals or installed, "contender", everything="all")
    if missing := [name for name in wanted if name not in installed]:
        raise BenchError(f"the contender `{missing[0]}` is not installed")
    return {name: PACKAGES[name] for name in (OURS, *wanted)}


def _choose(names: Sequence[str], asked: Sequence[str], noun: str, everything: str) -> list[str]:
    chosen = select([*names, everything, "none"], asked, noun)
    return [name for name in names if name in chosen or everything in chosen]
