"""One item's result, and the JSON file that holds a run's. Files from several runs merge."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from tilespec.errors import SetupError

FORMAT = "tilespec-results-1"

Status = Literal[
    "passed",
    "compiled",  # by a backend that computes nothing
    "failed",
    "invalid",  # the case is mistaken, or the backend did not start
    "expected-failure",
    "not-applicable",
    "not-run",  # the run's time was up
]
BAD: tuple[Status, ...] = ("failed", "invalid")


@dataclass(frozen=True)
class Result:
    file: str
    title: str
    values: str  # the swept ones, as in "n=127,dtype=float32"
    backend: str
    status: Status
    variant: str = ""
    covers: list[str] = field(default_factory=list)
    seconds: float = 0.0
    message: str = ""
    cause: str = ""  # equal for failures that have one reason
    rerun: str = ""

    @property
    def topic(self) -> str:
        return self.file.rpartition("/")[0] or self.file

    @property
    def name(self) -> str:
        details = ",".join(filter(None, [self.backend, self.variant, self.values]))
        return f"{self.title} [{details}]"


@dataclass(frozen=True)
class Run:
    """What was tested, and when. Files from before this was stored have none."""

    started: str  # as in "2026-01-31 17:05 UTC"
    backends: dict[str, str]  # what each stood for: a compiler's version, and a GPU
    command: str = ""
    commit: str = ""  # of the repository that holds the cases


def exit_status(results: Iterable[Result]) -> int:
    statuses = {result.status for result in results}
    if "failed" in statuses:
        return 1
    return 2 if statuses & {"invalid", "not-run"} or statuses <= {"not-applicable"} else 0


def to_json(results: Iterable[Result], runs: Iterable[Run] = ()) -> str:
    """One result a line, without the fields that are empty."""
    required = ("file", "title", "values")
    rows = (
        json.dumps({key: v for key, v in asdict(result).items() if v or key in required})
        for result in results
    )
    head = f'"format": "{FORMAT}", "runs": {json.dumps([asdict(run) for run in runs])}'
    return f'{{{head}, "results": [\n' + ",\n".join(rows) + "\n]}\n"


def read_results(path: Path) -> list[Result]:
    return read_stored(path)[0]


def read_stored(path: Path) -> tuple[list[Result], list[Run]]:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is {stored['format']}")
        runs = [Run(**row) for row in stored.get("runs", ())]
        return [Result(**row) for row in stored["results"]], runs
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise SetupError(f"{path} is not a file written by `--output NAME.json`: {error}") from None


def merge(results: Iterable[Result]) -> list[Result]:
    """In a stable order. Of two results for one item the later wins, unless it did not run."""
    merged: dict[tuple[str, ...], Result] = {}
    for result in results:
        key = (result.file, result.title, result.values, result.backend, result.variant)
        if key not in merged or result.status != "not-run":
            merged[key] = result
    return [merged[key] for key in sorted(merged)]
