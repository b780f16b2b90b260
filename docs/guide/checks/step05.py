from mini.lowering import Layout
from mini.machine import SharedMemory
from mini.step05_shared import gather, run_block, wavefronts

from .tools import BARRIERS, given, hinting, holds, lowering, same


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
        hint = "Advance each warp once, with `next`, before advancing any warp again."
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
