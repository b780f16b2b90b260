"""Compiling with both revisions, keeping the listings, and showing where they differ."""

from __future__ import annotations

import difflib
import gzip
import hashlib
import json
import multiprocessing
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import tilespec
from tilebench import revisions
from tilebench.errors import BenchError
from tilebench.ptx_diff import listings
from tilebench.ptx_diff.listings import CRASHED, PACKAGE, REFUSED, Job
from tilebench.rows import CUDA
from tilebench.workloads import HELD_OUT, SUITES, Workload, select
from tilespec.discovery import case_files, shipped_spec, stable_name

TARGETS = ("sm_90a", "sm_80")
LINES_SHOWN = 14
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "tilebench", "ptx")
SAME, CHANGED, ONE_SIDE = "same", "changed", "compile on one side only"
NEITHER, BROKEN = "compile on neither", "crash"


def ptx_diff(
    a: Annotated[str, Argument(help="A git revision, or a folder with an exported tree.")],
    b: Annotated[str, Argument(help="The same; `.` is the working tree.")] = ".",
    paths: Annotated[
        list[Path] | None, Argument(exists=True, help="Cases. Default: the spec and the workloads.")
    ] = None,
    text: Annotated[str, Option("-k", help="Only those with this in their file or name.")] = "",
    arch: Annotated[list[str] | None, Option(help=f"Default: {', '.join(TARGETS)}.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Processes. Default: one a core.")] = None,
    output: Annotated[Path | None, Option(help="A folder for the listings that differ.")] = None,
    cache: Annotated[Path, Option(help="Where listings are kept between runs.")] = CACHE,
) -> None:
    """Compile every case and workload with two revisions, and show where the PTX differs.

    Each item is the variant that its launch would run, on the target's default limits.
    """
    targets = select(TARGETS, arch or ["*"], "target")
    found = _find_jobs(paths or [shipped_spec(), *SUITES[CUDA], HELD_OUT], targets)
    chosen = [job for job in found if text.lower() in job.name.lower()]
    if not chosen:
        raise BenchError("no case or workload is selected")
    with tempfile.TemporaryDirectory() as scratch:
        old = _Side(a, Path(scratch, "a"), cache.expanduser(), jobs)
        new = _Side(b, Path(scratch, "b"), cache.expanduser(), jobs)
        for side in (old, new):
            side.compile([job for job in chosen if not side.file(job).exists()])
        # An edit to the harness seldom changes a launch, so it outdates only listings that differ.
        differing = [job for job in chosen if old.read(job)["ptx"] != new.read(job)["ptx"]]
        for side in (old, new):
            side.compile([job for job in differing if side.read(job)["harness"] != side.harness])
        counts = _show(chosen, old, new, output)
    tally = ", ".join(f"{counts[kind]} {kind}" for kind in (SAME, CHANGED, ONE_SIDE, NEITHER))
    print(f"{old.label} -> {new.label}: {tally}")
    if counts[CHANGED] or counts[ONE_SIDE]:
        raise typer.Exit(1)
    if counts[BROKEN] or not counts[SAME]:
        raise BenchError(f"{counts[BROKEN]} crashed" if counts[BROKEN] else "nothing compiled")


def _find_jobs(paths: list[Path], targets: list[str]) -> Iterable[Job]:
    for file in dict.fromkeys(file.resolve() for path in paths for file in case_files(path)):
        place = stable_name(file, file.parent.parent)
        for case in listings.cases_in(file):
            names = case.spec.benchmark.workloads if case.spec.benchmark else ()
            for workload in [None, *(Workload(name, file, case.title) for name in names)]:
                name = f"{place}: {f'workload {workload.name}' if workload else case.title}"
                yield from (Job(name, file, case.title, arch, workload) for arch in targets)


def _digest(files: Iterable[Path], *facts: str) -> str:
    contents = [(file.name, file.read_bytes()) for file in sorted(files)]
    return hashlib.sha256(repr((contents, facts)).encode()).hexdigest()[:20]


