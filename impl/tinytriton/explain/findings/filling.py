"""How well the launch fits the GPU: its grid, its resident blocks, its threads and registers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tinytriton.explain.costs import LAUNCH_CYCLES, SPILLED, Work, Workload
from tinytriton.explain.findings.subject import Finding, Subject, counted
from tinytriton.ir.core import Op, Value
from tinytriton.ir.views import Dot, Loop
from tinytriton.targets import WARP_SIZE


def small_grid(subject: Subject) -> Iterator[Finding]:
    gpu, used, grid = subject.gpu, subject.resources, subject.variant.grid
    if not (grid and subject.accesses) or (programs := math.prod(grid)) * 2 > gpu.multiprocessors:
        return
    text = (
        f"the grid is too small to fill the GPU: {counted(programs, 'program')} for the "
        f"{gpu.multiprocessors} multiprocessors of {gpu.name}, each of which has room for "
        f"{counted(used.blocks, 'block')} (limited by {used.limited_by})"
    )
    loop = _main_loop(subject)
    fix = "Use smaller blocks along an axis that is not reduced, so that there are more programs"
    if loop and loop.location and _is_a_recurrence(loop):
        fix += f" (the loop on line {loop.location.user.line} has to run in order)"
    elif loop and loop.location:
        fix = f"Split the loop on line {loop.location.user.line} among more programs"
        fix += ", and combine their partial results" if _carried_numbers(loop) else ""
    relief = partial(_spread, bool(loop and _carried_numbers(loop)))
    yield Finding(None, text, f"{fix}, or launch more work at once.", relief, is_waste=False)


def _main_loop(subject: Subject) -> Op | None:
    """The outermost loop that runs most of the instructions, if one does."""
    activity = subject.variant.sample.activity
    costs = {at: work.instructions for at, work in activity.work.items()} if activity else {}
    for loop in subject.named("for").values():
        places = {op.location.user for op in (loop, *loop.regions[0].walk()) if op.location}
        if 2 * sum(costs.get(at, 0) for at in places) > sum(costs.values()):
            return loop
    return None


def _carried_numbers(loop: Op) -> set[Value]:
    """Results that build up, as opposed to addresses and to tiles loaded an iteration early."""
    return {
        argument
        for argument, next in zip(Loop(loop).carried, Loop(loop).following, strict=True)
        if argument.type.element.kind != "pointer"
        and (argument.type.element.kind == "float" or (next.op and next.op.name == "dot"))
        and not (next.op and next.op.name == "load")
    }


def _is_a_recurrence(loop: Op) -> bool:
    """Whether an iteration stores, reduces or multiplies what earlier ones computed.

    A running maximum does not count, as parts that used different ones can be rescaled.
    """
    nexts = dict(zip(Loop(loop).carried, Loop(loop).following, strict=True))
    derived = {v for v in _carried_numbers(loop) if not ((op := nexts[v].op) and op.name == "max")}
    for op in loop.inside():
        if not derived.isdisjoint(op.inputs()):
            is_factor = op.name == "dot" and not derived.isdisjoint(Dot(op).factors)
            if is_factor or op.name in ("store", "atomic", "reduce"):
                return True
            derived.update(op.results, *(region.args for region in op.regions))
    return False


def _spread(needs_combining: bool, old: Workload) -> Workload:
    parts = max(1, old.gpu.multiprocessors // old.programs)
    work = {at: w.times(1 / parts)._replace(setup=w.setup) for at, w in old.work.items()}
    launches = old.launches + (needs_combining and parts > 1)
    new = replace(old, programs=old.programs * parts, work=work, launches=launches)
    return new if old.cycles - new.cycles > LAUNCH_CYCLES else old  # or it is just a small job


def low_occupancy(subject: Subject) -> Iterator[Finding]:
    used, options = subject.resources, subject.options
    has_producer = used.threads > options.num_warps * WARP_SIZE  # its blocks are planned
    if has_producer or not subject.accesses or not subject.is_crowded:
        return
    if used.limited_by == "shared memory":
        need = f"{used.shared_bytes:,} bytes of shared memory"
        is_staged = any(
            r.optimisation == "pipeline" and r.applied for r in subject.compiled.remarks
        )
        fix = "Use smaller blocks, or a lower num_stages." if is_staged else "Use smaller blocks."
    elif used.limited_by == "registers":
        need = f"{used.registers} registers a thread"
        fix = (
            "Use more warps, or smaller blocks." if options.num_warps < 8 else "Use smaller blocks."
        )
    else:
        return
    text = (
        f"{need} leave room for only {counted(used.blocks, 'block')} on a multiprocessor, "
        "which has little else to do while a block waits"
    )
    yield Finding(None, text, fix, lambda old: replace(old, resident=2 * old.resident), False)


def idle_threads(subject: Subject) -> Iterator[Finding]:
    warps, ops = subject.options.num_warps, subject.compiled.tile_ir.body.walk()
    largest = max((value.type.size for op in ops for value in op.results), default=1)
    if 1 < largest < warps * WARP_SIZE and warps > 1:
        text = (
            f"{warps * WARP_SIZE} threads share tiles of at most {largest} elements, "
            "so most repeat another's work"
        )
        needed = -(-largest // WARP_SIZE)
        fix = f"Use num_warps={needed}."
        yield Finding(None, text, fix, partial(_with_warps, needed))


def _with_warps(warps: int, old: Workload) -> Workload:
    work = {at: w.times(warps / old.warps, "instructions", "l1") for at, w in old.work.items()}
    return replace(old, warps=warps, resident=min(32, old.resident * old.warps // warps), work=work)


def spills(subject: Subject) -> Iterator[Finding]:
    used, warps = subject.resources, subject.options.num_warps
    if used.spilled_bytes:
        text = (
            f"each thread spills {counted(used.spilled_bytes, 'byte')} to memory because its "
            f"tiles do not fit in {used.registers} registers"
        )
        more = f", or more warps than {warps}" if warps < 8 else ""
        more += ", or a higher maxnreg" if subject.options.maxnreg else ""
        yield Finding(
            None, text, f"Use smaller blocks{more}.", lambda w: w.changed(SPILLED, Work())
        )
