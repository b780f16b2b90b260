from mini.ir import KernelError
from mini.lowering import Layout
from mini.machine import SharedMemory
from mini.step05_shared import (
    NEVER_WRITTEN,
    OUTSIDE,
    READ_THEN_WRITE,
    WRITE_THEN_READ,
    gather,
    read_cell,
    run_block,
    wavefronts,
    write_cell,
)

from .tools import BARRIERS, given, hinting, holds, lowering, same


def _story(events, expected, hint):
    """Events such as "write 4, barrier, read 4", on 16 bytes. `expected` is how the last ends."""
    shared, got = SharedMemory(16), None
    try:
        for action, *address in map(str.split, events.split(", ")):
            if action == "barrier":
                shared.barrier()
            elif action == "write":
                write_cell(shared, int(address[0]), f"element {address[0]}")
            else:
                got = read_cell(shared, int(address[0]))
    except KernelError as error:
        got = str(error)
    same(f"`{events}`", got, expected, hint)


def check_accesses_that_do_not_race():
    _story("write 0, write 12, barrier, read 12", "element 12", "Keep elements in `shared.cells`.")
    hint = "Threads may read the same byte, and those that hold copies write the same byte."
    _story("write 4, write 4, barrier, read 4, read 4", "element 4", hint)
    hint = "A race needs the same address, with no barrier between."
    _story("write 0, barrier, write 4, read 0, barrier, write 0", "element 0", hint)


def check_races_and_strays_are_caught():
    hint = "A write adds its address to `was_written`, and a read looks there."
    _story("write 4, read 4", WRITE_THEN_READ.format(4), hint)
    hint = "A read adds its address to `was_read`, and a write looks there."
    _story("write 4, barrier, read 4, write 4", READ_THEN_WRITE.format(4), hint)
    _story("read 8", NEVER_WRITTEN.format(8), "On a GPU that reads whatever was left there.")
    for address in (-4, 16):
        _story(f"write {address}", OUTSIDE.format(address), "The bytes are 0 to `shared.size` - 1.")


def check_no_warp_passes_a_barrier_early():
    for count, barriers in [(1, 0), (2, 1), (4, 3)]:
        log, shared = [], SharedMemory(0)
        shared.barrier = lambda log=log: log.append("barrier")

        def warp(log=log, barriers=barriers):
            for phase in range(barriers):
                log.append(phase)
                yield
            log.append(barriers)

        run_block([warp() for _ in range(count)], shared)
        phases = [entry for entry in log if entry != "barrier"]
        expected = [phase for phase in range(barriers + 1) for _ in range(count)]
        hint = "Advance each warp once, with `next`, before advancing any warp again.\n"
        hint += "When one warp ends, the others still get their turns."
        same(f"the phases that {count} warps ran, in order", phases, expected, hint)
        rounds = [x for phase in range(barriers + 1) for x in ["barrier", *[phase] * count]][1:]
        hint = "Call `shared.barrier()` once after each round, when every warp has had its turn."
        same("the order of events", log[: len(rounds)], rounds, hint)


def _gather(low, dtype, layout, step):
    picks = [i * step % layout.size for i in range(layout.size)]
    tile = low.registers(given(low, dtype, range(100, 100 + layout.size)), layout)
    registers = gather(low, tile, layout, low.registers(given(low, "i32", picks), layout))
    hint = "Element i belongs at byte base + i * size, where i is the first index plus the offset."
    with hinting(BARRIERS):
        holds(low, registers, layout, [100 + i for i in picks], f"a gather of {dtype}", hint)
    same("the type of a loaded register", str(registers[0].type), dtype)


def check_a_gather():
    _gather(lowering(64), "i32", Layout(64, (1, 2, 4, 8, 16, 32)), 3)
    _gather(lowering(64), "f16", Layout(256, (2, 4, 8, 16, 32, 64)), 33)
    _gather(lowering(64), "f32", Layout(8, (1, 2, 4, 0, 0, 0)), 5)


def check_two_gathers_in_a_row():
    low = lowering(64)
    low.reserved_bytes = 512
    for step in (7, 9):
        _gather(low, "i32", Layout(64, (1, 2, 4, 8, 16, 32)), step)
    same("the bytes of scratch asked for", low.shared_bytes - 512, 256, "Ask for the tile's size.")


def check_bank_conflicts():
    for stride, passes in [(4, 1), (8, 2), (12, 1), (128, 32), (132, 1)]:
        got = wavefronts([lane * stride for lane in range(32)])
        hint = "Byte a is in word a // 4, and word w is in bank w % 32. The busiest bank decides."
        same(f"32 addresses, {stride} bytes apart", got, passes, hint)
    hint = "Lanes that want the same word share one pass: count different words."
    same("one address, 32 times", wavefronts([64] * 32), 1, hint)
    same("32 neighbouring f16s", wavefronts(list(range(0, 64, 2))), 1, hint)
