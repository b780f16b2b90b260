"""Tables as text: for a terminal, for Markdown and for CSV. A name from a case stays a name."""

from __future__ import annotations

import csv
import io
import re

from tabulate import tabulate

from tilebench.report.tables import Cell, Table

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# What Markdown or GitHub would act on. An underscore inside a word does nothing.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[a-z_]+:)|(?<=www)\.")


def plain(cell: str | Cell, with_note: bool = False) -> str:
    note = cell.note if with_note and isinstance(cell, Cell) else ""
    return _CONTROL.sub(" ", f"{cell} {note}".strip())


def escape_markdown(text: str) -> str:
    return _ACTIVE.sub(lambda match: f"&#{ord(match[0])};", plain(text))


def _layout(table: Table, header: list[str], rows: list[list[str]], style: str) -> str:
    align = ["left" if index in table.left else "right" for index in range(len(header))]
    return tabulate(rows, header, style, colalign=align, disable_numparse=True)


def for_terminal(table: Table) -> str:
    rows = [[plain(cell) for cell in row] for row in table.rows]
    return f"{table.title}\n{_layout(table, list(map(plain, table.header)), rows, 'simple')}\n"


def as_markdown(table: Table) -> str:
    rows = [[escape_markdown(plain(cell, with_note=True)) for cell in row] for row in table.rows]
    return _layout(table, list(map(escape_markdown, table.header)), rows, "pipe")


def as_csv(table: Table) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe as text, never as a formula."""
    out = io.StringIO()
    for row in (table.header, *table.rows):
        csv.writer(out).writerow(re.sub(r"^(?=[=+\-@])", "'", plain(cell)) for cell in row)
    return out.getvalue()


def fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