class _Side:
    """A copy of one revision's compiler, and its listings, which are kept under its contents."""

    def __init__(self, revision: str, folder: Path, cache: Path, processes: int | None) -> None:
        tree = revisions.find_tree(revision, folder / "tree")
        revisions.install(tree, PACKAGE, folder)
        self.label, self.folder, self.processes = tree.label, folder, processes
        sources = [*(folder / PACKAGE).rglob("*.py"), Path(listings.__file__)]
        self.kept = cache / _digest(sources, version("llvmlite"))
        self.kept.mkdir(parents=True, exist_ok=True)
        self.harness = _digest(Path(tilespec.__file__).parent.rglob("*.py"))
        self._files: dict[Job, Path] = {}

    def file(self, job: Job) -> Path:
        if job not in self._files:
            case = next(case for case in listings.cases_in(job.path) if case.title == job.title)
            sources = {job.path, *job.path.parent.glob("*.py"), *job.path.parent.glob("*.npz")}
            if case.kernel.text is None:
                sources |= {*Path(case.kernel.file).parent.rglob("*.py")}
            self._files[job] = self.kept / f"{_digest(sources, job.name, job.arch)}.json.gz"
        return self._files[job]

    def read(self, job: Job) -> Any:
        return json.loads(gzip.decompress(self.file(job).read_bytes()))

    def compile(self, jobs: list[Job]) -> None:
        if not jobs:
            return
        print(f"{self.label}: compiling {len(jobs)} cases and workloads", file=sys.stderr)
        spawn = multiprocessing.get_context("spawn")  # LLVM's options are shared by a process
        pool = ProcessPoolExecutor(self.processes, spawn, listings.start_worker, (self.folder,))
        try:
            for job, ptx in zip(jobs, pool.map(listings.compile_job, jobs), strict=True):
                entry = json.dumps({"harness": self.harness, "ptx": ptx})
                partial = self.kept / f"{os.getpid()}.partial"
                partial.write_bytes(gzip.compress(entry.encode(), 1))
                partial.replace(self.file(job))
        finally:
            pool.shutdown(cancel_futures=True)


def _kind(before: str, after: str) -> str:
    compiled = sum(not listing.startswith((REFUSED, CRASHED)) for listing in (before, after))
    if compiled == 2:
        return SAME if before == after else CHANGED
    if compiled == 1:
        return ONE_SIDE
    return BROKEN if after.startswith(CRASHED) else NEITHER


def _show(jobs: list[Job], old: _Side, new: _Side, output: Path | None) -> Counter[str]:
    counts: Counter[str] = Counter()
    for job in jobs:
        olds, news = old.read(job)["ptx"], new.read(job)["ptx"]
        alike: dict[tuple[str, str], list[str]] = {}
        for label in olds | news:
            pair = olds.get(label, REFUSED), news.get(label, REFUSED)
            alike.setdefault(pair, []).append(label)
        for (before, after), labels in alike.items():
            kind = _kind(before, after)
            counts[kind] += len(labels)
            if kind not in (SAME, NEITHER):
                name = f"{job.name} [{labels[0]}] {job.arch}"
                others = f", and {len(labels) - 1} more alike" if labels[1:] else ""
                print(f"{name}{others}\n{_short_diff(before, after)}\n")
                if output:
                    _write(output, name, before, after)
        if any(listing.startswith(CRASHED) for pair in alike for listing in pair):
            for side in (old, new):
                side.file(job).unlink(missing_ok=True)  # the cause may lie outside the compiler
    return counts


def _short_diff(before: str, after: str) -> str:
    if _kind(before, after) != CHANGED:
        said = [x if x.startswith((REFUSED, CRASHED)) else "compiles" for x in (before, after)]
        return f"  A: {said[0].removeprefix('// ')}\n  B: {said[1].removeprefix('// ')}"
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm=""))
    signs = Counter(line[0] for line in lines[2:])
    return "\n  ".join([f"  -{signs['-']} +{signs['+']} lines", *lines[2 : 2 + LINES_SHOWN]])


def _write(output: Path, name: str, before: str, after: str) -> None:
    stem = re.sub(r"\W+", "-", name, flags=re.ASCII)[:150] + "-" + _digest((), name)[:6]
    for side, listing in (("a", before), ("b", after)):
        (output / side).mkdir(parents=True, exist_ok=True)
        (output / side / f"{stem}.ptx").write_text(listing, encoding="utf-8")
