"""The matrix of clauses against backends, as Markdown and as one HTML page."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from tilespec.clauses import read_clauses
from tilespec.discovery import shipped_spec
from tilespec.results.records import BAD, Result
from tilespec.results.summary import WORDS, backends_of, tally


@dataclass(frozen=True)
class Cell:
    text: str
    status: str  # the gravest that it holds


@dataclass(frozen=True)
class Row:
    name: str
    text: str
    cells: list[Cell]


def to_markdown(results: Sequence[Result]) -> str:
    return _render("matrix.md.j2", results)


def to_html(results: Sequence[Result]) -> str:
    return _render("matrix.html.j2", results)


def _render(template: str, results: Sequence[Result]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tilespec.results", "."),
        autoescape=template.endswith(".html.j2"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["plain"] = _plain_markdown
    return environment.get_template(template).render(_contents(results))


def _plain_markdown(text: str) -> str:
    """Text that stays text in a table cell or a list item."""
    return re.sub(r"[\\`*_\[\]<>|&#~!$]", r"\\\g<0>", " ".join(text.split()))


def _contents(results: Sequence[Result]) -> dict[str, Any]:
    backends = backends_of(results)
    clauses = {clause.id: clause for clause in read_clauses(shipped_spec())}

    def row(name: str, text: str, found: Sequence[Result]) -> Row:
        return Row(name, text, [_cell([r for r in found if r.backend == b]) for b in backends])

    by_clause: dict[str, list[Result]] = {name: [] for name in clauses}
    topic_of = {name: clause.topic for name, clause in clauses.items()}
    for result in results:
        for name in result.covers or [result.title]:  # a user's case need cite nothing
            by_clause.setdefault(name, []).append(result)
            topic_of.setdefault(name, result.topic)
    topics: dict[str, list[Row]] = defaultdict(list)
    for name, found in by_clause.items():
        if found:
            topics[topic_of[name]].append(row(name, getattr(clauses.get(name), "text", ""), found))
    return {
        "backends": backends,
        "total": row("all items", "", results),
        "topics": dict(sorted(topics.items())),
        "notes": _notes(results),
    }


def _cell(results: Sequence[Result]) -> Cell:
    statuses = {result.status for result in results}
    gravest = (status for status in (*BAD, "expected-failure", *WORDS) if status in statuses)
    return Cell(tally(results), next(gravest, ""))


def _notes(results: Sequence[Result]) -> dict[str, dict[tuple[str, str, str], int]]:
    """Under a heading for each backend: how many items of each case fail for each reason."""
    notes: dict[str, dict[tuple[str, str, str], int]] = {}
    for heading, statuses in (("Failures", BAD), ("Known differences", ("expected-failure",))):
        for result in results:
            if result.status in statuses:
                counts = notes.setdefault(f"{heading} on {result.backend}", defaultdict(int))
                reason = result.message.partition("\n")[0]
                counts[result.file, result.title, reason] += 1
    return notes
