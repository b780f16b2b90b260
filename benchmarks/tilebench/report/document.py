"""The report: one list of sections, written as Markdown, as a page and as CSV."""

from __future__ import annotations

import base64
import difflib
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, urlsplit

import jinja2
import pandas as pd

from tilebench.errors import BenchError
from tilebench.files import write_together
from tilebench.judge.history import History
from tilebench.judge.verdicts import REGRESSED, UNCHANGED, UNCLEAR, Verdict
from tilebench.report import (
    changes,
    console,
    cpu_tables,
    plots,
    profiles,
    roofline,
    tables,
    text,
    trends,
)
from tilebench.report.figures import headline_table
from tilebench.report.tables import Table
from tilebench.rows import COMPARISON, OURS, PROFILE, is_on_cpu, subject_of, under_test

DIFF_LINES, DIFF_LINES_IN_MARKDOWN, DIFFS_IN_MARKDOWN = 400, 40, 5
LONGEST_ALIGNED = 4000  # lines; aligning more than this takes difflib minutes
_REGISTER = re.compile(r"(%[a-z]+|\$L__BB|\.LBB)[\d_]+")  # one more instruction renumbers the rest


@dataclass(frozen=True)
class Plot:
    title: str
    svg: str | None
    caption: str = ""

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode((self.svg or "").encode()).decode()


@dataclass(frozen=True)
class Diff:
    title: str
    caption: str
    lines: Sequence[str]


Block = Table | Plot | Diff


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    folded: Sequence[Block] = ()  # closed until the reader asks


def write_report(
    history: History,
    rows: pd.DataFrame,
    verdicts: Sequence[Verdict],
    out: Path,
    conformance: str | None = None,
) -> None:
    speed = plots.speed(rows)
    on_page, in_markdown = (
        _conformance_link(conformance, out, history.store.folder, suffixes)
        for suffixes in ((".html",), (".md", ".html"))
    )
    sections = [
        s
        for s in map(_without_blanks, _sections(history, rows, verdicts, speed))
        if s.blocks or s.folded
    ]
    headline, facts = console.summary(rows, verdicts), _facts(history, rows)
    tone = REGRESSED if console.exit_status(rows, verdicts) else UNCHANGED
    if tone == UNCHANGED and any(verdict.verdict == UNCLEAR for verdict in verdicts):
        tone = UNCLEAR
    page = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html.j2")
    files = {
        "report.md": _markdown(headline, facts, in_markdown, sections),
        "index.html": page.render(
            headline=headline, tone=tone, facts=facts, sections=sections, conformance=on_page
        ),
        "verdicts.csv": text.as_csv(changes.verdict_records(verdicts)),
        **({"speed.svg": speed} if speed else {}),
    }
    write_together(out, {name: content.encode(errors="replace") for name, content in files.items()})


def _conformance_link(given: str | None, out: Path, store: Path, suffixes: Sequence[str]) -> str:
    """The address of the result that was named, or of one in either folder; "" if there is none."""
    if given and urlsplit(given).scheme in ("http", "https"):
        return quote(given, safe=":/?#&=%+@")
    if given and not Path(given).is_file():
        raise BenchError(f"the conformance result {given} does not exist")
    beside = (folder / f"conformance{suffix}" for folder in (out, store) for suffix in suffixes)
    found = Path(given) if given else next(filter(Path.is_file, beside), None)
    return quote(os.fsencode(Path(os.path.relpath(found, out)).as_posix())) if found else ""


