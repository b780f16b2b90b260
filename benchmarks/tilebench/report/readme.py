"""Keeps the figures in a README equal to those of the store."""

from __future__ import annotations

import json
from pathlib import Path

from tilebench.errors import BenchError
from tilebench.files import write_together
from tilebench.judge.history import History
from tilebench.report.figures import brief_table
from tilebench.report.text import as_markdown, escape_markdown
from tilebench.rows import NO_GPU, OURS, SUITE

START, END = "<!-- tilebench readme -->", "<!-- /tilebench readme -->"


def refresh(history: History, path: Path, write: bool) -> bool:
    """Whether the text between the file's two markers was out of date."""
    try:
        text = path.read_bytes().decode()
    except (OSError, UnicodeDecodeError) as error:
        raise BenchError(f"cannot read {path}: {error}") from None
    before, _, rest = text.partition(START)
    old, end, after = rest.partition(END)
    if not end:
        raise BenchError(f"{path} needs a line `{START}`, and after it a line `{END}`")
    new = f"\n{_figures(history)}\n".replace("\n", "\r\n" if "\r\n" in text else "\n")
    if write and new != old:
        write_together(path.parent, {path.name: (before + START + new + END + after).encode()})
    return new != old


def _figures(history: History) -> str:
    rows = history.details(_last_whole_run(history))
    run = rows.iloc[0]
    triton = json.loads(run["about"])["versions"].get("triton")
    origin = f"Commit {run['commit']} on one {run['machine']}"
    origin += f", beside Triton {triton}:" if triton else ":"
    return f"{escape_markdown(origin)}\n\n{as_markdown(brief_table(rows))}"


def _last_whole_run(history: History) -> str:
    rows = history.kernels
    rows = rows[(rows["scope"] == SUITE) & (rows["machine"] != NO_GPU)]
    for run in reversed(rows.loc[rows["contender"] == OURS, "run"].unique().tolist()):
        if not history.store.is_partial(run):
            return str(run)
    raise BenchError(f"{history.store.folder} holds no finished run of the whole suite on a GPU")
