"""Finding workloads: the named sizes under a case's `benchmark` key."""

from __future__ import annotations

import dataclasses
import fnmatch
import functools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilebench.errors import BenchError
from tilebench.rows import BASE, CPU, CUDA
from tilespec import Case, CaseError, Combination, load_cases
from tilespec.discovery import case_files
from tilespec.errors import suggest
from tilespec.expressions import show

_PACKAGE = Path(__file__).parent
SHIPPED = _PACKAGE / "cases" if (_PACKAGE / "cases").is_dir() else _PACKAGE.parent / "cases"
SUITES = {CUDA: (SHIPPED / "yardstick", SHIPPED / "styles"), CPU: (SHIPPED / "cpu",)}
HELD_OUT = SHIPPED / "held-out"  # the compiler is not tuned on these, and they run only if named

Settings = tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Workload:
    """Small and hashable, so that it can be sent to a worker, which reads the case again."""

    name: str
    path: Path
    title: str
    params: Settings = ()  # in place of the workload's own
    config: Settings = ()  # in place of its whole search space
    root: Path = dataclasses.field(default_factory=Path.cwd)  # files are named from here
    earlier: Workload | None = None  # the same in the base, where two kernels are compared

    def seen_by(self, contender: str) -> Workload:
        return self.earlier if self.earlier and contender == BASE else self

    def shorten(self, message: str) -> str:
        """With its paths as the user would write them."""
        return message.replace(f"{self.root}{os.sep}", "") if self.root.name else message

    @property
    def point(self) -> str:
        """Its place in a size sweep, or "" at the size that the case gives."""
        return ",".join(f"{name}={value}" for name, value in self.params)

    def case(self) -> Case:
        return _case_of(self)

    def configs(self) -> dict[str, Combination]:
        return {c.label: c for c in self.case().workload_combinations(self.name)}

    @property
    def written(self) -> Any:
        """Its entry under the case's `workloads`."""
        benchmark = self.case().spec.benchmark
        assert benchmark is not None
        return benchmark.workloads[self.name]

    @functools.cached_property
    def size(self) -> str:
        """The values that it gives to `params`. Times at two sizes say nothing of each other."""
        names = next(iter(self.configs().values())).names
        return ",".join(f"{name}={show(names[name])}" for name in sorted(self.written.params))

    def small_configs(self) -> list[Combination]:
        """Its configurations at the case's own first size, less those that `where` leaves out."""
        small = _with_workload(self.case(), self.name, params={})
        try:
            return small.workload_combinations(self.name)
        except CaseError:
            return []


_load_cases = functools.cache(load_cases)


@functools.cache
def _case_of(workload: Workload) -> Case:
    case = next(case for case in _load_cases(workload.path) if case.title == workload.title)
    assert case.spec.benchmark is not None
    written = case.spec.benchmark.workloads[workload.name]
    changes: dict[str, Any] = {"params": written.params | dict(workload.params)}
    if workload.config:
        changes["configs"] = [{name: [value] for name, value in workload.config}]
    return _with_workload(case, workload.name, **changes)


def _with_workload(case: Case, name: str, **changes: Any) -> Case:
    assert case.spec.benchmark is not None
    workloads = {name: case.spec.benchmark.workloads[name].model_copy(update=changes)}
    benchmark = case.spec.benchmark.model_copy(update={"workloads": workloads})
    return dataclasses.replace(case, spec=case.spec.model_copy(update={"benchmark": benchmark}))


def add_workloads(found: dict[str, Workload], file: Path, root: Path) -> None:
    for case in _load_cases(file):
        for name in case.spec.benchmark.workloads if case.spec.benchmark else ():
            if name in found:
                raise BenchError(f"workload `{name}` is in both {found[name].path} and {file}")
            found[name] = Workload(name, file, case.title, root=root)


def find_workloads(
    paths: Sequence[Path] = (), patterns: Sequence[str] = (), root: Path | None = None
) -> list[Workload]:
    """The workloads in these files and folders whose names match one of the patterns."""
    found: dict[str, Workload] = {}
    for file in _case_files(paths or SUITES[CUDA]):
        add_workloads(found, file, root or Path.cwd())
    if not found:
        raise BenchError(f"no case in {', '.join(map(str, paths))} has a `benchmark` key")
    workloads = [found[name] for name in select(found, patterns or ["*"], "workload")]
    for workload in workloads:
        workload.configs()  # a mistake in the case stops the run here, with its line
    return workloads


def _case_files(paths: Iterable[Path]) -> list[Path]:
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise BenchError(f"{path} does not exist")
        files += case_files(path) if path.is_dir() else [path]
    return list(dict.fromkeys(file.resolve() for file in files))


def select(names: Iterable[str], patterns: Sequence[str], noun: str) -> list[str]:
    """The names that match, in their own order. Patterns may be joined by commas."""
    names, chosen = list(names), set()
    for text in patterns:
        for pattern in [text] if text in names else filter(None, map(str.strip, text.split(","))):
            matches = [pattern] if pattern in names else fnmatch.filter(names, pattern)
            if not matches:
                tail = suggest(pattern, names) or f"; there are {', '.join(names)}"
                raise BenchError(f"no {noun} is named `{pattern}`{tail}")
            chosen.update(matches)
    return [name for name in names if name in chosen]


def sweep_points(sweep: str, workloads: Sequence[Workload]) -> list[Workload]:
    """The sizes of a sweep such as `matmul-f16-4096:M=N=K=512,1024`."""
    parts = re.fullmatch(r"(.+):\s*((?:\w+\s*=\s*)+)(\d+(?:\s*,\s*\d+)*)\s*", sweep)
    if parts is None:
        raise BenchError(f"cannot read the sweep `{sweep}`; write it like add-f32:n=1024,65536")
    by_name = {workload.name: workload for workload in workloads}
    names, points = re.findall(r"\w+", parts[2]), []
    for chosen in select(by_name, [parts[1]], "workload"):
        select(by_name[chosen].case().spec.params, names, f"parameter of {chosen}")
        for size in map(int, parts[3].split(",")):
            params = tuple((name, size) for name in names)
            points.append(dataclasses.replace(by_name[chosen], params=params))
    return points
