"""Gathering results, from xdist workers too: progress, the closing table and the output files."""

from __future__ import annotations

import shlex
import sys
import time
from collections.abc import Generator
from dataclasses import asdict, replace
from typing import Any

import pytest

from tilespec.errors import SetupError
from tilespec.results.records import BAD, Result, exit_status, merge

RESULT = pytest.StashKey[Result]()
_GROUPS_SHOWN = 12
_PRINTED_CHARACTERS = 600


class Reporter:
    """Under `tilespec run` it is brief: it replaces pytest's dots and list of failures."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._brief: bool = config.option.tilespec_command
        self._is_worker = hasattr(config, "workerinput")
        self._results: list[Result] = []
        self._mistakes: dict[str, Result] = {}
        self._total, self._bad, self._shown_at = 0, 0, time.monotonic()
        self._started = time.time()
        self._unwritten: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if report.when == "call" and RESULT in item.stash:
            result = item.stash[RESULT]
            if result.status in BAD and (printed := (report.capstdout + report.capstderr).strip()):
                text = f"{result.message}\nprinted: {printed[:_PRINTED_CHARACTERS]}"
                result = replace(result, message=text)
            report.tilespec = asdict(result)  # plain data travels from a worker
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        if not hasattr(report, "tilespec"):
            return None
        status = report.tilespec["status"]
        category = "xfailed" if status == "expected-failure" else report.outcome
        category = "compiled" if status == "compiled" else category
        if self._brief and self._config.option.verbose < 0:
            return category, "", ""
        return ("compiled", "c", "COMPILED") if status == "compiled" else None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._total = len(session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._total = len(ids)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and self._brief:
            self._note_mistake(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._is_worker:
            return
        if hasattr(report, "tilespec"):
            self._results.append(Result(**report.tilespec))
            self._bad += self._results[-1].status in BAD
            self._show_progress()
        elif report.failed and self._brief:
            self._note_mistake(report)

    def _note_mistake(self, report: Any) -> None:
        text = report.longreprtext
        self._mistakes[text] = Result(
            report.nodeid, "cannot be run", "", "any", "invalid", message=text
        )

    def _show_progress(self) -> None:
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if not (self._brief and terminal and self._config.option.verbose < 0):
            return
        if time.monotonic() - self._shown_at > (0.2 if terminal.isatty else 20):
            self._shown_at, done = time.monotonic(), len(self._results)
            text = f"{done} of {self._total} items ({done / self._total:.0%}), {self._bad} failed"
            terminal.write(f"\r{text}" if terminal.isatty else f"{text}\n", flush=True)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_worker:
            return
        results = [*self._mistakes.values(), *self._results]
        if self._brief and results and session.exitstatus in (0, 1):
            session.exitstatus = exit_status(results)
        elif session.exitstatus == 0 and any(r.status == "not-run" for r in results):
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        if self._config.option.tilespec_output:
            self._write_outputs(session, merge(results))

    def _write_outputs(self, session: pytest.Session, results: list[Result]) -> None:
        from tilespec.results.files import write_results
        from tilespec.results.provenance import commit_of, describe_run
        from tilespec.results.summary import backends_of

        config, folder = self._config, self._config.invocation_params.dir
        words = (
            ["tilespec", *sys.argv[1:]]
            if self._brief
            else ["pytest", *config.invocation_params.args]
        )
        cases = session.items[0].path.parent if session.items else config.rootpath
        commit = config.option.tilespec_commit or commit_of(cases)
        run = describe_run(self._started, backends_of(self._results), shlex.join(words), commit)
        for file in config.option.tilespec_output:
            try:
                write_results(folder / file, results, [run])
            except SetupError as error:
                self._unwritten.append(str(error))
                session.exitstatus = pytest.ExitCode.INTERRUPTED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not (self._results or self._mistakes):
            return
        from tilespec.results.summary import failure_groups, topic_table

        write = terminalreporter.write_line
        if self._brief:
            for text in self._mistakes:
                write(f"{text}\n")
            groups = failure_groups(self._results)
            for text in groups[:_GROUPS_SHOWN]:
                write(f"{text}\n")
            if hidden := groups[_GROUPS_SHOWN:]:
                write(f"{len(hidden)} more kinds of failure: `--output failures.txt` lists all\n")
        if self._results:
            write(topic_table(self._results))
        for text in self._unwritten:
            write(f"tilespec: {text}")
