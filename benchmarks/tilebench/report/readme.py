"""Keeps the figures in a README equal to those of the store."""

from __future__ import annotations

import json
from pathlib import Path

import pandas as pd

from tilebench.errors import BenchError
from tilebench.files import write_together
from tilebench.judge.history import History
from tilebench.report.figures import brief_table
from tilebench.report.text import as_markdown, escape_markdown
from tilebench.rows import NO_GPU, ON_CPU, OURS, SUITE, is_on_cpu

START, END = "<!-- tilebench readme -->", "<!-- /tilebench readme -->"
CPU_START, CPU_END = "<!-- tilebench readme --cpu -->", "<!-- /tilebench readme --cpu -->"


def refresh(history: History, path: Path, write: bool, on_cpu: bool = False) -> bool:
    """Whether the text between the file's two markers was out of date."""
    try:
        text = path.read_bytes().decode()
    except (OSError, UnicodeDecodeError) as error:
        raise BenchError(f"cannot read {path}: {error}") from None
    start, end = (CPU_START, CPU_END) if on_cpu else (START, END)
    before, _, rest = text.partition(start)
    old, found, after = rest.partition(end)
    if not found:
        raise BenchError(f"{path} needs a line `{start}`, and after it a line `{end}`")
    figures = _figures(history.details(_last_whole_run(history, on_cpu)))
    new = f"\n{figures}\n".replace("\n", "\r\n" if "\r\n" in text else "\n")
    if write and new != old:
        write_together(path.parent, {path.name: (before + start + new + end + after).encode()})
    return new != old


def _figures(rows: pd.DataFrame) -> str:
    run = rows.iloc[0]
    rival, package = ("PyTorch", "torch") if is_on_cpu(rows) else ("Triton", "triton")
    version = json.loads(run["about"])["versions"].get(package)
    origin = f"Commit {run['commit']} on one {run['machine']}"
    origin += f", beside {rival} {version}:" if version else ":"
    return f"{escape_markdown(origin)}\n\n{as_markdown(brief_table(rows))}"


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
