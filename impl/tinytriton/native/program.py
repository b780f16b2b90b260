"""Writes the LLVM function that runs one program: its steps in order, and its control flow."""

from __future__ import annotations

import math
from functools import partial

from tinytriton.analysis.effects import ATOMICS, effects_of
from tinytriton.analysis.flow import count_uses
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import I32, I64
from tinytriton.ir.views import Branch, Dot, Loop
from tinytriton.native import combining, effects, nests
from tinytriton.native.buffers import Buffer, Scratch
from tinytriton.native.casts import bits_of
from tinytriton.native.dots import panel_order, write_dot
from tinytriton.native.elements import Elements
from tinytriton.native.frames import (
    ENTRY,
    Launch,
    Record,
    Thread,
    burn_fuel,
    call,
    leave_if,
    nanoseconds,
)
from tinytriton.native.fusion import Plan, Step
from tinytriton.native.indices import LANE_BITS, log2
from tinytriton.native.processors import Processor
from tinytriton.native.vectors import Code, Vector
from tinytriton.options import Context

_WRITERS = {
    "store": nests.write_store,
    "asm": nests.write_assembly,
    "reduce": combining.write_reduction,
    "scan": combining.write_scan,
    "histogram": combining.write_histogram,
    "dot": write_dot,
}
# One thread runs the whole program, in order, and launches do not overlap.
_WITHOUT_CODE = ("barrier", "assume", "grid_dependency", "yield")


def is_wait(op: Op) -> bool:
    """Whether it is a loop that may be waiting for another program."""
    inside = (each for each in op.inside() if each.name != "copy")
    watches = (x.name in ATOMICS or (effects_of(x).reads and effects_of(x).orders) for x in inside)
    return op.name == "while" and any(watches)


