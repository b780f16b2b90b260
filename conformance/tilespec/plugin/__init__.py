"""The pytest plugin. It loads in every pytest run, so it imports little until it meets a case.

Options carry a prefix here so as not to clash with a project's own; `tilespec run` drops it.
"""

from __future__ import annotations

from pathlib import Path

import pytest

from tilespec.discovery import SUFFIXES, is_case_file, shipped_spec
from tilespec.errors import SetupError
from tilespec.plugin.reporting import Reporter


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup(
        "tilespec", "Triton conformance cases (see `tilespec run --help`)"
    ).addoption
    add("--tilespec-backend", action="append", default=[], metavar="NAME")
    add("--tilespec-full", action="store_true")
    add("--tilespec-variant", action="append", default=[], metavar="NAME")
    add("--tilespec-blame", action="store_true")
    add("--tilespec-shard", metavar="I/N")
    add("--tilespec-per-case", type=int, metavar="N")
    add("--tilespec-timeout", type=float, default=120.0, metavar="SECONDS")
    add("--tilespec-time-limit", type=float, metavar="SECONDS")
    add("--tilespec-in-process", action="store_true")
    add("--tilespec-expected-failures", action="append", default=[], metavar="BACKEND=FILE")
    add("--tilespec-output", action="append", default=[], metavar="FILE")
    add("--tilespec-commit", metavar="NAME")
    add("--tilespec-command", action="store_true", help="set by `tilespec run`")
    add("--tilespec-path", action="append", default=[], help="set by `tilespec run`")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Reporter(config), "tilespec-reporter")
    if config.option.tilespec_command and not config.option.file_or_dir:
        config.args = config.option.tilespec_path or [str(shipped_spec())]
    has_options = config.option.tilespec_backend or config.option.tilespec_output
    if has_options and not hasattr(config, "workerinput"):
        from tilespec.plugin.plan import plan_of

        try:
            plan_of(config).check()
        except SetupError as error:
            raise pytest.UsageError(str(error)) from None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    named = file_path.suffix.lower() in SUFFIXES and parent.session.isinitpath(file_path)
    if not ((named and parent.config.option.tilespec_command) or is_case_file(file_path)):
        return None
    from tilespec.plugin.items import CaseFile

    return CaseFile.from_parent(parent, path=file_path)
