"""Times a function, and compares arrays."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tinytriton.runtime.cuda.device import current_device, current_stream, get_device, has_gpu
from tinytriton.runtime.cuda.timing import Stopwatch

_SUMMARIES: dict[str, Callable[[Any], Any]] = {
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "median": np.median,
    "all": np.asarray,
}
_MAX_SETTLING_SECONDS = 1.0
_MAX_RUNS = 10_000


def do_bench(
    fn: Callable[[], Any],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """Milliseconds per call of `fn`, over about `rep` ms, each call from a cold L2 cache.

    It first runs for `warmup` ms, and then until its times stop falling, since an idle GPU takes
    longer than that to raise its clocks. Without a GPU, the clock is the host's.
    """
    summarise = _summariser(quantiles, return_mode)
    leaves = list(grad_to_none or ())

    def call() -> None:
        for leaf in leaves:
            leaf.grad = None
        fn()

    call()  # compiles
    if not has_gpu():
        _sample(lambda count: _host_times(call, count), warmup)
        return summarise(_sample(lambda count: _host_times(call, count), rep))
    ordinal = current_device()
    with Stopwatch(get_device(ordinal), current_stream(ordinal)) as watch:

        def batch(count: int) -> list[float]:
            for _ in range(count):
                watch.lap(call)
            return watch.read()

        deadline = time.perf_counter() + _MAX_SETTLING_SECONDS
        before = np.median(_sample(batch, warmup))
        while warmup > 0 and time.perf_counter() < deadline:
            now = np.median(_sample(batch, max(warmup, 50)))
            if now > 0.98 * before:
                break
            before = now
        return summarise(_sample(batch, rep))


def do_bench_cudagraph(
    fn: Callable[[], Any],
    rep: float = 20,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """Milliseconds per call in a CUDA graph of `rep` ms: no host cost, and a warm L2 cache."""
    if not has_gpu():
        return do_bench(fn, 0, rep, grad_to_none, quantiles, return_mode)
    import torch

    summarise, leaves = _summariser(quantiles, return_mode), list(grad_to_none or ())
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        estimate = do_bench(fn, 0, 5, leaves, return_mode="median")
        calls = int(np.clip(rep / max(estimate, 1e-3), 1, _MAX_RUNS))
        with torch.cuda.graph(graph, stream=stream):
            for _ in range(calls):
                for leaf in leaves:
                    leaf.grad = None
                fn()
        with Stopwatch(get_device(current_device()), stream.cuda_stream) as watch:
            for _ in range(13):
                watch.lap(graph.replay)
            return summarise([total / calls for total in watch.read()[3:]])


def cuda_graph_without_gc(*args: Any, **kwargs: Any) -> Any:
    """`torch.cuda.graph`. Collecting garbage cannot spoil it, as no kernel is ever unloaded."""
    import torch

    return torch.cuda.graph(*args, **kwargs)


def assert_close(
    x: Any, y: Any, atol: Any = None, rtol: Any = None, err_msg: str | None = ""
) -> None:
    """A tolerance may be a function of the dtype. The defaults are atol=0.01 and rtol=0."""
    atol, rtol = (each(x.dtype) if callable(each) else each for each in (atol, rtol))
    x, y = (each.detach().cpu().double() if hasattr(each, "detach") else each for each in (x, y))
    x, y = (np.asarray(each, np.float64) for each in (x, y))
    atol = 1e-2 if atol is None else atol
    np.testing.assert_allclose(x, y, rtol or 0, atol, equal_nan=True, err_msg=err_msg or "")


def _sample(batch: Callable[[int], list[float]], milliseconds: float) -> list[float]:
    """Run batches of growing size for about that long."""
    start = time.perf_counter()
    times = batch(1)
    while len(times) < _MAX_RUNS:
        spent = (time.perf_counter() - start) * 1000
        count = min(int((milliseconds - spent) * len(times) / spent), 16 * len(times))
        if count < 1:
            break
        times += batch(min(count, _MAX_RUNS - len(times)))
    return times


def _host_times(fn: Callable[[], Any], count: int) -> list[float]:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        fn()
        times.append((time.perf_counter() - start) * 1000)
    return times


def _summariser(quantiles: Sequence[float] | None, mode: str) -> Callable[[list[float]], Any]:
    if mode not in _SUMMARIES:
        raise ValueError(f"return_mode is one of {', '.join(_SUMMARIES)}, not {mode!r}")
    if quantiles is None:
        return lambda times: _SUMMARIES[mode](times).tolist()
    wanted = quantiles[0] if len(quantiles) == 1 else quantiles
    return lambda times: np.quantile(times, wanted).tolist()
