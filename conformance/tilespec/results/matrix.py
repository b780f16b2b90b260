"""The matrix of clauses against backends, as Markdown and as one HTML page."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from tilespec.clauses import read_clauses
from tilespec.discovery import shipped_spec
from tilespec.results.records import BAD, Result, Run
from tilespec.results.summary import WORDS, backends_of, tally

_EXPLAINED = (*BAD, "expected-failure")


@dataclass(frozen=True)
class Cell:
    backend: str
    text: str
    status: str  # the gravest that it holds


@dataclass(frozen=True)
class Reason:
    """Why some items of one case do not pass on one backend."""

    first: Result
    count: int

    @property
    def summary(self) -> str:
        head, *rest = self.first.message.splitlines() or [""]
        return " ".join([head, *rest[: head.endswith(":")]])


@dataclass(frozen=True)
class Row:
    name: str
    anchor: str
    text: str  # the clause, in Markdown
    cells: list[Cell]
    reasons: list[Reason]


def to_markdown(results: Sequence[Result], runs: Sequence[Run] = ()) -> str:
    return _render("matrix.md.j2", results, runs)


def to_html(results: Sequence[Result], runs: Sequence[Run] = ()) -> str:
    return _render("matrix.html.j2", results, runs)


def _render(template: str, results: Sequence[Result], runs: Sequence[Run]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tilespec.results", "."),
        autoescape=template.endswith(".html.j2"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    contents = _contents(results)
    shown = {row.name for rows in contents["topics"].values() for row in rows if row.text}
    environment.filters |= {
        "with_code": _with_code,
        "plain": _plain_markdown,
        "markdown": _markdown_renderer(shown),
    }
    return environment.get_template(template).render(contents, runs=runs, words=WORDS)


def _plain_markdown(text: str) -> str:
    """Text that stays text in a table cell or a list item."""
    return re.sub(r"[\\`*_\[\]<>|&#~!$]", r"\\\g<0>", " ".join(text.split()))


def _with_code(text: str) -> Markup:
    """A reason is plain text, but for its backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _markdown_renderer(clauses: set[str]) -> Callable[[str], Markup]:
    """A clause's id links to it. Links to the spec's files would lead nowhere, so they are text."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")

    def linked(match: re.Match[str]) -> str:
        return f'<a href="#{match[1]}">{match[0]}</a>' if match[1] in clauses else match[0]

    def render(text: str) -> Markup:
        html = re.sub(
            r'<a href="(?!https?:)[^>]*>(.*?)</a>', r"\1", parser.render(text), flags=re.S
        )
        return Markup(re.sub(r"<code>([\w.-]+)</code>", linked, html))

    return render


def _contents(results: Sequence[Result]) -> dict[str, Any]:
    backends = backends_of(results)
    clauses = {clause.id: clause for clause in read_clauses(shipped_spec())}
    anchors: Counter[str] = Counter()

    def row(name: str, text: str, found: Sequence[Result]) -> Row:
        anchor = name if text else "case-" + re.sub(r"\W+", "-", name.lower()).strip("-")
        anchors[anchor] += 1
        anchor += f".{anchors[anchor]}" * (anchors[anchor] > 1)
        cells = [_cell(b, [r for r in found if r.backend == b]) for b in backends]
        return Row(name, anchor, text, cells, _reasons(found))

    by_row: dict[tuple[str, str], list[Result]] = {(c.topic, c.id): [] for c in clauses.values()}
    for result in results:
        cited = [(clauses[n].topic if n in clauses else result.topic, n) for n in result.covers]
        for key in cited or [(result.file, result.title)]:  # a user's case need cite nothing
            by_row.setdefault(key, []).append(result)
    topics: dict[str, list[Row]] = defaultdict(list)
    for (topic, name), found in by_row.items():
        if found:
            text = clauses[name].text if found[0].covers and name in clauses else ""
            topics[topic].append(row(name, text, found))
    return {
        "backends": backends,
        "total": row("all items", "", results),
        "topics": dict(sorted(topics.items())),
        "cases": len({(result.file, result.title) for result in results}),
        "covered": sum(bool(row.text) for rows in topics.values() for row in rows),
        "clauses": len(clauses),
    }


def _cell(backend: str, results: Sequence[Result]) -> Cell:
    statuses = {result.status for result in results}
    gravest = (status for status in (*_EXPLAINED, *WORDS) if status in statuses)
    return Cell(backend, tally(results), next(gravest, ""))


def _reasons(results: Sequence[Result]) -> list[Reason]:
    """Failures come first. Items whose messages differ only in their numbers count as one."""
    groups: dict[tuple[Any, ...], list[Result]] = defaultdict(list)
    for result in results:
        if result.status in _EXPLAINED:
            gist = re.sub(r"\d+", "", Reason(result, 1).summary)
            rank = _EXPLAINED.index(result.status)
            groups[rank, result.backend, result.file, result.title, gist].append(result)
    return [Reason(group[0], len(group)) for _, group in sorted(groups.items())]