def _sections(
    history: History, rows: pd.DataFrame, verdicts: Sequence[Verdict], speed: str | None
) -> list[Section]:
    if rows["scope"].iloc[0] == PROFILE:
        return [_profile_section(rows)]
    alone = rows["scope"].iloc[0] == COMPARISON
    scripts = [] if alone else profiles.latest_runs(history, rows["machine"].iloc[0])
    series = [] if alone else trends.histories(history, rows)
    ablations = trends.ablation_history(history, rows)[: 0 if alone else None]
    accepted = [v for v in verdicts if v.acceptance is not None]
    rest = [v for v in verdicts if v.acceptance is None]
    loud = [v for v in rest if v.verdict != UNCHANGED and v.baseline]
    quiet = [v for v in rest if v.verdict == UNCHANGED]
    open_ = [v for v in rest if v.verdict != UNCHANGED and not v.baseline]
    listing = "assembly" if is_on_cpu(rows) else "PTX"
    diffs = [_diff(history, v, listing) for v in verdicts if v.verdict == REGRESSED and v.counts]
    references = ", ".join(dict.fromkeys(one.reference for one in series if one.reference))
    plotted = f"Time over that of {references}, unless it is in µs" if references else "Time"
    rivals = "Triton and PyTorch" if subject_of(rows) == OURS and not is_on_cpu(rows) else "PyTorch"
    return [
        Section(
            "Verdicts",
            [
                changes.verdict_table(loud, "Changes"),
                changes.loss_table(verdicts),
                tables.failure_table(rows),
                *diffs,
                changes.accepted_table(accepted),
            ],
            [
                changes.verdict_table(open_, f"Not judged ({len(open_)})"),
                changes.verdict_table(quiet, f"Unchanged ({len(quiet)})"),
                tables.unchecked_table(rows),
                *([] if alone else [changes.earlier_acceptances(history, rows)]),
            ],
        ),
        Section(
            "Against the base" if alone else f"Against {rivals}",
            [headline_table(rows), Plot("", speed), tables.speed_table(rows)],
        ),
        *map(_profile_section, scripts),
        Section(
            "Optimisations",
            [
                _latest(history, rows, "ablation", tables.ablation_table),
                trends.fading_table(ablations),
            ],
            [
                Plot(
                    "Worth over time",
                    plots.optimisation_history(ablations),
                    "The geometric mean of each column of the table.",
                )
            ],
        ),
        Section(
            "History",
            [
                Plot(
                    "",
                    plots.history(series),
                    f"{plotted}; lower is better. Dashes mark steps.",
                ),
                trends.step_table(series),
            ],
        ),
        Section(
            "Sweeps",
            [
                _latest(
                    history,
                    rows,
                    "sweep",
                    lambda found: Plot(
                        "Sizes", plots.size_sweeps(found), "Each size is tuned afresh."
                    ),
                )
            ],
            [
                Plot(
                    "Block sizes",
                    plots.block_sweeps(rows),
                    "Tile sizes, then warps (w) and stages (s).",
                )
            ],
        ),
        Section(
            "Roofline",
            [Plot("", plots.roofline(rows)), replace(roofline.roofline_table(rows), title="")],
        ),
        Section(
            "Code and host costs",
            [
                tables.count_table(rows),
                _latest(history, rows, "launch", tables.launch_table),
                _latest(history, rows, "threads", cpu_tables.scaling_table),
                _latest(history, rows, "memory", cpu_tables.memory_table),
                _latest(history, rows, "interpret", tables.interpreter_table, any_machine=True),
            ],
            [_latest(history, rows, "compile", tables.compile_table)],
        ),
    ]


def _profile_section(rows: pd.DataFrame) -> Section:
    run, each = rows.iloc[0], profiles.kernel_table(rows)
    origin = f"Commit {run['commit']}, {run['time']:%Y-%m-%d}."
    totals, worth = profiles.workload_table(rows), profiles.worth_table(rows)
    main, folded = (totals, [each, worth]) if totals.rows else (each, [worth])
    main = replace(main, caption=f"{main.caption} {origin}")
    shown = [profiles.figure_table(rows), main, tables.failure_table(rows)]
    return Section(f"Script: {run['size']}", shown, folded)


def _latest(
    history: History,
    rows: pd.DataFrame,
    kind: str,
    make: Callable[[pd.DataFrame], Block],
    any_machine: bool = False,
) -> Block:
    """A part that this run lacks is taken from the last run that has it, and says so."""
    run, past = rows.iloc[0], history.summary
    if (rows["kind"] == kind).any() or run["scope"] == COMPARISON:
        return make(rows)
    usable = (past["kind"] == kind) & (past["scope"] != COMPARISON)
    if not any_machine:
        usable &= (past["machine"] == run["machine"]) & (past["time"] < run["time"])
    if not usable.any():
        return make(rows)
    other = past.iloc[int(usable.to_numpy().nonzero()[0][-1])]
    block = make(history.details(str(other["run"])))
    source = (
        f"From another run: commit {other['commit']}, {other['time']:%Y-%m-%d}, {other['machine']}."
    )
    return replace(block, caption=f"{block.caption} {source}")


