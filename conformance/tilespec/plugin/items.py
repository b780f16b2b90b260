"""Case files as pytest collectors, and each combination on each backend as an item."""

from __future__ import annotations

import os
import re
import shlex
import sys
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from tilespec.backends import load_backend
from tilespec.blame import blame
from tilespec.cases import Case, load_cases, tidy_title
from tilespec.discovery import stable_name
from tilespec.errors import CaseError, SetupError, suggest
from tilespec.expected_failures import ExpectedFailure
from tilespec.isolation import Job
from tilespec.judging import Verdict
from tilespec.plugin.plan import plan_of
from tilespec.plugin.reporting import RESULT
from tilespec.results.records import BAD, Result


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        self.stable_name = stable_name(self.path, self.config.rootpath)
        try:
            cases = load_cases(self.path)
            known = self._expected_failures(cases)
            for case, slug in zip(cases, _slugs([case.title for case in cases]), strict=True):
                yield from self._items(case, slug, known)
        except (CaseError, SetupError) as error:
            raise self.CollectError(str(error)) from None

    def _expected_failures(self, cases: list[Case]) -> dict[tuple[str, str], list[ExpectedFailure]]:
        by_title = {case.title: case for case in cases}
        found: dict[tuple[str, str], list[ExpectedFailure]] = {}
        for backend, by_file in plan_of(self.config).expected_failures.items():
            for failure in by_file.get(self.stable_name, []):
                title = tidy_title(failure.entry.title)
                if title not in by_title:
                    raise failure.stale(f"no case has this title{suggest(title, by_title)}")
                if not any(map(failure.covers, by_title[title].combinations())):
                    raise failure.stale("`where` matches no combination")
                found.setdefault((backend, title), []).append(failure)
        return found

    def _items(
        self, case: Case, slug: str, known: dict[tuple[str, str], list[ExpectedFailure]]
    ) -> Iterator[pytest.Item]:
        plan, ordinary = plan_of(self.config), len(case.combinations())
        combinations = case.combinations(wide=bool(plan.wide_variants))
        variants = [(backend, variant) for backend, variant in plan.variants if variant.suits(case)]
        for index in plan.select(f"{self.stable_name}::{case.title}", len(combinations)):
            combination = combinations[index]
            for backend, variant in variants if index < ordinary else plan.wide_variants:
                details = ",".join(filter(None, [backend, variant.name, combination.label]))
                entries = known.get((backend, case.title), [])
                yield CaseItem.from_parent(
                    self,
                    name=_in_this_locale(f"{slug}[{details}]"),
                    job=Job(case, index, backend, variant),
                    values=combination.label,
                    known=next((entry for entry in entries if entry.covers(combination)), None),
                )


def _in_this_locale(name: str) -> str:
    """pytest puts an item's id in an environment variable."""
    encoding = sys.getfilesystemencoding()
    return name.encode(encoding, "backslashreplace").decode(encoding)


def _slugs(titles: list[str]) -> list[str]:
    """Titles as they stand in item ids, where pytest gives `::` and `[` a meaning."""
    slugs = [re.sub(r"\W+", "-", title.lower()).strip("-") for title in titles]
    counts = Counter(slugs)
    return [
        slug if slug and counts[slug] == 1 else f"{slug}-{zlib.crc32(title.encode()):08x}"
        for slug, title in zip(slugs, titles, strict=True)
    ]


class CaseItem(pytest.Item):
    parent: CaseFile

    def __init__(
        self, *, job: Job, values: str, known: ExpectedFailure | None, **node: Any
    ) -> None:
        super().__init__(**node)
        self.job, self.values, self.known = job, values, known

    def runtest(self) -> None:
        job, started = self.job, time.perf_counter()
        verdict = self._verdict()
        result = self.stash[RESULT] = Result(
            file=self.parent.stable_name,
            title=job.case.title,
            values=self.values,
            backend=job.backend,
            status=verdict.status,
            variant=job.variant.name,
            covers=job.case.spec.covers,
            seconds=round(time.perf_counter() - started, 3),
            message=verdict.message,
            cause=verdict.cause,
            rerun=self._rerun_command() if verdict.status in BAD else "",
        )
        if result.status in BAD:
            pytest.fail(f"{result.message}\nrerun: {result.rerun}", pytrace=False)
        if result.status == "expected-failure":
            pytest.xfail(result.message)
        if result.status in ("not-applicable", "not-run"):
            pytest.skip(f"{result.status}: {result.message}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.job.case.document.line("title") - 1, self.name

    def _verdict(self) -> Verdict:
        plan, job, known = plan_of(self.config), self.job, self.known
        if lacking := job.case.requires - plan.capabilities[job.backend]:
            return Verdict("not-applicable", f"needs {', '.join(sorted(lacking))}")
        if plan.out_of_time:
            return Verdict("not-run", "the time limit was reached")
        try:
            verdict = plan.runner.run(job)
        except SetupError as error:
            return Verdict("invalid", str(error), str(error))
        if known and verdict.status == "failed":
            return Verdict("expected-failure", known.entry.reason)
        if known and verdict.status in ("passed", "compiled") and not known.entry.sometimes:
            return Verdict("failed", f"unexpected pass: update {known.path}:{known.line}")
        if verdict.status == "failed" and self._should_blame(verdict):
            culprit = blame(job, plan.runner.run)
            return replace(verdict, message=f"{verdict.message}\nblame: {culprit}")
        return verdict

    def _should_blame(self, verdict: Verdict) -> bool:
        """Blame takes some twenty runs, so each case, or each cause, gets it once."""
        plan, job = plan_of(self.config), self.job
        key = (verdict.cause,) if verdict.cause else (str(self.path), job.case.title, job.backend)
        asked = plan.options.tilespec_blame or plan.options.tilespec_full
        is_ours = not load_backend(job.backend).judged_on_phase_alone
        if not (asked and is_ours) or key in plan.blamed or verdict.cause == "hung":
            return False
        plan.blamed.add(key)
        return not job.case.spec.error

    def _rerun_command(self) -> str:
        here, job = self.config.invocation_params.dir, self.job
        path = self.path.relative_to(here) if self.path.is_relative_to(here) else self.path
        words = ["tilespec", "run", f"{os.fspath(path)}::{self.name}", "--backend", job.backend]
        return shlex.join(words + (["--variant", job.variant.name] if job.variant.name else []))
