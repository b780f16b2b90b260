"""Unrolls `for` loops: by `loop_unroll_factor` on request, and wholly when very short."""

from __future__ import annotations

from tinytriton.analysis.flow import constant_range, holds_dot
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.views import Loop
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic, convert, copy_iteration, distance_to_end, rewrite

SHORT_TRIPS = 4
SHORT_OPS = 128  # in all the copies of a loop that did not ask
MAX_OPS = 4096  # in all the copies of one that did


def unroll_loops(kernel: Kernel, context: Context) -> None:
    rewrite(
        kernel.body, lambda op, block: _unroll(op, block, context) if op.name == "for" else None
    )


def _unroll(loop: Op, block: Block, context: Context) -> list[Value] | None:
    """Appends copies of the body. Gives the loop's results if they replace it altogether."""
    builder, body = Builder(block, loop.location), loop.regions[0]
    factor, size = loop.attrs.pop("unroll", None) or 0, sum(1 for _ in body.walk())
    indices = constant_range(loop)
    if indices is not None and not indices[max(factor, SHORT_TRIPS) :]:
        trips = len(indices)
        is_short = not factor and trips * size <= SHORT_OPS and not holds_dot(loop)
        if trips <= 1 or is_short or (trips <= factor and trips * size <= MAX_OPS):
            carried = Loop(loop).initial
            for number in indices:
                index = builder.const(number, Loop(loop).index.type)
                carried = copy_iteration(builder, body, [index, *carried])
            context.applied("unroll", loop.location, f"replaced the loop by its {trips} iterations")
            return carried
    if factor > 1:
        if reason := _obstacle(loop, factor, size):
            context.missed("unroll", loop.location, reason)
        else:
            _peel_groups(builder, Loop(loop), factor)
            context.applied("unroll", loop.location, f"unrolled the loop {factor} times")
    return None


def _obstacle(loop: Op, factor: int, size: int) -> str | None:
    step = constant_of(Loop(loop).step)
    if not step:
        return "the step is not a constant"
    if abs(step) * factor >> (Loop(loop).step.type.element.bits - 1):
        return "the unrolled step would overflow"
    if factor * size > MAX_OPS:
        return f"the unrolled body would exceed {MAX_OPS} operations"
    return "a loop with a dot is pipelined instead" if holds_dot(loop) else None


def _peel_groups(builder: Builder, loop: Loop, factor: int) -> None:
    """Puts a loop over whole groups of iterations before `loop`, which then does the rest."""
    start, step, initial = loop.start, loop.step, loop.initial
    stride = constant_of(step) * factor
    groups = arithmetic(builder, "div", distance_to_end(builder, loop), abs(stride))
    covered = arithmetic(builder, "mul", convert(builder, groups, start.type), stride)
    middle = arithmetic(builder, "add", start, covered)
    with builder.inside(Block(arg.type for arg in loop.body.args)) as body:
        first, *carried = body.args
        for copy in range(factor):
            index = arithmetic(builder, "add", first, copy * constant_of(step)) if copy else first
            carried = copy_iteration(builder, loop.body, [index, *carried])
        builder.op("yield", carried)
    operands = (start, middle, builder.const(stride, start.type), *initial)
    main = builder.op("for", operands, [value.type for value in initial], [body], **loop.op.attrs)
    loop.restart(middle, main.results)
