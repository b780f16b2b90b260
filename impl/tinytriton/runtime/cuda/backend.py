"""Runs a call on the GPU, and leaves the binder a shortcut for the next one like it."""

from __future__ import annotations

import ctypes
import functools
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tinytriton.errors import KernelError, Location
from tinytriton.ir.core import Kernel
from tinytriton.options import DEFAULT_TARGETS, Target
from tinytriton.runtime import events
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.binder import leave_shortcut, may_leave_shortcut
from tinytriton.runtime.cuda import device as cuda
from tinytriton.runtime.cuda import transfer
from tinytriton.runtime.cuda.launcher import Launcher, Style, get_launcher
from tinytriton.runtime.cuda.streams import streams_of
from tinytriton.runtime.errors import CudaError, calling_line
from tinytriton.runtime.packing import numbers_of
from tinytriton.runtime.preconditions import Grid, Pairs, array_pairs, overlapping
from tinytriton.runtime.warm_overlaps import OverlapTest

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.cuda.tuning import Trials
    from tinytriton.runtime.launch import Call

_FAULTS: dict[str, Any] = {
    "CUDA_ERROR_ASSERT": ("assert", "failed a device_assert"),
    "CUDA_ERROR_ILLEGAL_ADDRESS": ("bounds", "accessed memory out of bounds"),
    "CUDA_ERROR_MISALIGNED_ADDRESS": ("bounds", "accessed a misaligned address"),
}


class Cuda:
    listings: tuple[str, ...] = ("ttir", "thread", "llir", "ptx", "cubin")

    def is_available(self) -> bool:
        return cuda.has_gpu()

    def target(self, call: Call) -> Target:
        if call.device is None:
            if not cuda.has_gpu():  # it can still be compiled
                return DEFAULT_TARGETS[call.settings.arch or "sm_90a"]
            call.device = cuda.current_device()
        return cuda.get_device(call.device).target(call.settings.arch, call.settings.arch_may_yield)

    def compile(self, kernel: CompiledKernel) -> object:
        return kernel.binary

    def run(self, call: Call, grid: Grid, key: Any) -> CompiledKernel:
        device = cuda.get_device(call.device or 0)
        arrays = call.binding.arrays
        style, streams = _style_of(call), streams_of(call)
        stream = streams.own
        _warn_of_narrow_offsets(call)
        launcher = get_launcher(call.kernel, device, style)
        if events.observers:
            numbers = _numbers(call.kernel, call.binding.values)
            call.announce(launcher.plan(grid, numbers).launcher.kernel, grid)
        if any(each.device is None and not (each.is_empty or each.is_pinned) for each in arrays):
            streams.wait_for_others()
            with transfer.on_gpu(device.ordinal, call.binding.values, stream) as values:
                kernel = launcher.start(*grid, stream, *_numbers(call.kernel, values))
                _wait_for(kernel, stream)
            return kernel
        with streams.ordered():
            kernel = launcher.start(*grid, stream, *_numbers(call.kernel, call.binding.values))
        only_on_host = bool(arrays) and all(array.device is None for array in arrays)
        if only_on_host or (any(x.hides_stream for x in arrays) and not self.is_capturing(call)):
            with device.current():
                _wait_for(kernel, stream)
        else:
            _leave_shortcut(call, device, style, key)
        return kernel

    def is_capturing(self, call: Call) -> bool:
        return cuda.get_device(call.device or 0).is_capturing(streams_of(call).own)

    def timing_device(self, call: Call) -> str | None:
        """The GPU that holds all of its arrays."""
        arrays = [array for array in call.binding.arrays if not array.is_empty]
        if call.device is None or any(array.device is None for array in arrays):
            return None
        return cuda.get_device(call.device).name

    def trials(self, call: Call, do_bench: Callable[..., Any] | None) -> Trials:
        from tinytriton.runtime.cuda.tuning import Trials

        return Trials(call, do_bench, bare_launch)


