"""The end of a run as text: failures grouped by cause, and topics against backends."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from tilespec.results.records import BAD, Result, Status

WORDS: dict[Status, str] = {
    "failed": "FAILED",
    "invalid": "INVALID",
    "passed": "passed",
    "compiled": "compiled",
    "expected-failure": "known to fail",
    "not-applicable": "n/a",
    "not-run": "not run",
}
_ALSO_SHOWN = 4


def tally(results: Iterable[Result]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[key]} {word}" for key, word in WORDS.items() if counts[key])


def backends_of(results: Iterable[Result]) -> list[str]:
    ours = ["interpreter", "simulator", "ptx", "cuda"]
    present = {result.backend for result in results}
    return [name for name in ours if name in present] + sorted(present - {*ours})


def topic_table(results: Sequence[Result]) -> str:
    backends, topics = backends_of(results), sorted({result.topic for result in results})
    cells: dict[tuple[str | None, str], list[Result]] = defaultdict(list)
    for result in results:
        cells[result.topic, result.backend].append(result)
        cells[None, result.backend].append(result)
    rows = [
        [topic or "all", *(tally(cells[topic, backend]) for backend in backends)]
        for topic in [*topics, *([None] if len(topics) > 1 else [])]
    ]
    return tabulate(rows, ["topic", *backends], disable_numparse=True)


def failure_groups(results: Iterable[Result]) -> list[str]:
    """One text for each cause, or else for each case and backend. The largest comes first."""
    groups: dict[tuple[str, ...], list[Result]] = defaultdict(list)
    for result in results:
        if result.status in BAD:
            backend = result.backend if result.status == "failed" else ""
            key = (result.cause,) if result.cause else (result.file, result.title, backend)
            groups[key].append(result)
    return [_describe(group) for group in sorted(groups.values(), key=len, reverse=True)]


def _describe(group: list[Result]) -> str:
    first, *others = group
    lines = [first.message]
    if first.rerun:
        lines.append(f"rerun: {first.rerun}")
    if others:
        lines.append(f"and {len(others)} more:")
        by_case: dict[str, list[Result]] = defaultdict(list)
        for other in others:
            by_case[f"{other.file}: {other.title}"].append(other)
        for case, items in list(by_case.items())[:_ALSO_SHOWN]:
            shown = " ".join(item.name.removeprefix(f"{item.title} ") for item in items[:3])
            same = (items[0].file, items[0].title) == (first.file, first.title)
            lines.append(f"  {'' if same else case + ' '}{shown}{' ...' * (len(items) > 3)}")
        if len(by_case) > _ALSO_SHOWN:
            lines.append(f"  in {len(by_case)} cases in all")
    head = f"{WORDS[first.status]} {first.file}: {first.name}"
    return head + "\n" + textwrap.indent("\n".join(lines), "    ")
