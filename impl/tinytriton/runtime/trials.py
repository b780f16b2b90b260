"""Times an autotuner's candidates on the real arguments, and undoes what they write."""

from __future__ import annotations

import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from tinytriton.runtime.arrays import Array, merge

if TYPE_CHECKING:
    from tinytriton.runtime.launch import Call

# Every candidate runs in the heats, and the best few again in the final.
_HEAT_ROUNDS, _FINAL_ROUNDS, _FINALISTS = 5, 25, 4
_SECONDS_PER_CANDIDATE = 0.05


class _Trial(NamedTuple):
    before: Callable[[], None]
    launch: Callable[[], Any]
    after: Callable[[], None]


class Trials(ABC):
    """Every trial starts from the saved arrays, and the `with` block ends with them."""

    def __init__(self, do_bench: Callable[..., Any] | None, bare_launch: Callable[..., Any]):
        self._do_bench, self._bare_launch = do_bench, bare_launch
        self._saved: dict[tuple[int, int], Any] = {}  # a copy of each span of bytes
        self._trials: dict[Any, _Trial] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._trials.clear()  # they hold the arguments, in a cycle
        self._restore()

    def save(self, arrays: Sequence[Array]) -> None:
        self._restore()  # a new span may overlap an old one that a hook has written
        for low, high in merge([(array.low, array.high) for array in arrays]):
            if not any(start <= low and high <= end for start, end in self._saved):
                self._saved[low, high] = self._copy(low, high - low)

    def add(
        self,
        candidate: Hashable,
        call: Call,
        grid: Any,
        zeroed: Sequence[str],
        pre_hooks: Sequence[Callable[..., Any]],
        post_hook: Callable[..., Any] | None,
        named: dict[str, Any],
    ) -> None:
        """Enter a candidate, unless its grid is empty, and run it once untimed."""

        def before() -> None:
            self._restore()
            for array in call.binding.arrays:
                if array.name in zeroed and not array.is_empty:
                    self._zero(array.low, array.high - array.low)
            for hook in pre_hooks:
                self._run_hook(hook, named)

        def after() -> None:
            if post_hook:
                self._run_hook(post_hook, named, exception=None)

        before()  # the grid may read what a hook sets
        sizes = call.resolve_grid(grid)
        if 0 not in sizes:
            launch = self._bare_launch(call, sizes)
            launch()
            self._trials[candidate] = _Trial(before, launch, after)
        after()

    def measure(self) -> dict[Any, float]:
        """Median milliseconds. Candidates take turns, so that a drifting clock favours none."""
        if self._do_bench:
            return {candidate: self._by_user(trial) for candidate, trial in self._trials.items()}
        heats = self._race(list(self._trials), _HEAT_ROUNDS)
        ranked = sorted(heats, key=heats.__getitem__)
        final = self._race(ranked[:_FINALISTS], _FINAL_ROUNDS)
        slowest = max(final.values(), default=0.0)
        return {each: final.get(each, max(heats[each], slowest)) for each in ranked}

    def _race(self, candidates: list[Any], rounds: int) -> dict[Any, float]:
        deadline = time.perf_counter() + _SECONDS_PER_CANDIDATE * len(candidates)
        times: list[float] = []
        for _ in range(rounds):
            for before, launch, after in map(self._trials.__getitem__, candidates):
                before()
                self.lap(launch)
                after()
            times += self.read()
            if time.perf_counter() > deadline:
                break
        step = len(candidates)
        return {each: statistics.median(times[at::step]) for at, each in enumerate(candidates)}

    def _by_user(self, trial: _Trial) -> float:
        assert self._do_bench
        result = self._do_bench(lambda: _run(trial), quantiles=(0.5, 0.2, 0.8))
        return float(result[0] if isinstance(result, Sequence) else result)

    def _run_hook(self, hook: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        hook(*args, **kwargs)

    @abstractmethod
    def lap(self, work: Callable[[], Any]) -> None:
        """Times one run."""

    @abstractmethod
    def read(self) -> list[float]:
        """Milliseconds for each lap since the last reading."""

    @abstractmethod
    def _copy(self, low: int, size: int) -> Any: ...

    @abstractmethod
    def _restore(self) -> None: ...

    @abstractmethod
    def _zero(self, low: int, size: int) -> None: ...


def _run(trial: _Trial) -> None:
    for step in trial:
        step()
