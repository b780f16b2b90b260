"""Lets a kernel ask, at compile time, what it is being compiled for."""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.language.tracing import current, is_tracing
from tinytriton.options import Options
from tinytriton.targets import WARP_SIZE


class GPUTarget(NamedTuple):
    backend: str
    arch: int
    warp_size: int


def current_target() -> GPUTarget:
    """Outside a kernel, the default target."""
    target = (current().options if is_tracing() else Options()).target
    major, minor = target.instruction_set.capability
    return GPUTarget("cuda", major * 10 + minor, WARP_SIZE)


def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    return current_target().arch >= major * 10 + minor


def is_cuda() -> bool:
    return True


def is_hip() -> bool:
    return False


is_hip_cdna3 = is_hip_cdna4 = is_hip_gfx1250 = is_hip
