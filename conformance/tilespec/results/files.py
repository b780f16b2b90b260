"""Results as files. The name's ending chooses the form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from tilespec.errors import SetupError
from tilespec.results.junit import to_junit
from tilespec.results.matrix import to_html, to_markdown
from tilespec.results.records import Result, to_json
from tilespec.results.summary import failure_groups, topic_table


def to_text(results: Sequence[Result]) -> str:
    return "\n\n".join([*failure_groups(results), topic_table(results)]) + "\n"


_FORMS: dict[str, Callable[[Sequence[Result]], str]] = {
    ".json": to_json,
    ".xml": to_junit,
    ".md": to_markdown,
    ".html": to_html,
    ".txt": to_text,
}


def check_output(path: Path) -> None:
    """Refuse before a run what could not be written after it."""
    if path.suffix.lower() not in _FORMS:
        raise SetupError(f"{path}: the name of an output ends in one of {', '.join(_FORMS)}")
    if path.is_dir():
        raise SetupError(f"{path} is a folder")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None


def write_results(path: Path, results: Sequence[Result]) -> None:
    check_output(path)
    path.write_text(_FORMS[path.suffix.lower()](results), encoding="utf-8", newline="\n")
