"""The spec's clauses, read from each topic's README."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

# A list item or a table row that starts with a bold id. It runs on over indented lines.
_CLAUSE = re.compile(r"^(?:[-*]|\|) +\*\*`([\w.-]+)`\*\*(.*(?:\n+ +\S.*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Clause:
    id: str
    text: str  # Markdown
    path: Path
    line: int

    @property
    def topic(self) -> str:
        return self.path.parent.name


def read_clauses(spec: Path) -> list[Clause]:
    found = []
    for path in sorted(spec.glob("*/**/README.md")):
        text = path.read_text(encoding="utf-8-sig")
        for match in _CLAUSE.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            first, _, rest = match[2].partition("\n")
            found.append(Clause(match[1], f"{first}\n{textwrap.dedent(rest)}".strip(), path, line))
    return found
