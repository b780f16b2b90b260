"""What only NVIDIA GPUs have."""

from __future__ import annotations

from typing import Any

from tinytriton.language import dtypes
from tinytriton.language.extra.cuda import libdevice
from tinytriton.language.tiles import emit, emit_effect
from tinytriton.language.tracing import current
from tinytriton.targets import WARP_SIZE

__all__ = [
    "gdc_launch_dependents", "gdc_wait", "globaltimer", "libdevice", "num_threads", "num_warps",
    "smid",
]  # fmt: skip


def gdc_wait() -> None:
    """Waits until the kernels that this one depends on have finished."""
    emit_effect("grid_dependency", action="wait")


def gdc_launch_dependents() -> None:
    """Lets the next kernel start early."""
    emit_effect("grid_dependency", action="launch_dependents")


def globaltimer() -> Any:
    """The device's clock, in nanoseconds."""
    return emit("special", (), dtypes.int64, (), register="globaltimer")


def smid() -> Any:
    """The multiprocessor that runs this program."""
    return emit("special", (), dtypes.int32, (), register="smid")


def num_warps() -> int:
    return current().options.num_warps


def num_threads() -> int:
    return WARP_SIZE * num_warps()
