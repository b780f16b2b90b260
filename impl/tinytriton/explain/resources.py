"""What one block takes from a multiprocessor, and so how many run on it at once."""

from __future__ import annotations

from dataclasses import dataclass

from tinytriton.options import Target
from tinytriton.targets import WARP_SIZE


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
    most, reserved = target.limits, target.limits.reserved_shared_bytes
    warps, shared = threads // WARP_SIZE, _round_up(shared_bytes, most.shared_granule)
    limits = {
        "threads": most.warps // warps,
        "the number of blocks": most.blocks,
        "shared memory": (target.shared_bytes + reserved) // (shared + reserved),
    }
    if registers:
        per_warp = _round_up(registers, most.register_granule) * WARP_SIZE
        limits["registers"] = most.registers_per_scheduler // per_warp * most.schedulers // warps
    limit, blocks = min(limits.items(), key=lambda item: item[1])
    occupancy = blocks * warps / most.warps
    return Resources(threads, shared_bytes, registers, spilled_bytes, blocks, limit, occupancy)


def _round_up(number: int, granule: int) -> int:
    return -(-number // granule) * granule
