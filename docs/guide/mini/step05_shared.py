"""Step 5: passing values between threads, through shared memory and barriers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from .ir import BYTES, Kernel, KernelError, Op, Type
from .lowering import Layout, Lowering, Registers, rule
from .machine import LANES, Lanes, SharedMemory, Warp, instruction, require_aligned
from .step02_interpreter import programs
from .step03_threads import run_warp, weighted_bits
from .values import bind

WRITE_THEN_READ = "a race: shared byte {} is written, then read, with no barrier between"
READ_THEN_WRITE = "a race: shared byte {} is read, then overwritten, with no barrier between"
NEVER_WRITTEN = "shared byte {} is read, but no element was written there"
OUTSIDE = "shared byte {} is outside the bytes asked for"


def read_cell(shared: SharedMemory, address: int) -> Any:
    """The element at a byte address, unless a GPU might read something else there."""
    if address in shared.in_flight:  # step 12
        raise KernelError(f"shared byte {address} is read while a copy to it is in flight")
    # BEGIN ANSWER
    if address in shared.was_written:
        raise KernelError(WRITE_THEN_READ.format(address))
    if address not in shared.cells:
        raise KernelError(NEVER_WRITTEN.format(address))
    shared.was_read.add(address)
    return shared.cells[address]
    # END ANSWER


def write_cell(shared: SharedMemory, address: int, value: Any) -> None:
    """Put an element at a byte address, unless on a GPU that might spoil another's."""
    # BEGIN ANSWER
    if not 0 <= address < shared.size:
        raise KernelError(OUTSIDE.format(address))
    if address in shared.was_read:
        raise KernelError(READ_THEN_WRITE.format(address))
    shared.was_written.add(address)
    shared.cells[address] = value
    # END ANSWER


def gather(low: Lowering, tile: Registers, layout: Layout, indices: Registers) -> Registers:
    """For each register of `indices`, the element of `tile` that it names."""
    # BEGIN ANSWER
    type = tile[0].type
    size = BYTES[type.dtype]
    base = low.scratch(layout.size * size)
    mine = low.arithmetic("mul", weighted_bits(low, layout.weights), size)
    low.emit("barrier", [])
    for offset, value in tile.items():
        low.emit("store_shared", [mine, value], attr=base + offset * size)
    low.emit("barrier", [])
    return {
        offset: low.emit("load_shared", [low.arithmetic("mul", index, size)], type, base)
        for offset, index in indices.items()
    }
    # END ANSWER


def run_block(warps: list[Iterator[None]], shared: SharedMemory) -> None:
    """Run every warp to its end. None may pass a barrier until all have reached it."""
    # BEGIN ANSWER
    while warps:
        warps = [warp for warp in warps if next(warp, "finished") != "finished"]
        shared.barrier()
    # END ANSWER


def wavefronts(addresses: list[int]) -> int:
    """How many passes shared memory needs to serve a warp these byte addresses."""
    # BEGIN ANSWER
    words = {address // 4 for address in addresses}
    return max(Counter(word % 32 for word in words).values())
    # END ANSWER


@rule("gather")
def lower_gather(low: Lowering, op: Op, layout: Layout) -> Registers:
    source = low.layouts[op.args[0]]
    return gather(low, low.registers(op.args[0], source), source, low.registers(op.args[1], layout))


def _cells(warp: Warp, starts: Lanes, offset: int, type: Type) -> list[range]:
    """The address of each element that each lane touches."""
    size = BYTES[type.dtype]
    cells = [range(start + offset, start + offset + size * type.size, size) for start in starts]
    for lane in cells:
        require_aligned(lane.start, size * type.size)
    warp.counts["wavefronts"] += wavefronts([address for lane in cells for address in lane])
    return cells


@instruction("load_shared")
def load_shared(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    cells = _cells(warp, args[0], op.attr, op.type)
    lanes = [[read_cell(warp.shared, address) for address in lane] for lane in cells]
    return lanes if op.type.shape else [lane[0] for lane in lanes]


@instruction("store_shared")
def store_shared(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    type = op.args[1].type
    for lane, value in zip(_cells(warp, args[0], op.attr, type), args[1], strict=True):
        for address, element in zip(lane, value if type.shape else [value], strict=True):
            write_cell(warp.shared, address, element)
    return []


def simulate(kernel: Kernel, grid: tuple[int, ...], arguments: dict[str, Any]) -> Counter[str]:
    """Run thread IR, and count what the warps do."""
    counts: Counter[str] = Counter()
    params = {param: [value] * LANES for param, value in bind(arguments, kernel.params).items()}
    for program in programs(grid):
        shared = SharedMemory(kernel.shared_bytes)
        numbers = range(kernel.threads // LANES)
        warps = [Warp(number, program, shared, counts, dict(params)) for number in numbers]
        run_block([run_warp(warp, kernel.body) for warp in warps], shared)
    return counts
