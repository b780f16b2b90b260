"""The workloads of one revision of the user's repository, each with its like in another."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tilebench.errors import BenchError
from tilebench.revisions import Tree, top
from tilebench.workloads import Workload, add_workloads, select
from tilespec import CaseError
from tilespec.discovery import case_files


def pair_workloads(
    base: Tree, head: Tree, paths: Sequence[Path], patterns: Sequence[str], scratch: Path
) -> tuple[list[Workload], dict[str, str]]:
    """The head's workloads, and for each that the base lacks, why.

    A revision runs its own cases, as a kernel's arguments may differ. One from before a workload
    was written borrows the working tree's case, if it was exported into `scratch`.
    """
    working = Tree("the working tree", top())
    inside = [_relative(path, working.folder) for path in paths] or [Path()]
    for path in inside:
        if not any((tree.folder / path).exists() for tree in (head, working)):
            raise BenchError(f"{path} does not exist")
    (earlier, _), (later, mistakes) = _read(base, inside), _read(head, inside)
    if mistakes:
        where = "" if head.folder == working.folder else f"in {head.label}: "
        raise BenchError(where + mistakes[0])
    for tree, found in ((base, earlier), (head, later)):
        if tree.folder.is_relative_to(scratch.resolve()):
            lacking = [w for name, w in _read(working, inside)[0].items() if name not in found]
            found |= _borrow(lacking, tree)
    if not later:
        raise BenchError(f"no case of {head.label} has a `benchmark` key")
    paired, unmatched = [], {}
    for name in select(later, patterns or ["*"], "workload"):
        new, old = later[name], earlier.get(name)
        new.configs()  # a mistake in the case stops the run here, with its line
        if old is None or not _is_usable(old):
            unmatched[name] = f"it cannot be loaded in {base.label}"
        elif old.size != new.size:
            unmatched[name] = f"its size was {old.size or 'that of its case'}"
        elif not (_has_own_kernel(old) and _has_own_kernel(new)):
            unmatched[name] = "its kernel is not a file of both revisions"
        paired.append(new if name in unmatched else replace(new, earlier=old))
    return paired, unmatched


def _relative(path: Path, working: Path) -> Path:
    if not path.resolve().is_relative_to(working):
        raise BenchError(f"{path} is outside {working}, so it has no revisions to compare")
    return path.resolve().relative_to(working)


def _read(tree: Tree, inside: Sequence[Path]) -> tuple[dict[str, Workload], list[str]]:
    """The workloads by name, and the mistakes that hide others."""
    found: dict[str, Workload] = {}
    mistakes = []
    files = (file for path in inside for file in case_files(tree.folder / path) if file.is_file())
    for file in dict.fromkeys(files):
        try:
            add_workloads(found, file, tree.folder)
        except (BenchError, CaseError) as error:
            mistakes.append(str(error).replace(f"{tree.folder}{os.sep}", ""))
    return found, mistakes


def _borrow(workloads: Sequence[Workload], tree: Tree) -> dict[str, Workload]:
    """Copy their cases into the tree, with the inputs and references beside them, but no kernel."""
    found: dict[str, Workload] = {}
    for case, root in dict.fromkeys((workload.path, workload.root) for workload in workloads):
        folder = tree.folder / case.parent.relative_to(root)
        folder.mkdir(parents=True, exist_ok=True)
        for file in [*case.parent.glob("*.np[yz]"), *case.parent.glob("*.py")]:
            is_kernel = file.suffix == ".py" and b".jit" in file.read_bytes()
            if not (is_kernel or (folder / file.name).exists()):
                shutil.copyfile(file, folder / file.name)
        copy = shutil.copyfile(case, folder / f"borrowed-{case.name}")
        with contextlib.suppress(CaseError):  # its kernel is newer than the revision
            add_workloads(found, copy, tree.folder)
    return {w.name: found[w.name] for w in workloads if w.name in found}


def _is_usable(workload: Workload) -> bool:
    try:
        return bool(workload.configs())
    except CaseError:
        return False


def _has_own_kernel(workload: Workload) -> bool:
    """An installed copy would be compared with itself, and pass whatever the edit."""
    return Path(workload.case().kernel.file).is_relative_to(workload.root)
