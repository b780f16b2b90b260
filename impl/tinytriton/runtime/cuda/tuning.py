"""Times an autotuner's candidates on a GPU, in the order of the launch's streams."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from tinytriton.runtime import trials
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.cuda import device as cuda
from tinytriton.runtime.cuda.streams import streams_of
from tinytriton.runtime.cuda.timing import Stopwatch

if TYPE_CHECKING:
    from tinytriton.runtime.launch import Call


class Trials(trials.Trials):
    def __init__(
        self, call: Call, do_bench: Callable[..., Any] | None, bare_launch: Callable[..., Any]
    ) -> None:
        super().__init__(do_bench, bare_launch)
        self._streams, device = streams_of(call), cuda.get_device(call.device or 0)
        self._stream, self._watch = self._streams.own, Stopwatch(device, self._streams.own)
        self._streams.include(cuda.current_stream(device.ordinal))  # where hooks work

    def __enter__(self) -> Self:
        self._watch.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        try:
            super().__exit__(*error)
            cuda.call("cuStreamSynchronize", self._stream)
        finally:
            self._watch.close()

    def save(self, arrays: Sequence[Array]) -> None:
        super().save(arrays)
        self._streams.make_others_wait()

    def lap(self, work: Callable[[], Any]) -> None:
        self._watch.lap(work)

    def read(self) -> list[float]:
        return self._watch.read()

    def _copy(self, low: int, size: int) -> int | bytearray:
        if copy := self._watch.allocate(size):
            cuda.call("cuMemcpyDtoDAsync", copy, low, size, self._stream)
            return copy
        on_host = bytearray(size)
        cuda.call("cuStreamSynchronize", self._stream)
        cuda.call("cuMemcpyDtoH", on_host, low, size)
        return on_host

    def _zero(self, low: int, size: int) -> None:
        cuda.call("cuMemsetD8Async", low, 0, size, self._stream)

    def _run_hook(self, hook: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self._streams.make_others_wait()
        hook(*args, **kwargs)
        self._streams.wait_for_others()

    def _restore(self) -> None:
        self._streams.wait_for_others()
        for (low, high), copy in self._saved.items():
            direction = "DtoD" if isinstance(copy, int) else "HtoD"
            cuda.call(f"cuMemcpy{direction}Async", low, copy, high - low, self._stream)
