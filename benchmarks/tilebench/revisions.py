"""Which code is measured: the commit's name, and two revisions of the compiler in one process."""

from __future__ import annotations

import io
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from tilebench.errors import BenchError

PACKAGE = "impl/tinytriton"


def _git(*arguments: str, folder: Path | None = None) -> bytes | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except OSError:
        return None
    return done.stdout if done.returncode == 0 else None


def commit_of(revision: str, folder: Path | None = None) -> str | None:
    found = _git(
        "rev-parse",
        "--short=9",
        "--verify",
        "--end-of-options",
        f"{revision}^{{commit}}",
        folder=folder,
    )
    return found.decode().strip() if found else None


def current_commit() -> str:
    """Of the working folder, with a `+` if tracked files differ from it."""
    if (commit := commit_of("HEAD")) is None:
        return "unknown"
    return commit + (
        "+" if _git("status", "--porcelain", "-uno", "--", ":/", ":(top,exclude)reports") else ""
    )


def install(revision: str, name: str, folder: Path) -> str:
    """Copy a revision's compiler into `folder` as the package `name`, and return its label.

    A revision is an exported tree or anything that git resolves. Under a name of its own, it
    can be imported beside another, and timed on the same buffers in the same rounds.
    """
    tree, label = Path(revision), Path(revision).resolve().name
    if not (tree / PACKAGE).is_dir():
        top = _git("rev-parse", "--show-toplevel")
        commit = commit_of(revision)
        if top is None or commit is None:
            raise BenchError(f"`{revision}` is neither a git revision nor a folder with {PACKAGE}")
        archive = _git("archive", commit, PACKAGE, folder=Path(top.decode().strip()))
        if archive is None:
            raise BenchError(f"revision {revision} has no {PACKAGE}")
        tree, label = folder / f"{name}.tree", commit
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(tree, filter="data")
    shutil.copytree(tree / PACKAGE, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (folder / name).rglob("*.py"):
        file.write_bytes(re.sub(rb"\btinytriton\b", name.encode(), file.read_bytes()))
    return label
