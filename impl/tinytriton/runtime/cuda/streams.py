"""Chooses a launch's stream, and orders it with the streams that its arrays are used on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tinytriton.runtime.arrays import Array
from tinytriton.runtime.cuda import device as cuda

if TYPE_CHECKING:
    from tinytriton.runtime.launch import Call

_DEFAULT = (0, 1)  # both name the default stream
_WITHOUT_TIMING = 2


class Streams:
    """`own` is the launch's stream, and `others` are those that it must be ordered with."""

    def __init__(self, device: cuda.Device, arrays: Sequence[Array], chosen: Any = None) -> None:
        self._device = device
        current = cuda.current_stream(device.ordinal)
        named = [array.stream for array in arrays if array.device is not None]
        used = [current if stream is None else stream for stream in named]
        if chosen is None:
            self.own = self._choose([*used, current])
        else:
            self.own = _handle(chosen)
            # Who gives PyTorch's tensors a stream has taken charge of their order.
            used = used if any(stream is not None for stream in named) else []
        self.others: set[int] = set()
        for stream in used:
            self.include(stream)

    def include(self, stream: int) -> None:
        if stream != self.own and not (stream in _DEFAULT and self.own in _DEFAULT):
            self.others.add(stream)

    @contextlib.contextmanager
    def ordered(self) -> Iterator[None]:
        """What the block queues on `own` follows the others' work, and precedes what comes next."""
        self.wait_for_others()
        try:
            yield
        finally:
            self.make_others_wait()

    def wait_for_others(self) -> None:
        for other in self.others:
            if self._is_joinable(other):
                self._join(other, [self.own])
            else:
                self._drain(other)

    def make_others_wait(self) -> None:
        if waiting := list(filter(self._is_joinable, self.others)):
            self._join(self.own, waiting)

    def _choose(self, streams: list[int]) -> int:
        """The first, unless another is being captured: the launch then belongs in that graph."""
        captured = filter(self._is_captured, streams) if len(set(streams)) > 1 else iter(())
        return next(captured, streams[0])

    def _is_captured(self, stream: int) -> bool:
        return stream not in _DEFAULT and self._device.is_capturing(stream)

    def _is_joinable(self, other: int) -> bool:
        """A graph cannot depend on a stream outside it, nor such a stream on a launch in it."""
        return not self._is_captured(self.own) or self._is_captured(other)

    def _join(self, first: int, waiting: Sequence[int]) -> None:
        with self._device.current():
            event = cuda.call("cuEventCreate", _WITHOUT_TIMING)
            try:
                cuda.call("cuEventRecord", event, first)
                for stream in waiting:
                    cuda.call("cuStreamWaitEvent", stream, event, 0)
            finally:
                cuda.call("cuEventDestroy", event)

    def _drain(self, stream: int) -> None:
        """Waits on the host for a stream outside the graph, so that any replay follows its work."""
        if self._device.is_capturing(stream):
            return  # the default stream, which the captured one follows by itself
        relaxed = cuda.api().CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        with self._device.current():
            mode = cuda.call("cuThreadExchangeStreamCaptureMode", relaxed)
            try:
                cuda.call("cuStreamSynchronize", stream)
            finally:
                cuda.call("cuThreadExchangeStreamCaptureMode", mode)


def streams_of(call: Call) -> Streams:
    device = cuda.get_device(call.device or 0)
    return Streams(device, call.binding.arrays, call.options.get("stream"))


def _handle(stream: Any) -> int:
    """Of a stream of PyTorch's, of CuPy's, or with the `__cuda_stream__` protocol."""
    if protocol := getattr(stream, "__cuda_stream__", None):
        return int((protocol() if callable(protocol) else protocol)[1])
    return int(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))