def bare_launch(call: Call, grid: Grid) -> Callable[[], Any]:
    """A function that launches a call on device arrays, unobserved and as fast as can be."""
    launcher = get_launcher(call.kernel, cuda.get_device(call.device or 0), _style_of(call))
    numbers = _numbers(call.kernel, call.binding.values)
    return functools.partial(launcher.start, *grid, streams_of(call).own, *numbers)


def _style_of(call: Call) -> Style:
    dependent, cooperative = map(call.options.get, ("launch_pdl", "launch_cooperative_grid"))
    overlaps = overlapping(call.binding.values, _watched_pairs(call))
    return Style((), bool(dependent), bool(cooperative), overlaps)


def _watched_pairs(call: Call) -> Pairs:
    """The arguments whose overlap could matter to this variant, or to one that stands in for it."""
    launch = call.kernel.binary.launch
    if not (launch.has_checks or launch.apart):
        return ()
    from tinytriton.analysis.effects import written_parameters

    written, pairs = call.kernel.derived(written_parameters), array_pairs(call.binding.values)
    return tuple(pair for pair in pairs if written is None or not written.isdisjoint(pair))


def _leave_shortcut(call: Call, device: cuda.Device, style: Style, key: Any) -> None:
    def launcher(gaps: tuple[int, ...]) -> Launcher:
        return get_launcher(call.kernel, device, style._replace(gaps=gaps))

    is_resident = all(array.device is not None for array in call.binding.arrays)
    if is_resident and may_leave_shortcut(call, key, call.kernel.binary.parameters):
        test = OverlapTest(call, _watched_pairs(call), style.overlaps)
        current_stream = sys.modules["torch"]._C._cuda_getCurrentRawStream
        leave_shortcut(call, key, test, launcher, device.ordinal, current_stream)


def _numbers(kernel: CompiledKernel, values: Sequence[Any]) -> list[Any]:
    return numbers_of(kernel.binary.parameters, values)


def _wait_for(kernel: CompiledKernel, stream: int) -> None:
    try:
        cuda.call("cuStreamSynchronize", stream)
    except CudaError as error:
        if error.status not in _FAULTS:
            raise CudaError(f"{kernel.name} failed on the GPU: {error}", error.status) from None
        kind, deed = _FAULTS[error.status]
        message = f"{kernel.name} {deed} on the GPU, which this process can no longer use"
        hint = "TINYTRITON_BACKEND=interpreter names the line and the program"
        raise KernelError("run", kind, message, calling_line(), hint=hint) from None
    finally:
        if sys.platform != "win32" and "vprintf" in kernel.binary.ptx:
            ctypes.CDLL(None).fflush(None)  # the driver prints through C's buffer


def _warn_of_narrow_offsets(call: Call) -> None:
    for at, array in enumerate(call.binding.values):
        if type(array) is Array and array.high - array.address > array.element.bytes << 31:
            location = call.kernel.derived(_narrow_offsets).get(at)
            if location:
                count = (array.high - array.low) // array.element.bytes
                message = (
                    f"`{array.name}` spans {count:,} elements, but its offsets are int32, which "
                    "wraps at 2**31: convert the program id or the index with .to(tl.int64)"
                )
                warnings.warn_explicit(message, RuntimeWarning, location.file, location.line)


def _narrow_offsets(kernel: Kernel) -> dict[int, Location | None]:
    """Per pointer parameter, where it is first offset; None if it ever is by 64 bits."""
    from tinytriton.analysis.effects import pointer_roots

    roots = pointer_roots(kernel)
    found: dict[int, Location | None] = {}
    for op in kernel.body.walk():
        for at in (roots.get(op.result) or ()) if op.name == "addptr" else ():
            if op.operands[1].type.element.bits == 64:
                found[at] = None
            else:
                found.setdefault(at, op.location.user if op.location else None)
    return found
