"""What one block takes from a multiprocessor, and so how many run on it at once."""

from __future__ import annotations

from dataclasses import dataclass

from tinytriton.layout.linear import WARP_SIZE
from tinytriton.options import Target

# From the CUDA programming guide's table of compute capabilities.
_SCHEDULERS, _REGISTERS_PER_SCHEDULER, _REGISTER_GRANULE = 4, 16384, 8
_RESERVED_SHARED, _SHARED_GRANULE = 1024, 128
_WARPS_AND_BLOCKS = {"sm_86": (48, 16), "sm_87": (48, 16), "sm_89": (48, 24), "sm_120": (48, 24)}
_USUAL_WARPS_AND_BLOCKS = (64, 32)


@dataclass(frozen=True)
class Resources:
    threads: int
    shared_bytes: int
    registers: int | None  # per thread; None without ptxas
    spilled_bytes: int
    blocks: int  # on one multiprocessor
    limited_by: str
    occupancy: float  # the share of the multiprocessor's warps in use


def find_resources(
    target: Target, threads: int, shared_bytes: int, registers: int | None, spilled_bytes: int = 0
) -> Resources:
    most_warps, most_blocks = _WARPS_AND_BLOCKS.get(
        target.chip.rstrip("a"), _USUAL_WARPS_AND_BLOCKS
    )
    warps, shared = threads // WARP_SIZE, _round_up(shared_bytes, _SHARED_GRANULE)
    limits = {
        "threads": most_warps // warps,
        "the number of blocks": most_blocks,
        "shared memory": (target.shared_bytes + _RESERVED_SHARED) // (shared + _RESERVED_SHARED),
    }
    if registers:
        per_warp = _round_up(registers, _REGISTER_GRANULE) * WARP_SIZE
        limits["registers"] = _REGISTERS_PER_SCHEDULER // per_warp * _SCHEDULERS // warps
    limit, blocks = min(limits.items(), key=lambda item: item[1])
    occupancy = blocks * warps / most_warps
    return Resources(threads, shared_bytes, registers, spilled_bytes, blocks, limit, occupancy)


def _round_up(number: int, granule: int) -> int:
    return -(-number // granule) * granule
