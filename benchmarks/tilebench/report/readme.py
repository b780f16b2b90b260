"""Keeps the figures in a README equal to those of the store."""

from __future__ import annotations

import json
from pathlib import Path

import pandas as pd

from tilebench.errors import BenchError
from tilebench.files import write_together
from tilebench.judge.history import History
from tilebench.report.figures import brief_table
from tilebench.report.profiles import figure_table, latest_runs
from tilebench.report.tables import Table
from tilebench.report.text import as_markdown, escape_markdown
from tilebench.rows import NO_GPU, ON_CPU, OURS, SUITE, is_on_cpu

START, END = "<!-- tilebench readme -->", "<!-- /tilebench readme -->"
CPU_START, CPU_END = "<!-- tilebench readme --cpu -->", "<!-- /tilebench readme --cpu -->"
PROFILE_START = "<!-- tilebench readme: profile -->"
PROFILE_END = "<!-- /tilebench readme: profile -->"


def refresh(history: History, path: Path, write: bool, on_cpu: bool = False) -> bool:
    """Whether the text between the file's markers was out of date."""
    try:
        text = path.read_bytes().decode()
    except (OSError, UnicodeDecodeError) as error:
        raise BenchError(f"cannot read {path}: {error}") from None
    start, end = (CPU_START, CPU_END) if on_cpu else (START, END)
    _split(text, start, end, path)  # a page without markers is the first thing to report
    rows = history.details(_last_whole_run(history, on_cpu))
    blocks = {(start, end): _figures(rows, brief_table(rows))}
    if PROFILE_START in text and not on_cpu:
        if not (profiles := latest_runs(history, rows.iloc[0]["machine"])):
            raise BenchError(f"{history.store.folder} holds no profile on that model of GPU")
        blocks[PROFILE_START, PROFILE_END] = _figures(profiles[0], figure_table(profiles[0]))
    new, newline = text, "\r\n" if "\r\n" in text else "\n"
    for (start, end), figures in blocks.items():
        before, after = _split(new, start, end, path)
        new = before + f"{start}\n{figures}\n{end}".replace("\n", newline) + after
    if write and new != text:
        write_together(path.parent, {path.name: new.encode()})
    return new != text


def _split(text: str, start: str, end: str, path: Path) -> tuple[str, str]:
    before, _, rest = text.partition(start)
    _, found, after = rest.partition(end)
    if not found:
        raise BenchError(f"{path} needs a line `{start}`, and after it a line `{end}`")
    return before, after


def _figures(rows: pd.DataFrame, table: Table) -> str:
    run = rows.iloc[0]
    rival, package = ("PyTorch", "torch") if is_on_cpu(rows) else ("Triton", "triton")
    version = json.loads(run["about"])["versions"].get(package)
    origin = f"Commit {run['commit']} on one {run['machine']}"
    origin += f", beside {rival} {version}:" if version else ":"
    return f"{escape_markdown(origin)}\n\n{as_markdown(table)}"


def _last_whole_run(history: History, on_cpu: bool) -> str:
    rows = history.kernels
    rows = rows[(rows["scope"] == SUITE) & (rows["machine"] != NO_GPU)]
    rows = rows[rows["machine"].astype(str).str.startswith(ON_CPU) == on_cpu]
    for run in reversed(rows.loc[rows["contender"] == OURS, "run"].unique().tolist()):
        if not history.store.is_partial(run):
            return str(run)
    device = "CPU" if on_cpu else "GPU"
    raise BenchError(
        f"{history.store.folder} holds no finished run of the whole suite on a {device}"
    )
