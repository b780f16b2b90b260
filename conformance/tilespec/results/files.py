"""Results as files. The name's ending chooses the form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from tilespec.errors import SetupError
from tilespec.results.junit import to_junit
from tilespec.results.matrix import to_html, to_markdown
from tilespec.results.records import Result, Run, to_json
from tilespec.results.summary import failure_groups, topic_table
from tilespec.storage import check_writable, write_whole


def to_text(results: Sequence[Result]) -> str:
    return "\n\n".join([*failure_groups(results), topic_table(results)]) + "\n"


_FORMS: dict[str, Callable[[Sequence[Result], Sequence[Run]], str]] = {
    ".json": to_json,
    ".xml": lambda results, _: to_junit(results),
    ".md": to_markdown,
    ".html": to_html,
    ".txt": lambda results, _: to_text(results),
}


def check_output(path: Path) -> None:
    """Refuse before a run what could not be written after it."""
    if path.suffix.lower() not in _FORMS:
        raise SetupError(f"{path}: the name of an output ends in one of {', '.join(_FORMS)}")
    check_writable(path)


def write_results(path: Path, results: Sequence[Result], runs: Sequence[Run] = ()) -> None:
    check_output(path)
    write_whole(path, _FORMS[path.suffix.lower()](results, runs))
