"""Times an autotuner's candidates on the real arguments, and undoes what they write."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tinytriton.runtime.arrays import Array
from tinytriton.runtime.cuda import device as cuda
from tinytriton.runtime.cuda.streams import streams_of
from tinytriton.runtime.cuda.timing import Stopwatch
from tinytriton.runtime.cuda.transfer import merge

if TYPE_CHECKING:
    from tinytriton.runtime.launch import Call

# Every candidate runs in the heats, and the best few again in the final.
_HEAT_ROUNDS, _FINAL_ROUNDS, _FINALISTS = 5, 25, 4
_SECONDS_PER_CANDIDATE = 0.05


class _Trial(NamedTuple):
    before: Callable[[], None]
    launch: Callable[[], Any]
    after: Callable[[], None]


class Trials(Stopwatch):
    """Every trial starts from the saved arrays, and the `with` block ends with them."""

    def __init__(
        self, call: Call, do_bench: Callable[..., Any] | None, bare_launch: Callable[..., Any]
    ) -> None:
        self._streams = streams_of(call)
        super().__init__(cuda.get_device(call.device or 0), self._streams.own)
        self._streams.include(cuda.current_stream(self.device.ordinal))  # where hooks work
        self._do_bench, self._bare_launch = do_bench, bare_launch
        self._saved: dict[tuple[int, int], int | bytearray] = {}
        self._trials: dict[Any, _Trial] = {}

    def __exit__(self, *error: Any) -> Any:
        try:
            self._restore()
            cuda.call("cuStreamSynchronize", self.stream)
        finally:
            self._trials.clear()  # they hold the arguments, in a cycle
            super().__exit__(*error)

    def save(self, arrays: Sequence[Array]) -> None:
        self._restore()  # a new span may overlap an old one that a hook has written
        for low, high in merge([(array.low, array.high) for array in arrays]):
            if any(start <= low and high <= end for start, end in self._saved):
                continue
            if copy := self.allocate(high - low):
                cuda.call("cuMemcpyDtoDAsync", copy, low, high - low, self.stream)
                self._saved[low, high] = copy
            else:
                on_host = bytearray(high - low)
                cuda.call("cuStreamSynchronize", self.stream)
                cuda.call("cuMemcpyDtoH", on_host, low, high - low)
                self._saved[low, high] = on_host
        self._streams.make_others_wait()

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
                    cuda.call("cuMemsetD8Async", array.low, 0, array.high - array.low, self.stream)
            for hook in pre_hooks:
                self._run_hook(hook, named)

        def after() -> None:
            if post_hook:
                self._run_hook(post_hook, named, exception=None)

        sizes = call.resolve_grid(grid)
        if 0 not in sizes:
            trial = _Trial(before, self._bare_launch(call, sizes), after)
            _run(trial)
            self._trials[candidate] = trial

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
        self._streams.make_others_wait()
        hook(*args, **kwargs)
        self._streams.wait_for_others()

    def _restore(self) -> None:
        self._streams.wait_for_others()
        for (low, high), copy in self._saved.items():
            direction = "DtoD" if isinstance(copy, int) else "HtoD"
            cuda.call(f"cuMemcpy{direction}Async", low, copy, high - low, self.stream)


def _run(trial: _Trial) -> None:
    for step in trial:
        step()
