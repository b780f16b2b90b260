"""Runs thread IR on the CPU, one block or cluster at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tinytriton.analysis.pressure import registers_each
from tinytriton.errors import KernelError
from tinytriton.interpreter.memory import HostPointer
from tinytriton.ir.core import Kernel, Op
from tinytriton.ir.tensor_maps import ArrayShape
from tinytriton.numerics import numpy_dtype
from tinytriton.simulator.executor import Executor
from tinytriton.simulator.global_memory import GlobalMemory
from tinytriton.simulator.machine import Cluster, Simulation
from tinytriton.simulator.ordering import FaultError
from tinytriton.simulator.profile import Profile
from tinytriton.simulator.registers import constant
from tinytriton.simulator.shared_access import access_bytes
from tinytriton.simulator.tensor_map import TensorMap
from tinytriton.targets import WARP_SIZE, Limits

__all__ = ["Profile", "simulate"]

PERSISTENT_BLOCKS = 3
FRUITLESS_SPINS = 2000  # with no change to memory, before a wait counts as a deadlock


def simulate(
    kernel: Kernel,
    grid: Sequence[int],
    arguments: Sequence[HostPointer | int | float],
    *,
    known: Sequence[HostPointer] = (),
    array_shapes: Sequence[ArrayShape] = (),
    profile: Profile | None = None,
    only: Sequence[int] | None = None,
) -> None:
    """Raises KernelError for a mistake in the kernel, CompilerBugError for one in its lowering.

    With `only`, just those programs run, by their number with axis 0 fastest, and any partners.
    """
    x, y, z = kernel.launch.grid_for((*grid, 1, 1)[:3])
    if not (programs := math.prod((x, y, z))):
        return
    together = kernel.launch.cluster
    name = "block ({}, {}, {})" if kernel.launch.reordered else "program ({}, {}, {})"
    if kernel.launch.persistent:
        name = "persistent block {}"
        arguments = [*arguments, x, y, z]
        clusters = -(
            -min(PERSISTENT_BLOCKS, -(-programs // 2)) // together
        )  # so that each is reused
        x, y, z = clusters * together if only is None else programs, 1, 1
    memory = GlobalMemory([a for a in arguments if isinstance(a, HostPointer)], known)
    numbers: list[Any] = [memory.tagged(a) if isinstance(a, HostPointer) else a for a in arguments]
    executor = Executor(kernel)
    try:
        maps = [
            TensorMap(spec, shape, 0 if (at := spec.array.parameter) is None else numbers[at])
            for spec, shape in zip(kernel.launch.tensor_maps, array_shapes, strict=True)
        ]
    except FaultError as fault:
        raise executor.bug(f"at launch: {fault}") from None
    warps, shared_bytes = kernel.launch.threads // WARP_SIZE, kernel.launch.shared_bytes
    if (kernel.launch.max_registers or 0) > registers_each(warps, Limits()):
        raise executor.bug(f"at launch: {warps} warps cannot all have that many registers")
    granule = min(map(access_bytes, kernel.body.walk()))
    launch = Simulation((x, y, z), name, warps, shared_bytes, granule, memory, maps, profile)
    with np.errstate(all="ignore"):
        values = {
            parameter: constant(number, numpy_dtype(parameter.type.element))
            for parameter, number in zip(kernel.body.args, numbers, strict=True)
        }
        firsts = (
            range(0, x * y * z, together)
            if only is None
            else sorted({n - n % together for n in only})
        )
        indices = (
            [(n % x, n // x % y, n // (x * y)) for n in range(i, i + together)] for i in firsts
        )
        _schedule((executor.run(Cluster(launch, each), values) for each in indices), memory)


def _schedule(blocks: Iterator[Iterator[Op]], memory: GlobalMemory) -> None:
    """Each round starts a block, and gives a turn to every one that spins."""
    spinning: dict[Iterator[Op], Op] = {}
    fruitless = 0
    while (started := list(itertools.islice(blocks, 1))) or spinning:
        changes, running = memory.changes, [*spinning, *started]
        spinning = {block: op for block in running if (op := next(block, None)) is not None}
        progress = started or memory.changes != changes or len(spinning) < len(running)
        fruitless = 0 if progress else fruitless + len(running)
        if fruitless > max(FRUITLESS_SPINS, 2 * len(running)):
            message = (
                "every unfinished program waits in a loop for a change that none of them makes"
            )
            location = next(iter(spinning.values())).location
            raise KernelError("run", "deadlock", message, location, "order.progress")
