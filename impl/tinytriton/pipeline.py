"""The whole compiler between the front end and LLVM, in order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from tinytriton.errors import CompilerBugError, KernelError
from tinytriton.ir.core import Kernel, Op
from tinytriton.ir.levels import Level
from tinytriton.ir.verifier import verify
from tinytriton.ir.views import Dot
from tinytriton.layout.assign import assign_layouts
from tinytriton.layout.check import verify_layouts
from tinytriton.lowering.allocate import allocate_shared
from tinytriton.lowering.barriers import place_barriers
from tinytriton.lowering.lower import lower_to_threads
from tinytriton.options import MAX_STAGES, OPTIMISATIONS, Context
from tinytriton.passes.cse import eliminate_common
from tinytriton.passes.dce import eliminate_dead
from tinytriton.passes.fma import fuse_multiply_add
from tinytriton.passes.fold import fold
from tinytriton.passes.hints import apply_hints
from tinytriton.passes.licm import hoist_invariants
from tinytriton.passes.prefetch import prefetch_loads
from tinytriton.passes.signs import mark_non_negative
from tinytriton.passes.unroll import unroll_loops
from tinytriton.schedule.bulk import use_bulk_copies
from tinytriton.schedule.cleanup import drop_unused
from tinytriton.schedule.debug_barriers import drop_barriers
from tinytriton.schedule.deepening import deepen_rings
from tinytriton.schedule.gathers import gather_in_producer
from tinytriton.schedule.half_sums import sum_in_halves
from tinytriton.schedule.hoisting import start_dots_early
from tinytriton.schedule.induction import carry_scalars
from tinytriton.schedule.instructions import choose_instructions
from tinytriton.schedule.late_reductions import reduce_late
from tinytriton.schedule.longest_first import start_longest_first
from tinytriton.schedule.look_ahead import look_ahead
from tinytriton.schedule.multicast import pair_blocks
from tinytriton.schedule.overlap import overlap_dots
from tinytriton.schedule.persistent import make_persistent
from tinytriton.schedule.ping_pong import take_turns
from tinytriton.schedule.pipelining import pipeline_loops
from tinytriton.schedule.prefetching import prefetch_the_rest
from tinytriton.schedule.rereading import reread_operands
from tinytriton.schedule.sharing import share_block
from tinytriton.schedule.squeezing import squeeze_accesses
from tinytriton.schedule.swapping import swap_operands
from tinytriton.schedule.unheard_atomics import let_loads_pass
from tinytriton.schedule.unpacking import unpack_integers
from tinytriton.schedule.warp_specialize import specialise_warps
from tinytriton.schedule.warps import with_fewer_warps
from tinytriton.schedule.whole_tiles import skip_masks

Observer = Callable[[str, Kernel], None]


class Pass(NamedTuple):
    name: str  # one that is in OPTIMISATIONS can be turned off
    run: Callable[[Kernel, Context], None]
    leaves: Level = "tile"


# The interpreter can run the result of any of these.
TILE_PASSES = (
    Pass("hints", apply_hints),  # before dce, which drops a hint whose result is unused
    Pass("unroll", unroll_loops),
    Pass("fold", fold),
    Pass("cse", eliminate_common),
    Pass("licm", hoist_invariants),
    Pass("dce", eliminate_dead),
    Pass("fma", fuse_multiply_add),  # after dce, which tells it that a product has one user
    Pass("prefetch", prefetch_loads),
    Pass("signs", mark_non_negative),
)
TILE_PASS_NAMES = tuple(step.name for step in TILE_PASSES)

SCHEDULING = (
    Pass("drop-barriers", drop_barriers),
    Pass("pass-atomics", let_loads_pass),
    Pass("squeeze", squeeze_accesses),
    Pass("unpack", unpack_integers),
    Pass("late-reductions", reduce_late),
    Pass("swap-operands", swap_operands),
    Pass("share-block", share_block),
    Pass("instructions", choose_instructions, "scheduled"),
    Pass("half-sums", sum_in_halves, "scheduled"),
    Pass("bulk-copies", use_bulk_copies, "scheduled"),
    Pass("producer-copies", gather_in_producer, "scheduled"),
    Pass("induction", carry_scalars, "scheduled"),  # bulk-copies reads the loops as written
    Pass("cleanup", drop_unused, "scheduled"),
    Pass("look-ahead", look_ahead, "scheduled"),
    Pass("hoisting", start_dots_early, "scheduled"),
    Pass("persistent", make_persistent, "scheduled"),
    Pass("multicast", pair_blocks, "scheduled"),
    Pass("longest-first", start_longest_first, "scheduled"),
    Pass("pipeline", pipeline_loops, "scheduled"),
    Pass("warp-specialize", specialise_warps, "scheduled"),
    Pass("cleanup", drop_unused, "scheduled"),
    Pass("prefetch-operands", prefetch_the_rest, "scheduled"),
    Pass("layouts", assign_layouts, "laid-out"),
    Pass("reread", reread_operands, "laid-out"),
    Pass("deepen", deepen_rings, "laid-out"),
    Pass("overlap", overlap_dots, "laid-out"),  # after layouts, whose conversions also read slots
    Pass("ping-pong", take_turns, "laid-out"),
    Pass("skip-masks", skip_masks, "laid-out"),
)

LOWERING = (
    Pass("threads", lower_to_threads, "thread"),
    Pass("allocation", allocate_shared, "thread"),
    Pass("barriers", place_barriers, "thread"),  # last: it must know which buffers share bytes
)

RELEASED_PASS_NAMES = {"roles": "warp-specialize", "turns": "ping-pong"}


def optimise(kernel: Kernel, context: Context, stop_after: str | None = None) -> Kernel:
    """An optimised copy of the tile IR."""
    count = TILE_PASS_NAMES.index(stop_after) + 1 if stop_after else len(TILE_PASSES)
    return _optimised(kernel, TILE_PASSES[:count], context, None)


def lower(kernel: Kernel, context: Context, observe: Observer | None = None) -> Kernel:
    """Thread IR. While it needs too much shared memory, it is scheduled again more frugally."""
    optimised = _optimised(kernel, TILE_PASSES, context, observe)
    limit = context.options.target.shared_bytes
    first = with_fewer_warps(optimised, context)
    attempt = replace(first, remarks=[])
    while True:
        lowered = run_passes(SCHEDULING, optimised.clone(), attempt, observe)
        rings = [op for op in lowered.body.walk() if op.name == "ring"]
        slots = max((ring.attrs["slots"] for ring in rings), default=0)
        run_passes(LOWERING, lowered, attempt, observe)
        if lowered.launch.shared_bytes <= limit:
            break
        if lowered.launch.shared_axis is not None:
            attempt = attempt.without("share-block")
        elif slots > 1:
            attempt = replace(attempt, remarks=[], max_stages=slots - 1)
        elif lowered.launch.tensor_maps or slots:
            attempt = attempt.without("tma", "tma-store", "producer-copies")
        elif attempt.enabled("reread"):
            attempt = attempt.without("reread")
        elif (wgmma := _first_wgmma(lowered)) and _operands_fit(optimised, limit):
            context.missed("wgmma", wgmma.location, "its operands do not fit in shared memory")
            attempt = first.without("wgmma")  # `mma` keeps computed operands in registers
        else:
            raise _too_large(lowered, limit)
    if attempt.max_stages < MAX_STAGES:
        reason = f"num_stages is lowered to {attempt.max_stages} to fit in shared memory"
        attempt.missed("pipeline", None, reason)
    context.remarks += dict.fromkeys(attempt.remarks)
    return lowered


def run_passes(
    passes: Sequence[Pass], kernel: Kernel, context: Context, observe: Observer | None = None
) -> Kernel:
    """Changes the kernel in place."""
    for name, run, level in passes:
        if name not in OPTIMISATIONS or context.enabled(name):
            run(kernel, context)
            _verify(kernel, level, context, f"the pass `{name}`")
            if observe:
                observe(name, kernel)
    return kernel


def _optimised(
    kernel: Kernel, passes: Sequence[Pass], context: Context, observe: Observer | None
) -> Kernel:
    _verify(kernel, "tile", context, "the front end")
    return run_passes(passes, kernel.clone(), context, observe)


def _verify(kernel: Kernel, level: Level, context: Context, maker: str) -> None:
    if context.verifies:
        try:
            verify(kernel, level)
            verify_layouts(kernel, level, context.options.num_warps)
        except CompilerBugError as error:
            raise CompilerBugError(f"{maker} leaves {error}") from None


def _first_wgmma(kernel: Kernel) -> Op | None:
    return next((op for op in kernel.body.walk() if op.name == "wgmma"), None)


def _operands_fit(kernel: Kernel, limit: int) -> bool:
    """One dot's at a time. Larger ones would spill from any registers, and compile slowly."""
    return all(Dot(op).factor_bytes <= limit for op in kernel.body.walk() if op.name == "dot")


def _too_large(kernel: Kernel, limit: int) -> KernelError:
    buffers = [op for op in kernel.body.walk() if op.name == "shared_buffer"]
    return KernelError(
        "launch",
        "resource",
        f"the kernel needs {kernel.launch.shared_bytes} bytes of shared memory, "
        f"and this GPU has {limit}",
        max(buffers, key=lambda op: op.attrs["bytes"]).location,
        hint="use smaller blocks",
    )
