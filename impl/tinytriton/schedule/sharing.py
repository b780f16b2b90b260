"""Runs two programs of small tiles in one block, so that what both need is loaded only once.

    %id = program_id {axis=0}           %id, %id2 = <the ids of a pair>
    for ... {                           for ... {
      %a = load <by %id>                  %a = load <by %id>
      %b = load ...             ->        %b = load ...
      %sum = dot %a, %b, %acc             %sum = dot %a, %b, %acc
    }                                     %a2 = load <by %id2>
                                          %sum2 = dot %a2, %b, %acc2
                                        }

Most launches have too few programs for that, so a kernel's first variant only offers it.
"""

from __future__ import annotations

import math
from functools import partial
from itertools import permutations

from tinytriton.analysis.affine import all_conditions, not_negative
from tinytriton.analysis.effects import block_obstacle, is_plain_load, is_pure, may_write
from tinytriton.analysis.flow import holds_dot
from tinytriton.analysis.neighbours import Pairing, pairings
from tinytriton.analysis.polynomials import ONE, Atom, Polynomial
from tinytriton.analysis.pressure import Pressure
from tinytriton.analysis.ranges import Preconditions
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.tile_ops import CONTROL
from tinytriton.ir.types import I32, Type
from tinytriton.ir.views import LOOPS, Dot, Loop, steering, unpermuted
from tinytriton.layout.dots import choose_instruction
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic
from tinytriton.schedule.structure import Structure

MAX_PRESSURE, MAX_OPERAND_BYTES = 48, 32 << 10  # of one program
# Half as many still fill a large GPU. Either is enough.
MIN_PROGRAMS, MIN_WARPS_IN_GRID = 1024, 4096
_LARGE_OPERAND_BYTES = 16 << 10


