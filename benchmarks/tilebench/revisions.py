"""Which code is measured: the commit's name, and the files of two revisions side by side."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tilebench.errors import BenchError
from tilebench.files import require_temporary_room

PACKAGE = "impl/tinytriton"


def _git(
    *arguments: str, folder: Path | None = None, environment: Mapping[str, str] | None = None
) -> bytes | None:
    env = {**os.environ, **(environment or {})}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True)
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


def top() -> Path:
    """The repository's folder, or outside one the working folder."""
    found = _git("rev-parse", "--show-toplevel")
    return Path(os.fsdecode(found).rstrip("\r\n")).resolve() if found else Path.cwd()


@dataclass(frozen=True)
class Tree:
    """A revision's files."""

    label: str
    folder: Path

    @property
    def has_compiler(self) -> bool:
        return (self.folder / PACKAGE).is_dir()


def find_tree(revision: str, scratch: Path) -> Tree:
    """`.` is the working tree. Anything that git resolves is exported into `scratch`."""
    given = Tree(Path(revision).resolve().name, Path(revision).resolve())
    if given.folder == Path.cwd():
        label = given.label if commit_of("HEAD") is None else current_commit()
        return Tree(label, given.folder if given.has_compiler else top())
    commit = None if given.has_compiler else commit_of(revision)
    if commit is None:
        if given.folder.is_dir():
            return given
        lack = "; a shallow clone may lack it" if shutil.which("git") else "; git is not installed"
        raise BenchError(f"`{revision}` is neither a git revision nor a folder{lack}")
    # With an index of its own, the user's stays as it is. `git archive` would leave out what is
    # marked `export-ignore`, as tests often are.
    index = {"GIT_INDEX_FILE": f"{scratch}.index"}
    (scratch / ".git").mkdir(parents=True)  # where the search for a case's package ends
    for command in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={scratch}/")):
        if _git(*command, folder=top(), environment=index) is None:
            require_temporary_room()
            raise BenchError(f"git cannot export {revision}")
    return Tree(commit, scratch.resolve())


def install(tree: Tree, name: str, folder: Path) -> None:
    """Under a name of its own, a compiler can be imported beside another, and timed on the same
    buffers in the same rounds."""
    if not tree.has_compiler:
        raise BenchError(f"revision {tree.label} has no {PACKAGE}")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(tree.folder / PACKAGE, folder / name, ignore=ignored)
    for file in (folder / name).rglob("*.py"):
        file.write_bytes(re.sub(rb"\btinytriton\b", name.encode(), file.read_bytes()))
