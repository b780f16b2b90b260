"""A campaign: find the items that reach each mutant, then run them until one fails."""

from __future__ import annotations

import queue
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, TypeVar

from rich.console import Console
from rich.progress import track

from tilespec.backends import load_backend
from tilespec.cases import Case
from tilespec.errors import SetupError
from tilespec.isolation import Job
from tilespec.mutation.copies import CompilerCopy
from tilespec.mutation.mutants import Mutant, with_probes
from tilespec.variants import PLAIN

_T = TypeVar("_T")
_R = TypeVar("_R")
_VARIANTS = {"simulator": ("sm_80", "no-optimisations", "warps-1"), "interpreter": ("claims",)}
_TIMEOUT = 120  # long, so that a busy machine does not pass for a mutant that hangs


@dataclass(frozen=True, eq=False)
class Item:
    """A job that passes with the compiler as it is."""

    job: Job
    seconds: float  # of CPU time
    reaches: frozenset[int]

    @property
    def name(self) -> str:
        case, job = self.job.case, self.job
        details = [job.backend, job.variant.name, case.combinations()[job.combination].label]
        file = "/".join(case.path.parts[-2:])
        return f"{file}: {case.title} [{','.join(filter(None, details))}]"


@dataclass(frozen=True)
class Outcome:
    id: str
    status: Literal["caught", "survived", "unreached"]
    diff: str
    reaching: int  # items
    tried: int
    caught_by: str = ""
    failure: str = ""


class Campaign:
    def __init__(self, package: Path, mutants: Sequence[Mutant], jobs: int, seconds: float) -> None:
        self._mutants, self._jobs, self._seconds = mutants, jobs, seconds
        self._sources = {mutant.file: (package / mutant.file).read_bytes() for mutant in mutants}
        self._folder = tempfile.TemporaryDirectory(prefix="tilespec-", ignore_cleanup_errors=True)
        self._idle: queue.SimpleQueue[CompilerCopy] = queue.SimpleQueue()
        for index in range(jobs):
            self._idle.put(CompilerCopy(package, Path(self._folder.name, str(index)), len(mutants)))
        self._catchers: dict[str, list[Item]] = defaultdict(list)
        self.items: list[Item] = []

    def close(self) -> None:
        self._folder.cleanup()

    def survey(self, cases: Sequence[Case], per_case: int) -> None:
        """Run the suite once, with a probe at each mutant's expression."""
        probed = {
            file: with_probes(source, {n: m for n, m in enumerate(self._mutants) if m.file == file})
            for file, source in self._sources.items()
        }

        def survey_batch(copy: CompilerCopy, batch: list[Job]) -> list[Item]:
            found = []
            with copy.running(probed, _TIMEOUT) as runner:
                for job in batch:
                    verdict = runner.run(job)
                    item = Item(job, verdict.cpu_seconds, frozenset(copy.take_reached()))
                    found += [item] if verdict.status == "passed" else []
            return found

        count = min(len(cases), 8 * self._jobs)
        batches = [
            [job for case in cases[first::count] for job in _jobs_of(case, per_case)]
            for first in range(count)
        ]
        self.items = [*chain(*self._map("Surveying", survey_batch, batches))]
        if not self.items:
            raise SetupError("no item passes with the compiler as it is")

    def outcomes(self) -> Iterator[Outcome]:
        return self._map("Mutating", self._try, range(len(self._mutants)))

    def _try(self, copy: CompilerCopy, number: int) -> Outcome:
        mutant = self._mutants[number]
        source, items = self._sources[mutant.file], self._in_order(number)
        diff, tried, spent = mutant.diff(source), 0, 0.0
        with copy.running({mutant.file: mutant.applied_to(source)}, _TIMEOUT) as runner:
            for item in items:
                if spent > self._seconds:
                    break
                tried, spent = tried + 1, spent + item.seconds
                verdict = runner.run(item.job)
                if verdict.status == "failed":
                    self._catchers[mutant.file].append(item)
                    failure = verdict.message[:300]
                    return Outcome(mutant.id, "caught", diff, len(items), tried, item.name, failure)
        return Outcome(mutant.id, "survived" if items else "unreached", diff, len(items), tried)

    def _in_order(self, number: int) -> list[Item]:
        """Those that caught a mutant of this file, then by turns the cheapest and a random one."""
        mutant = self._mutants[number]
        reaching = [item for item in self.items if mutant.at_import or number in item.reaches]
        cheapest = sorted(reaching, key=lambda item: item.seconds)
        shuffled = random.Random(number).sample(reaching, len(reaching))
        # These reuse a kernel that an item above compiled, and run it on other data.
        cases = {id(item.job.case) for item in reaching}
        related = [item for item in self.items if id(item.job.case) in cases]
        catchers = [item for item in self._catchers[mutant.file] if item in reaching]
        turns = chain(*zip(cheapest, shuffled, strict=True))
        return list(dict.fromkeys([*catchers, *turns, *related]))

    def _map(
        self, label: str, function: Callable[[CompilerCopy, _T], _R], tasks: Sequence[_T]
    ) -> Iterator[_R]:
        def with_a_copy(task: _T) -> _R:
            copy = self._idle.get()
            try:
                return function(copy, task)
            finally:
                self._idle.put(copy)

        with ThreadPoolExecutor(self._jobs) as threads:  # each only waits for a process
            results = threads.map(with_a_copy, tasks)
            yield from track(results, label, len(tasks), console=Console(stderr=True))


def _jobs_of(case: Case, per_case: int) -> Iterator[Job]:
    """Some combinations on the simulator, and one in each variant that takes other paths."""
    count, rng = len(case.combinations()), random.Random(case.title)
    for name, wanted in _VARIANTS.items():
        backend = load_backend(name)
        if case.requires <= backend.capabilities():
            if name == "simulator":
                for index in rng.sample(range(count), min(count, per_case)):
                    yield Job(case, index, name, PLAIN)
            for variant in backend.variants():
                if variant.name in wanted and variant.suits(case):
                    yield Job(case, rng.randrange(count), name, variant)
