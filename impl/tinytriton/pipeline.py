"""The whole compiler between the front end and LLVM, in order."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tinytriton.errors import KernelError
from tinytriton.ir.core import Kernel
from tinytriton.layout.assign import assign_layouts
from tinytriton.lowering.lower import lower_to_threads
from tinytriton.options import OPTIMISATIONS, Context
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
from tinytriton.schedule.hoisting import start_dots_early
from tinytriton.schedule.induction import carry_scalars
from tinytriton.schedule.instructions import choose_instructions
from tinytriton.schedule.overlap import overlap_dots
from tinytriton.schedule.pairing import pair_blocks
from tinytriton.schedule.persistent import make_persistent
from tinytriton.schedule.pipelining import pipeline_loops, prefetch_the_rest
from tinytriton.schedule.roles import specialise_warps
from tinytriton.schedule.turns import take_turns

Observer = Callable[[str, Kernel], None]


class Pass(NamedTuple):
    name: str  # one that is in OPTIMISATIONS can be turned off
    run: Callable[[Kernel, Context], None]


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
    Pass("instructions", choose_instructions),
    Pass("bulk-copies", use_bulk_copies),
    Pass("induction", carry_scalars),  # after bulk-copies, which reads the loops as written
    Pass("cleanup", drop_unused),
    Pass("hoisting", start_dots_early),
    Pass("persistent", make_persistent),
    Pass("multicast", pair_blocks),
    Pass("pipeline", pipeline_loops),
    Pass("prefetch-operands", prefetch_the_rest),
    Pass("roles", specialise_warps),
    Pass("cleanup", drop_unused),
    Pass("layouts", assign_layouts),
    Pass("overlap", overlap_dots),  # after layouts, whose conversions also read slots
    Pass("turns", take_turns),
    Pass("threads", lower_to_threads),
)

MAX_STAGES = 16


def optimise(kernel: Kernel, context: Context, stop_after: str | None = None) -> Kernel:
    """An optimised copy of the tile IR."""
    count = TILE_PASS_NAMES.index(stop_after) + 1 if stop_after else len(TILE_PASSES)
    return _run(TILE_PASSES[:count], kernel.clone(), context, None)


def lower(kernel: Kernel, context: Context, observe: Observer | None = None) -> Kernel:
    """Thread IR. While it needs too much shared memory, it is scheduled again more frugally."""
    optimised = _run(TILE_PASSES, kernel.clone(), context, observe)
    limit, stages = context.options.target.shared_bytes, MAX_STAGES
    attempt = Context(context.options)
    while True:
        lowered = optimised.clone()
        lowered.attrs["max_stages"] = stages
        _run(SCHEDULING, lowered, attempt, observe)
        del lowered.attrs["max_stages"]
        slots = lowered.attrs.pop("slots")
        if lowered.attrs["shared_bytes"] <= limit:
            break
        if slots > 1:
            stages, attempt = slots - 1, Context(attempt.options)
        elif attempt.enabled("tma") and "tensor_maps" in lowered.attrs:
            attempt = attempt.without("tma", "tma-store")
        else:
            raise _too_large(lowered, limit)
    if stages < MAX_STAGES:
        attempt.missed(
            "pipeline", None, f"num_stages is lowered to {stages} to fit in shared memory"
        )
    context.remarks += dict.fromkeys(attempt.remarks)
    return lowered


def _run(
    passes: tuple[Pass, ...], kernel: Kernel, context: Context, observe: Observer | None
) -> Kernel:
    for name, run in passes:
        if name not in OPTIMISATIONS or context.enabled(name):
            run(kernel, context)
            if observe:
                observe(name, kernel)
    return kernel


def _too_large(kernel: Kernel, limit: int) -> KernelError:
    buffers = [op for op in kernel.body.walk() if op.name == "shared_buffer"]
    return KernelError(
        "launch",
        "resource",
        f"the kernel needs {kernel.attrs['shared_bytes']} bytes of shared memory, "
        f"and this GPU has {limit}",
        max(buffers, key=lambda op: op.attrs["bytes"]).location,
        hint="use smaller blocks",
    )