def _without_blanks(section: Section) -> Section:
    def filled(blocks: Sequence[Block]) -> list[Block]:
        return [
            b for b in blocks if isinstance(b, Diff) or (b.rows if isinstance(b, Table) else b.svg)
        ]

    return Section(section.title, filled(section.blocks), filled(section.folded))


def _diff(history: History, verdict: Verdict, listing: str) -> Diff:
    changed = [
        f"{name.replace('_', ' ')} {tables.whole(before)} → {tables.whole(after)}"
        for name, (before, after) in verdict.counts.items()
        if before != after
    ]
    caption = f"Counts: {', '.join(changed) or 'none changed'}."
    before, after = (history.ptx(code_hash) for code_hash in verdict.hashes)
    if not (before and after):
        return Diff(verdict.workload, f"{caption} The store lacks the {listing} of one side.", [])
    old, new = (
        _REGISTER.sub(r"\1", ptx).expandtabs(2).splitlines()[:LONGEST_ALIGNED]
        for ptx in (before, after)
    )
    lines = list(difflib.unified_diff(old, new, verdict.baseline, "this run", lineterm="", n=2))
    caption += f" The {listing}" + (
        ", without register and label numbers:" if lines else " is alike."
    )
    return Diff(verdict.workload, caption, lines[:DIFF_LINES] + ["…"] * (len(lines) > DIFF_LINES))


def _facts(history: History, rows: pd.DataFrame) -> list[str]:
    run = rows.iloc[0]
    about = json.loads(run["about"])
    commit = f"{run['commit']} against {about['base']}" if "base" in about else run["commit"]
    versions = about["versions"] | {"driver": about.get("driver")}
    versions = [f"{name} {version}" for name, version in versions.items() if version]
    clocks = tables.of_kind(under_test(rows), "kernel")["clock_mhz"].dropna()
    facts = [
        f"Commit {commit} on {run['machine']}, {run['time']:%Y-%m-%d %H:%M} UTC ({run['run']}).",
        ", ".join(versions) + ".",
    ]
    if clocks.any():
        span = f"{clocks.min():,.0f} to {clocks.max():,.0f} MHz"
        facts.append(f"The clock was {span}, of at most {about['max_clock_mhz']:,}.")
    if about.get("other_processes"):
        facts.append(f"Warning: {about['other_processes']} other process(es) had the GPU open.")
    facts += cpu_tables.warnings(rows)
    if history.store.is_partial(run["run"]):
        facts.append("Warning: this run was cut short.")
    return facts + [
        f"Warning: skipped {file.name}: {why}" for file, why in history.store.damaged.items()
    ]


def _markdown(
    headline: str, facts: Sequence[str], conformance: str, sections: Sequence[Section]
) -> str:
    escape = text.escape_markdown
    parts = [
        "# Benchmarks",
        f"**{escape(headline)}**",
        "\n".join(f"- {escape(fact)}" for fact in facts),
        *([f"[Conformance result]({conformance})"] if conformance else []),
    ]
    diffs = 0
    for section in sections:
        body = []
        for block in (*section.blocks, *section.folded):
            diffs += isinstance(block, Diff)
            if isinstance(block, Plot) or (isinstance(block, Diff) and diffs > DIFFS_IN_MARKDOWN):
                continue  # a pull request's text has a limit, and no pictures
            if isinstance(block, Table):
                content = text.as_markdown(block)
            else:
                content = (
                    text.fenced("\n".join(block.lines[:DIFF_LINES_IN_MARKDOWN]), "diff")
                    if block.lines
                    else ""
                )
            content = "\n\n".join(filter(None, [escape(block.caption), content]))
            if any(block is other for other in section.folded):
                body.append(
                    f"<details><summary>{escape(block.title)}</summary>\n\n{content}\n\n</details>"
                )
            else:
                body.append(f"### {escape(block.title)}\n\n{content}" if block.title else content)
        parts += [f"## {escape(section.title)}", *body] if body else []
    return "\n\n".join(parts) + "\n"
