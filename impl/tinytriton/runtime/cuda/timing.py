"""Times work on a stream with events, from a cold L2 cache."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, Self

from tinytriton.runtime.cuda.device import Device, api, call
from tinytriton.runtime.errors import CudaError

# More than any L2 cache, and slow enough to write that the host gets ahead of the GPU.
_FLUSH_BYTES = 256 << 20


class Stopwatch(contextlib.ExitStack):
    """Makes the device current, and frees what it allocated when its `with` block ends."""

    def __init__(self, device: Device, stream: int) -> None:
        super().__init__()
        self.device, self.stream = device, stream
        self._laps: list[tuple[Any, Any]] = []
        self._flush: int | None = None

    def __enter__(self) -> Self:
        self.enter_context(self.device.current())
        return self

    def allocate(self, size: int) -> int:
        """Device memory, or 0 if there is no room."""
        try:
            address = int(call("cuMemAlloc", size))
        except CudaError as error:
            if error.status != "CUDA_ERROR_OUT_OF_MEMORY":
                raise
            return 0
        self.callback(api().cuMemFree, address)
        self.callback(api().cuStreamSynchronize, self.stream)
        return address

    def lap(self, work: Callable[[], Any]) -> None:
        """Queue one timed run. The flush comes before the clock starts."""
        if self._flush is None:
            self._flush = self.allocate(_FLUSH_BYTES)
        start, end = call("cuEventCreate", 0), call("cuEventCreate", 0)
        self._laps.append((start, end))
        if self._flush:
            call("cuMemsetD32Async", self._flush, 0, _FLUSH_BYTES // 4, self.stream)
        call("cuEventRecord", start, self.stream)
        work()
        call("cuEventRecord", end, self.stream)

    def read(self) -> list[float]:
        """Milliseconds for each lap since the last reading."""
        call("cuStreamSynchronize", self.stream)
        laps, self._laps = self._laps, []
        times = [call("cuEventElapsedTime", start, end) for start, end in laps]
        for event in (event for lap in laps for event in lap):
            call("cuEventDestroy", event)
        return times
