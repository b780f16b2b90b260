"""Rules for branches and loops. Variables that they carry are named c1, c2 and so on."""

from __future__ import annotations

import math
from dataclasses import replace

from tilespec.fuzz.generate import indices, memory
from tilespec.fuzz.generate.writer import EXACT_UP_TO, SMALL, Index, Writer, rule
from tilespec.fuzz.program import Statement, Variable

_DEEPEST = 2
_MOST_TRIPS = 6


def _carry(writer: Writer) -> list[Variable]:
    """Each float starts SMALL, and has room to grow by that much in every iteration."""
    carried = []
    for _ in range(writer.pick([1, 1, 2])):
        first = writer.operand()
        first = first if writer.any_floats else writer.within(first, SMALL)
        is_bounded = first.is_float and not writer.any_floats
        bound = first.bound and SMALL * (_MOST_TRIPS + 1) if is_bounded else None
        assert (bound or 0) <= EXACT_UP_TO.get(first.dtype, 0)
        carried.append(replace(first, name=writer.name("c"), bound=bound))
        writer.line(f"{carried[-1]} = {first}")
    return carried


def _body(writer: Writer, carried: list[Variable]) -> None:
    writer.variables += carried
    writer.apply_rules(writer.rng.randint(0, 3))
    updates = []
    for variable in carried:
        value = writer.operand([variable.dtype], variable.shape)
        value = value if writer.any_floats else writer.within(value, SMALL)
        updates.append(f"{variable} {writer.pick(['=', '+=', '+='])} {value}")
    for update in updates:
        writer.line(update)
    memory.store_unused(writer)


def _release(writer: Writer, carried: list[Variable]) -> None:
    for variable in carried:
        writer.like(variable, variable.name)


@rule(1)
def branch(writer: Writer) -> None:
    if writer.depth >= _DEEPEST:
        return
    condition = writer.operand(["int1"], ()) if writer.chance(0.4) else indices.mask(writer, ())
    carried, blocks = _carry(writer), []
    for _ in range(writer.pick([1, 2])):
        with writer.block() as block:
            _body(writer, carried)
        blocks.append(tuple(block))
    body, orelse = (*blocks, ())[:2]
    writer.statements.append(Statement(f"if {condition}:", None, body, orelse))
    _release(writer, carried)


def loop_options(writer: Writer) -> str:
    choices = ["num_stages=1", "num_stages=2", "num_stages=4", "loop_unroll_factor=2"]
    return writer.pick([*choices, "loop_unroll_factor=3", "flatten=True", "disable_licm=True"])


@rule(2)
def loop(writer: Writer) -> None:
    if writer.depth >= _DEEPEST:
        return
    carried, name = _carry(writer), writer.name("i")
    low, step = writer.pick([0, 0, 0, 1, 2]), writer.pick([1, 1, 1, 2, 3])
    high = low + writer.pick([0, 1, 2, 3, 3, 4])
    stop = writer.number(high, 0.7)
    if writer.chance(0.3):
        stop, high = f"{stop} + tl.program_id(0)", high + writer.grid[0] - 1
    bounds = f"{writer.number(low, 0.2)}, {stop}, {writer.number(step, 0.2)}"
    if writer.chance(0.2):
        bounds = f"{stop} - 1, {low - 1}, {writer.number(-step, 0.2)}"
    is_while = writer.chance(0.2)
    with writer.block(Index(name, low, max(low, high - 1))) as body:
        _body(writer, carried)
        if is_while:
            writer.line(f"{name} += {step}")
    if is_while:
        writer.line(f"{name} = {low}")
        head = f"while {name} < {stop}:"
    elif writer.chance(0.4):
        head = f"for {name} in tl.range({bounds}, {loop_options(writer)}):"
    else:
        head = f"for {name} in range({bounds}):"
    writer.statements.append(Statement(head, None, tuple(body), once=f"{name} = {low}"))
    _release(writer, carried)


@rule(0.2)
def leave_early(writer: Writer) -> None:
    if writer.depth == 0:
        condition = f"(tl.program_id(0) == 1) & {indices.mask(writer, ())}"
        writer.statements.append(Statement(f"if {condition}:", body=(Statement("return"),)))


@rule(0.7)
def stream(writer: Writer) -> None:
    """A loop that advances pointers and sums what they point at: the kind that is prefetched."""
    if writer.depth >= _DEEPEST:
        return
    shape, dtype = writer.shape(writer.pick([1, 2])), writer.pick(["float32", "float16", "int32"])
    size, trips = math.prod(shape), writer.rng.randint(1, _MOST_TRIPS)
    step = size + writer.pick([0, 0, 1, 16])
    length = writer.rng.randint((trips - 1) * step + 1, trips * step)
    array, pointers, name, end = (
        writer.input(dtype, length),
        writer.name("p"),
        writer.name("i"),
        writer.number(length, 0.8),
    )
    total = Variable(writer.name("c"), dtype, shape, None if writer.any_floats else SMALL * trips)
    offsets = indices.row_major(shape)
    writer.line(f"{pointers} = {array} + {offsets}")
    writer.line(f"{total} = tl.zeros({shape}, tl.{dtype})")
    with writer.block() as body:
        text = f"tl.load({pointers}, mask={offsets} < {end} - {name}, other={writer.pick([0, 1])})"
        loaded = writer.define(text, dtype, shape, total.bound and SMALL)
        writer.line(f"{total} += {loaded}")
        writer.apply_rules(writer.pick([0, 0, 1, 2]))
        memory.store_unused(writer)
        writer.line(f"{pointers} += {step}")
    head = f"for {name} in range(0, {end}, {step}):"
    writer.statements.append(Statement(head, None, tuple(body), once=f"{name} = 0"))
    _release(writer, [total])
