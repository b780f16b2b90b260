"""What a run tested, and when."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from tilespec.backends import load_backend
from tilespec.results.records import Run


def describe_run(started: float, backends: Iterable[str], command: str, commit: str) -> Run:
    def described(name: str) -> str:
        backend = load_backend(name)
        return "on another machine" if backend.unavailable() else backend.describe()

    when = datetime.fromtimestamp(started, UTC).strftime("%Y-%m-%d %H:%M UTC")
    return Run(when, {name: described(name) for name in backends}, command, commit)


def commit_of(folder: Path) -> str:
    """Empty outside a git repository."""
    words = ["git", "describe", "--always", "--abbrev=9", "--exclude=*", "--dirty=, with changes"]
    try:
        return subprocess.run(words, cwd=folder, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