def share_block(kernel: Kernel, context: Context) -> None:
    if not any(op.name == "dot" for op in kernel.body.walk()):
        return
    structure, warps = Structure(kernel, context), context.options.num_warps
    dots = [op for op in structure.ops if op.name == "dot" and structure.loops_around(op)]
    if not dots or any(choose_instruction(op, context)[0] == "fma" for op in dots):
        return
    # Any other loop gains little, and would need the registers of two programs.
    loops = [op for op in structure.ops if op.name in LOOPS]
    if any(len({*dots}.intersection(loop.inside())) != 1 for loop in loops):
        return
    if max(Pressure(kernel, warps).peaks[structure.blocks[op]] for op in dots) > MAX_PRESSURE:
        return
    if (operand_bytes := max(Dot(dot).factor_bytes for dot in dots)) > MAX_OPERAND_BYTES:
        return
    location = dots[0].location
    saving = partial(_saving, dots=dots, structure=structure)
    # Among equals, distant programs measured faster than adjacent ones.
    pairing = max(reversed([*pairings(kernel)]), key=saving, default=None)
    if pairing is None or not saving(pairing):
        context.missed("share-block", location, "no two programs are known to load one operand")
        return
    if reason := block_obstacle(kernel):
        context.missed("share-block", location, reason)
        return
    least = min(MIN_PROGRAMS, MIN_WARPS_IN_GRID // warps)
    if operand_bytes >= _LARGE_OPERAND_BYTES:  # few such blocks fit, so they need more rounds
        least *= 2
    least = max(least, 2 * kernel.launch.min_programs)
    programs = math.prod((Polynomial.of(Atom("num_programs", n)) for n in range(3)), start=ONE)
    enough = not_negative(programs - least, f"it has under {least} programs")
    checks = Preconditions("share-block", (enough, *all_conditions(pairing.conditions)))
    if not context.options.takes_offer:
        kernel.require(offer=checks)
        reason = f"it waits for a launch of {least} programs or more that fall into pairs"
        context.missed("share-block", location, reason)
        return
    context.applied("share-block", location, "two programs run in one block, and share an operand")
    kernel.require(shared_axis=pairing.axis, sharing=checks, reordered=True)
    _Merger(pairing).merge(kernel.body)


def _saving(pairing: Pairing, dots: list[Op], structure: Structure) -> int:
    """The elements of operands that are then loaded once and not twice."""
    if any(holds_dot(op) and _diverges(op, pairing) for op in structure.ops):
        return 0
    total = 0
    for dot in dots:
        loop = structure.loops_around(dot)[0]
        for shared, own in permutations(Dot(dot).factors):
            is_shared = pairing.differing & {shared, own} == {own}
            is_large = 2 * shared.type.size >= own.type.size
            if is_shared and is_large and shared in loop.defined_inside():
                source = unpermuted(shared).op
                is_computed = source is not None and source.name != "load"
                total += shared.type.size * (2 if is_computed else 1)
    return total


def _diverges(op: Op, pairing: Pairing) -> bool:
    return not pairing.differing.isdisjoint(steering(op))


class _Merger:
    """Adds the second program's ops to the first's."""

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.second: dict[Value, Value] = {}  # of each value that differs

    def merge(self, block: Block) -> None:
        """The second program's ops come as late as they can, which keeps fewer tiles alive."""
        ops, block.ops = block.ops, []
        owed: list[Op] = []
        for op in ops:
            is_joint = op.name in CONTROL and not _diverges(op, self.pairing)
            if is_joint or (self.is_shared_load(op) and any(map(may_write, owed))):
                block.ops += owed
                owed = []
            if is_joint:
                self.merge_control(op)
            elif op.name == "program_id" and op.attrs["axis"] == self.pairing.axis:
                self.pair_ids(Builder(block, op.location), op)
            elif op.name == "num_programs" and op.attrs["axis"] == self.pairing.axis:
                pairs = Builder(block, op.location).value(op.name, (), Type(I32), **op.attrs)
                op.name, op.operands, op.attrs = "add", [pairs, pairs], {}
            elif self.differs(op.results) or not (is_pure(op) or is_plain_load(op)):
                owed.append(op.clone(self.second))
            block.ops.append(op)

    def differs(self, values: list[Value]) -> bool:
        return not self.pairing.differing.isdisjoint(values)

    def is_shared_load(self, op: Op) -> bool:
        return is_plain_load(op) and not self.differs(op.results)

    def merge_control(self, op: Op) -> None:
        """A loop or a branch that both programs run passes on the second's values too."""
        if op.name == "yield":
            return
        places = [at for at, value in enumerate(op.results) if value in self.pairing.differing]
        if op.name != "if":
            loop = Loop(op)
            op.operands += self.seconds(loop.initial, places)
            for region in op.regions:
                region.args += self.twins(loop.carried_in(region), places, None)
        for region in op.regions:
            self.merge(region)
        for region in op.regions if op.name == "if" else op.regions[-1:]:
            region.yielded.extend(self.seconds(region.yielded, places))
        op.results += self.twins(op.results, places, op)

    def seconds(self, values: list[Value], places: list[int]) -> list[Value]:
        return [self.second.get(values[at], values[at]) for at in places]

    def twins(self, values: list[Value], places: list[int], op: Op | None) -> list[Value]:
        for at in places:
            self.second[values[at]] = Value(values[at].type, op, values[at].name)
        return self.seconds(values, places)

    def pair_ids(self, builder: Builder, op: Op) -> None:
        """Makes `op` give the first program's id."""
        pair = first = builder.value("program_id", (), Type(I32), **op.attrs)
        if self.pairing.is_adjacent:
            first, distance = arithmetic(builder, "mul", pair, 2), builder.const(1, Type(I32))
        else:
            distance = builder.value("num_programs", (), Type(I32), **op.attrs)
        self.second[op.result] = arithmetic(builder, "add", first, distance)
        op.name, op.operands, op.attrs = "add", [first, builder.const(0, Type(I32))], {}
