"""The errors for a case, or a run, that cannot go ahead as written."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from pathlib import Path


class CaseError(Exception):
    """A mistake in a case file, as opposed to a failure of the implementation under test."""

    def __init__(self, path: Path, line: int, message: str) -> None:
        super().__init__(path, line, message)
        self.path, self.line, self.message = path, line, message

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


class SetupError(Exception):
    """A run that cannot start: an unknown or unavailable backend, say."""


def suggest(word: str, valid: Iterable[str], cutoff: float = 0.5) -> str:
    """A tail for a message that names the valid word nearest to `word`, if one is near."""
    by_folded = {name.casefold(): name for name in valid}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return f"; did you mean `{by_folded[nearest[0]]}`?" if nearest else ""