class Program:
    def __init__(self, kernel: Kernel, context: Context, processor: Processor) -> None:
        self.sites: list[effects.Site] = []
        self.scratch = Scratch()
        self._plan, self._code, self._context = Plan(kernel, context), Code(processor), context
        self._elements = Elements(self._code, self._plan, context)
        self._launch, self._thread = Record(self._code, "%launch"), Record(self._code, "%thread")
        self._uses = count_uses(kernel.body)
        self._offsets: dict[Value, int] = {}
        self._is_waiting = False
        self._enter(kernel)
        self._write(kernel.body)
        self._code.do("ret i64 0")
        parameters = (
            "ptr %launch, ptr %thread, ptr noalias align 64 %scratch, i32 %x, i32 %y, i32 %z"
        )
        self.text = self._code.module(self._code.function(ENTRY, parameters))

    def _enter(self, kernel: Kernel) -> None:
        code, elements = self._code, self._elements
        elements.program_id = [Vector(code, f"%{axis}", I32) for axis in "xyz"]
        elements.grid = [self._launch[Launch.GRID_X + axis].resize(I32) for axis in range(3)]
        for word, parameter in enumerate(kernel.body.args, Launch.ARGUMENTS):
            cell = Buffer(code, self._launch.pointer(word), parameter.type.element)
            elements.scalars[parameter] = cell.load(code.constant(0))

    def _write(self, block: Block) -> None:
        for step in self._plan.steps[block]:
            for op in (*step.members, step.root):
                for value in filter(self._plan.kept.__contains__, op.results):
                    self._give_buffer(value)
            self._elements.width = 1
            self._code.locate(step.root.location)
            self._write_step(step)
            for value in step.ends:
                if value not in self._plan.owners and self._context.enabled("reuse-scratch"):
                    self.scratch.release(value.type, self._offsets[value])
                    self._context.applied("reuse-scratch", None, "dead tiles give up their memory")

    def _give_buffer(self, value: Value) -> None:
        owner = self._plan.owners.get(value, value)
        if owner not in self._offsets:
            self._offsets[owner] = self.scratch.allocate(owner.type)
        start = self._code.offset("%scratch", self._code.constant(self._offsets[owner]))
        order = () if value in self._plan.owners else self._order(value)
        self._elements.buffers[value] = Buffer(self._code, start, value.type.element, order)

    def _order(self, value: Value) -> tuple[int, ...]:
        """Of the bits of its index, in its buffer. Empty for row-major."""
        op = value.op
        if op and op.attrs.get("panels"):
            return panel_order(self._elements, value.type)
        if op and op.name == "load" and value in self._plan.crossed:
            # In strips, a walk across the rows does not land in a few sets of the cache.
            along = self._plan.lane_bits(op)
            across = [at for at in range(log2(value.type.size)) if at not in along]
            return (*along[:LANE_BITS], *across, *along[LANE_BITS:])
        return ()

    def _write_step(self, step: Step) -> None:
        op, elements = step.root, self._elements
        match op.name:
            case "for":
                self._write_for(Loop(op))
            case "while":
                self._write_while(Loop(op))
            case "if":
                yes, no = (partial(self._run, region) for region in op.regions)
                self._bind(
                    op.results, self._code.either(elements.at(Branch(op).condition), yes, no)
                )
            case "assert":
                effects.write_assertion(elements, step, self._thread, self.sites)
            case "print":
                effects.write_print(elements, step, self._launch, self._thread, self.sites)
            case "special":
                is_clock = op.attrs["register"] == "globaltimer"
                value = nanoseconds(self._code) if is_clock else self._code.constant(0)
                elements.scalars[op.result] = value.resize(op.result.type.element)
            case name if name not in _WITHOUT_CODE:
                _WRITERS.get(name, nests.write_elementwise)(elements, step)
        if op.name == "store" or (op.name in ATOMICS and not self._uses[op.result]):
            self._note_progress()

    def _scalars(self, values: list[Value]) -> list[Vector]:
        self._elements.width = 1
        return [self._elements.at(value) for value in values if not value.type.shape]

    def _bind(self, values: list[Value], scalars: list[Vector]) -> None:
        """Scalars are carried in registers, and tiles in the buffers that they share."""
        names = [value for value in values if not value.type.shape]
        self._elements.scalars.update(zip(names, scalars, strict=True))
        for value in values:
            if value.type.shape:
                self._give_buffer(value)

    def _run(self, region: Block) -> list[Vector]:
        self._write(region)
        return self._scalars(region.yielded)

    def _iterate(self, loop: Loop, carried: list[Vector]) -> list[Vector]:
        self._bind(loop.carried, carried)
        following, buffers = self._run(loop.body), self._elements.buffers
        for argument, value in zip(loop.carried, loop.following, strict=True):
            if value.type.shape and value not in self._plan.owners:
                ends = (("ptr", buffers[each].start) for each in (argument, value))
                size = "i64", value.type.bytes
                self._code.call("void", "llvm.memcpy.p0.p0.i64", *ends, size, ("i1", 0))
        if self._is_waiting:
            status = call(self._code, self._thread[Thread.WAIT], "ptr %launch", "ptr %thread")
        else:
            status = burn_fuel(self._thread, self._launch, self.work(loop.body))
        leave_if(status.differs(0), status)
        return following

    def _write_for(self, loop: Loop) -> None:
        """It counts the distance that is left, since the index may wrap after the last turn."""
        start, stop, step = self._scalars(loop.bounds)
        initial, forward = self._scalars(loop.initial), step > 0
        distance = bits_of(forward.select(stop - start, start - stop))
        stride = bits_of(forward.select(step, -step))

        def turn(state: list[Vector]) -> tuple[Vector, list[Vector]]:
            index, left, *carried = state
            self._elements.scalars[loop.index] = index
            following = self._iterate(loop, carried)
            return left > stride, [index + step, left - stride, *following]

        def run() -> list[Vector]:
            return self._code.do_while(turn, [start, distance, *initial])[2:]

        starts = forward.select(start < stop, (step < 0) & (start > stop))
        self._bind(loop.op.results, self._code.either(starts, run, lambda: initial))

    def _write_while(self, loop: Loop) -> None:
        test = loop.op.regions[0]

        def turn(carried: list[Vector]) -> tuple[Vector, list[Vector]]:
            self._bind(test.args, carried)
            (goes_on,) = self._run(test)
            return goes_on, self._code.either(
                goes_on, lambda: self._iterate(loop, carried), lambda: carried
            )

        was_waiting, self._is_waiting = self._is_waiting, self._is_waiting or is_wait(loop.op)
        self._bind(loop.op.results, self._code.do_while(turn, self._scalars(loop.initial)))
        self._is_waiting = was_waiting

    def _note_progress(self) -> None:
        if self._is_waiting:
            self._launch.update("add", Launch.PROGRESS, self._code.constant(1, I64))

    def work(self, block: Block) -> int:
        """About how many ops on vectors it takes, apart from its loops."""
        total = 0
        for step in self._plan.steps[block]:
            op = step.root
            if op.name == "if":
                total += max(map(self.work, op.regions))
            size = max((value.type.size for value in (*op.operands, *op.results)), default=1)
            ops = len(step.members) + (Dot(op).a.type.shape[-1] if op.name == "dot" else 1)
            total += (
                1 if op.name in ("for", "while", "yield") else ops * math.ceil(size / 2**LANE_BITS)
            )
        return total
