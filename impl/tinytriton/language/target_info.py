"""Lets a kernel ask, at compile time, what it is being compiled for."""

from __future__ import annotations

import re
from typing import NamedTuple

from tinytriton.language.tracing import current, is_tracing
from tinytriton.options import Options


class GPUTarget(NamedTuple):
    backend: str
    arch: int
    warp_size: int


def current_target() -> GPUTarget:
    """Outside a kernel, the default target."""
    target = (current().options if is_tracing() else Options()).target
    chip = target.chip if target.is_hopper or target.chip[:5] != "sm_90" else target.arch
    return GPUTarget("cuda", int(re.sub(r"\D", "", chip)), 32)


def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    return current_target().arch >= major * 10 + minor


def is_cuda() -> bool:
    return True


def is_hip() -> bool:
    return False


is_hip_cdna3 = is_hip_cdna4 = is_hip
