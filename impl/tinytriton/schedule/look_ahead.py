"""Asks the L2 cache for what a loop will load some iterations later. That takes no registers.

    for ... (%i) {                      for ... (%i) {
      %x = load <by %i>         ->        fetch_to_l2 <by %i + 4 steps, if the loop gets there>
    }                                     %x = load <by %i>
                                        }

With few programs, as in a recurrence, each iteration waits out the memory's latency. With many,
the fetches only get in the way, unless the loads are narrow. So a kernel's first variant offers it.
The cache is coherent, and a fetch may pass any store.
"""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.analysis.affine import AffineForms, NotAffineError
from tinytriton.analysis.axes import AxisFacts, analyse_axes
from tinytriton.analysis.effects import is_plain_load
from tinytriton.analysis.flow import constant_range
from tinytriton.analysis.polynomials import Polynomial
from tinytriton.analysis.ranges import FewAndLong
from tinytriton.analysis.slices import backward_slice
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import I1, I64, Type
from tinytriton.ir.views import LOOPS, Access, Loop
from tinytriton.layout.accesses import Pattern, access_pattern
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic, convert, is_cheap, restrict_mask
from tinytriton.passes.prefetch import late_values
from tinytriton.passes.rotation import Rotation
from tinytriton.targets import WARP_SIZE

# With more warps than this, or more bytes in one iteration of all programs, the memory is busy.
MAX_WARPS_IN_GRID, MAX_BYTES_IN_GRID = 2048, 3 << 20
MIN_ITERATIONS = 32
FAR = 4  # iterations, for a loop that loads up to `_FEW_BYTES` per thread
_FEW_BYTES = 32
_FETCHED_BYTES = 64
_LONG_ROW_BYTES = 4096
_MAX_FETCHES = 2  # per thread, for one load


class _Candidate(NamedTuple):
    loop: Loop
    patterns: dict[Op, Pattern]  # of the loads to fetch for

    @property
    def bytes(self) -> int:
        return sum(op.result.type.bytes for op in self.patterns)


def look_ahead(kernel: Kernel, context: Context) -> None:
    loops = [Loop(op) for op in kernel.body.walk() if _is_long_and_plain(op)]
    facts = analyse_axes(kernel) if loops else {}
    candidates = [_Candidate(loop, _patterns(loop, facts, context)) for loop in loops]
    if not (candidates := [each for each in candidates if each.patterns]):
        return
    if context.options.takes_offer:
        few = _FEW_BYTES * context.options.num_warps * WARP_SIZE
        for each in candidates:
            _fetch(each, FAR if each.bytes <= few else 1, context)
        return
    _offer(kernel, candidates, context)
    # A later loop may well read what an earlier one has left in the cache.
    if len(loops) == 1 and any(_is_narrow(*each) for each in candidates[0].patterns.items()):
        _fetch(candidates[0], 1, context)


def _offer(kernel: Kernel, candidates: list[_Candidate], context: Context) -> None:
    forms, lengths = AffineForms(kernel), []
    for each in candidates:
        try:
            lengths.append(forms.counter(each.loop.op).operands[0] + 1)
        except NotAffineError:
            lengths.append(Polynomial.of(MIN_ITERATIONS))
    by_bytes = MAX_BYTES_IN_GRID // max(each.bytes for each in candidates)
    most = min(MAX_WARPS_IN_GRID // context.options.num_warps, by_bytes)
    kernel.require(offer=FewAndLong("look-ahead", most, MIN_ITERATIONS, tuple(lengths)))
    reason = f"it waits for a launch of up to {most} programs, with {MIN_ITERATIONS} iterations"
    context.missed("look-ahead", candidates[0].loop.op.location, reason)


def _is_long_and_plain(op: Op) -> bool:
    if op.name != "for" or op.attrs.get("num_stages") in (0, 1):
        return False
    indices = constant_range(op)
    is_long = indices is None or bool(indices[MIN_ITERATIONS - 1 :])
    return is_long and not any(inner.name in (*LOOPS, "dot") for inner in op.inside())


def _patterns(loop: Loop, facts: dict[Value, AxisFacts], context: Context) -> dict[Op, Pattern]:
    """A pattern's run is cut to what one fetch covers."""
    patterns = {}
    for load in _predictable(list(filter(is_plain_load, loop.body.ops)), loop):
        type = load.result.type
        pattern = access_pattern(load, facts, context) if type.shape else Pattern(0, 1, 1, 1)
        run = min(pattern.run, _FETCHED_BYTES // type.element.bytes)
        if type.size // run <= _MAX_FETCHES * context.options.num_warps * WARP_SIZE:
            patterns[load] = pattern._replace(run=run)
    return patterns


def _is_narrow(load: Op, pattern: Pattern) -> bool:
    """Whether one warp's instruction takes at most half a line of a long row."""
    size = load.result.type.element.bytes
    is_long = load.result.type.size * size >= _LONG_ROW_BYTES
    return is_long and pattern.run * size == _FETCHED_BYTES and pattern.vector * size <= 2


def _predictable(loads: list[Op], loop: Loop) -> list[Op]:
    """Those whose addresses move, and can be computed early and in any layout."""
    late, moving = late_values(loop), set(loop.body.args)
    chosen = []
    for load in loads:
        wanted = [Access(load).pointers, Access(load).mask]
        sources = backward_slice(wanted, is_cheap).values
        is_flexible = all(not v.type.shape or (v.op and is_cheap(v.op)) for v in sources)
        moves = not moving.isdisjoint(Rotation(loop).needed_for(wanted[:1]).values)
        if is_flexible and moves and late.isdisjoint(wanted):
            chosen.append(load)
    return chosen


def _fetch(candidate: _Candidate, distance: int, context: Context) -> None:
    loop, patterns = candidate
    rotation, builder = Rotation(loop), Builder(Block(), loop.op.location)
    operands = {load: [Access(load).pointers, Access(load).mask] for load in patterns}
    needed = rotation.needed_for((v for pair in operands.values() for v in pair), ever=True)
    following = rotation.following(needed)
    iteration: dict[Value, Value] = {}
    for _ in range(distance):
        index = arithmetic(builder, "add", iteration.get(loop.index, loop.index), loop.step)
        advanced = rotation.compute(builder, [*following.values()], iteration)
        iteration = {**dict(zip(following, advanced, strict=True)), loop.index: index}
    gets_there = _goes_on(builder, loop, distance)
    for load, pattern in patterns.items():
        context.applied("look-ahead", load.location, f"cached {distance} iterations early")
        attrs = {"axis": pattern.axis, "run": pattern.run}
        later = rotation.compute(builder, operands[load], iteration)
        fetch = Op("fetch_to_l2", later, attrs=attrs, location=load.location)
        restrict_mask(builder, fetch, gets_there)
        builder.block.ops.append(fetch)
    rotation.finish(builder.block, ())


def _goes_on(builder: Builder, loop: Loop, count: int) -> Value:
    """Whether that many more iterations follow this one."""
    index, stop, step = (convert(builder, v, Type(I64)) for v in (loop.index, loop.stop, loop.step))
    left, reach = arithmetic(builder, "sub", stop, index), arithmetic(builder, "mul", step, count)
    sizes = (builder.value("abs", [value], Type(I64)) for value in (left, reach))
    return builder.value("gt", sizes, Type(I1))
