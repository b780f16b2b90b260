"""The workloads of one revision of the user's repository, each with its like in another."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tilebench.errors import BenchError
from tilebench.revisions import Tree, top
from tilebench.workloads import Workload, find_workloads, workloads_in
from tilespec import CaseError
from tilespec.discovery import case_files


def pair_workloads(
    base: Tree, head: Tree, paths: Sequence[Path], patterns: Sequence[str], scratch: Path
) -> tuple[list[Workload], dict[str, str]]:
    """The head's workloads, and for each that the base lacks, why.

    A revision runs its own cases, as a kernel's arguments may differ. One from before a case was
    written borrows the working tree's, if it was exported into `scratch` and so is ours to change.
    """
    working = top()
    inside = [_relative(path, working) for path in paths] or [Path()]
    for tree in (base, head):
        if tree.folder.is_relative_to(scratch.resolve()):
            _lend_cases(working, tree.folder, inside)
    try:
        workloads = find_workloads([head.folder / path for path in inside], patterns, head.folder)
    except (BenchError, CaseError) as error:
        raise BenchError(_naming(head, error, working)) from None
    earlier, unreadable = _read_leniently(base, inside, working)
    paired, unmatched = [], {}
    for workload in workloads:
        old = earlier.get(workload.name)
        if old is None:
            file = workload.path.relative_to(head.folder)
            unmatched[workload.name] = unreadable.get(file, f"{base.label} lacks it")
        elif old.size != workload.size:
            unmatched[workload.name] = f"its size was {old.size}"
        elif not _has_own_kernel(old) or not _has_own_kernel(workload):
            unmatched[workload.name] = "its kernel is not a file of both revisions"
        paired.append(workload if workload.name in unmatched else replace(workload, earlier=old))
    return paired, unmatched


def _relative(path: Path, working: Path) -> Path:
    if not path.resolve().is_relative_to(working):
        raise BenchError(f"{path} is outside {working}, so it has no revisions to compare")
    return path.resolve().relative_to(working)


def _lend_cases(working: Path, tree: Path, inside: Sequence[Path]) -> None:
    """With the files beside them, which may hold their references and inputs."""
    cases = [file for path in inside for file in case_files(working / path) if file.is_file()]
    own = {file.name for path in inside for file in case_files(tree / path) if file.is_file()}
    for case in [case for case in cases if case.name not in own]:
        folder = tree / case.parent.relative_to(working)
        folder.mkdir(parents=True, exist_ok=True)
        for file in [case, *case.parent.glob("*.npz"), *case.parent.glob("*.py")]:
            if not (folder / file.name).exists():
                shutil.copyfile(file, folder / file.name)


def _read_leniently(
    tree: Tree, inside: Sequence[Path], working: Path
) -> tuple[dict[str, Workload], dict[Path, str]]:
    """The workloads by name, and each unreadable file's mistake. The past cannot be mended."""
    found, unreadable = {}, {}
    for file in (file for path in inside for file in case_files(tree.folder / path)):
        try:
            for workload in workloads_in(file, tree.folder) if file.is_file() else ():
                workload.configs()
                found[workload.name] = workload
        except CaseError as error:
            unreadable[file.relative_to(tree.folder)] = _naming(tree, error, working)
    return found, unreadable


def _naming(tree: Tree, error: Exception, working: Path) -> str:
    """A message with no temporary path in it."""
    if tree.folder == working:
        return str(error)
    return f"in {tree.label}: " + str(error).replace(str(tree.folder), ".")


def _has_own_kernel(workload: Workload) -> bool:
    """An installed copy would be compared with itself, and pass whatever the edit."""
    return Path(workload.case().kernel.file).is_relative_to(workload.root)
