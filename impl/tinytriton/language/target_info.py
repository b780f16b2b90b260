"""Lets a kernel ask, at compile time, what it is being compiled for."""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.language.tracing import current, is_tracing
from tinytriton.targets import WARP_SIZE


class GPUTarget(NamedTuple):
    backend: str
    arch: int
    warp_size: int


def current_target() -> GPUTarget:
    """Outside a kernel, what a launch would be compiled for: libraries lay out data by it."""
    if is_tracing():
        major, minor = current().options.target.instruction_set.capability
    else:
        from tinytriton.compat.driver import active

        major, minor = active.get_device_capability()
    return GPUTarget("cuda", major * 10 + minor, WARP_SIZE)


def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    return current_target().arch >= major * 10 + minor


def is_cuda() -> bool:
    return True


def is_hip() -> bool:
    return False


is_hip_cdna3 = is_hip_cdna4 = is_hip_gfx1250 = is_hip
