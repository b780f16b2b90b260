"""Which assembler there is. Libraries choose their inline PTX by it."""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.codegen.toolchain import OLDEST_PTXAS, find_ptxas, release_of

__all__ = ["NvidiaTool", "get_ptxas", "ptx_get_version"]


class NvidiaTool(NamedTuple):
    path: str | None
    version: str


def get_ptxas(arch: int = 90) -> NvidiaTool:
    """Without one, the driver assembles, and the version is the oldest that we accept."""
    path = find_ptxas()
    if path is None:
        return NvidiaTool(None, str(OLDEST_PTXAS))
    return NvidiaTool(str(path), str(release_of(path)))


def ptx_get_version(cuda_version: str) -> int:
    """The newest PTX that a release of CUDA from 12.0 on takes: 87 is 8.7."""
    major, minor = map(int, cuda_version.split(".")[:2])
    skipped = major == 12 and minor > 5  # 12.6 brought no new PTX
    return (major - 4) * 10 + minor - skipped
