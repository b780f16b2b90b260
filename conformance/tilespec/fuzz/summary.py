"""What a campaign has done, as a small JSON file."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tilespec.backends import load_backend
from tilespec.fuzz.program import Program
from tilespec.fuzz.trial import Outcome

FORMAT = "tilespec-fuzz-1"


class Summary:
    def __init__(
        self, families: Sequence[str], backends: Sequence[str], first_seed: int, jobs: int
    ) -> None:
        self._settings = {"families": list(families), "backends": list(backends), "jobs": jobs}
        self._seeds = [first_seed, first_seed]
        self._started = time.monotonic()
        self._statuses = Counter(dict.fromkeys(["agreed", "too large", "failed"], 0))
        names = (name for backend in backends for name in load_backend(backend).optimisations())
        self._applied = Counter(dict.fromkeys(names, 0))
        self._compile_seconds: list[float] = []
        self._assemblers: Counter[str] = Counter()
        self._failures: dict[tuple[str, str, str], list[int]] = {}

    def add(self, program: Program, outcome: Outcome) -> None:
        self._seeds[1] = max(self._seeds[1], program.seed)
        self._statuses[outcome.status] += 1
        self._compile_seconds += outcome.compile_seconds
        self._applied.update(outcome.applied)
        self._assemblers.update(filter(None, [outcome.ptxas]))
        if outcome.status == "failed":
            kind = program.family, outcome.backend, outcome.cause
            self._failures.setdefault(kind, []).append(program.seed)

    def write(self, path: Path) -> None:
        record = {
            "format": FORMAT,
            **self._settings,
            "seeds": self._seeds,
            "seconds": round(time.monotonic() - self._started, 1),
            "kernels": self._statuses.total(),
            "statuses": self._statuses,
            "compilations": len(self._compile_seconds),
            "compile_seconds": round(sum(self._compile_seconds), 1),
            "ptxas": self._assemblers,
            "applied": self._applied,
            "failures": [
                {"family": family, "backend": backend, "cause": cause, "seeds": sorted(seeds)}
                for (family, backend, cause), seeds in sorted(self._failures.items())
            ],
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
