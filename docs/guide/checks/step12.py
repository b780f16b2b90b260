from mini.compiler import thread_ir, tile_ir
from mini.machine import INSTRUCTIONS
from mini.step05_shared import simulate
from mini.step11_alignment import plan_accesses
from mini.step12_pipelining import pipeline
from mini.values import Array

from .tools import KERNELS, hinting, need, same

HINTS = {
    "in flight": "Wait until at most stages - 2 groups are pending, and commit once for each turn.",
    "written, then read": "Other warps copied parts of the slot: put a barrier after the wait.",
    "read, then overwritten": "Other warps may still be reading that slot: copy after the barrier.",
    "no element was written": "Before the loop, start turns 0 to stages - 2, each in its own slot.",
    "bytes asked for": "A slot is the turn's number, (counter - start) // step, modulo `stages`.",
    "KeyError": "An instruction uses a value that comes later, or that only the loop's body has.",
}


def _matmul(turns, stages, start=0):
    """Returns the kernel, and how many groups were pending at each mma."""
    depth = start + 16 * turns
    a = [float(i * 7 % 11 - 5) for i in range(16 * depth)]
    b = [float(i * 5 % 13 - 6) for i in range(depth * 16)]
    arguments = {"a": Array("f16", a), "b": Array("f16", b), "out": Array("f32", [0.5] * 256)}
    arguments |= {"m": 16, "n": 16, "depth": depth, "ROWS": 16, "COLUMNS": 16, "STEP": 16}
    source = KERNELS.replace("range(0, depth", f"range({start}, depth")
    pending, mma = [], INSTRUCTIONS["mma"]

    def watched(warp, op, args):
        pending.append(len(warp.copies) - 1)
        return mma(warp, op, args)

    body = tile_ir(source, "matmul", arguments).body
    plan_accesses(body, 32, frozenset())
    loops = [op for op in pipeline(body, stages) if op.name == "for"]
    same("the number of loops", len(loops), 1, "Append `loop` to `code.ops`, once.")
    with hinting(HINTS):
        kernel = thread_ir(tile_ir(source, "matmul", arguments), 1, stages)
        INSTRUCTIONS["mma"] = watched
        try:
            counts = simulate(kernel, (1,), arguments)
        finally:
            INSTRUCTIONS["mma"] = mma
    same("ordinary loads", counts["load_wide"], 0, "Turn each load in `rings` into a `read`.")
    expected = [
        sum(a[i // 16 * depth + k] * b[k * 16 + i % 16] for k in range(start, depth))
        for i in range(256)
    ]
    hint = "Turn t is copied into slot t % stages, with the counter start + t * step."
    same(f"{turns} turns with {stages} stages", arguments["out"].values, expected, hint)
    return kernel, pending


def check_a_ring_of_two():
    _matmul(turns=3, stages=2)


def check_longer_rings_wrap_round():
    _matmul(turns=5, stages=3)
    _matmul(turns=6, stages=4)


def check_short_loops_and_late_starts():
    _matmul(turns=0, stages=3)
    _matmul(turns=1, stages=4)
    _matmul(turns=4, stages=3, start=32)


def check_copies_overlap_the_arithmetic():
    kernel, pending = _matmul(turns=4, stages=4)
    hint = "Waiting for more than the oldest group is right, but slow. Leave stages - 2 pending."
    same("groups in flight while multiplying", set(pending), {3}, hint)
    names = [(op.name, op.attr) for op in kernel.body if op.name in ("for", "wait")]
    need(names[-1] == ("wait", 0), "After the loop, wait until no copy is pending.")
