"""Runs many programs in one block, so that the producer loads for the next while one finishes."""

from __future__ import annotations

from tinytriton.analysis.effects import may_share_block
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import I32, U32, Type
from tinytriton.options import Context
from tinytriton.passes.emit import arithmetic, convert
from tinytriton.schedule.structure import inputs


def make_persistent(kernel: Kernel, context: Context) -> None:
    ops = list(kernel.body.walk())
    load = next((op for op in ops if op.name == "box_load"), None)
    if load is None:
        return
    if reason := _obstacle(kernel, ops):
        context.missed("persistent", load.location, reason)
        return
    context.applied("persistent", load.location, "each block runs programs until none is left")
    grid = [Value(Type(I32), name=f"grid_{axis}") for axis in "xyz"]
    original, outer = kernel.body.ops, Builder(kernel.body, load.location)
    kernel.body.ops = []
    kernel.body.args += grid
    kernel.divisors += (1, 1, 1)
    kernel.attrs["persistent"] = True
    sides = [convert(outer, side, Type(U32)) for side in grid]
    total = arithmetic(outer, "mul", arithmetic(outer, "mul", sides[0], sides[1]), sides[2])
    first, step = (
        convert(outer, outer.value(name, (), Type(I32), axis=0), Type(U32))
        for name in ("program_id", "num_programs")
    )
    with outer.inside(Block([Type(U32)])) as body:
        rest = arithmetic(outer, "div", body.args[0], sides[0])
        ids = [
            convert(outer, arithmetic(outer, name, number, side), Type(I32))
            for name, number, side in [
                ("rem", body.args[0], sides[0]),
                ("rem", rest, sides[1]),
                ("div", rest, sides[1]),
            ]
        ]
    body.ops += original
    replacements = {"program_id": ids, "num_programs": grid}
    body.substitute(
        {
            op.result: replacements[op.name][op.attrs["axis"]]
            for op in ops
            if op.name in replacements
        }
    )
    outer.op("for", [first, total, step], (), [body], independent=True)
    outer.op("yield")


def _obstacle(kernel: Kernel, ops: list[Op]) -> str | None:
    if not may_share_block(kernel):
        return "its programs may wait for each other"
    if any(op.name in ("print", "assert") for op in ops):
        return "its prints and assertions name the block that they run in"
    varying: set[Value] = set()
    for op in ops:
        steering = op.operands[:2] if op.name == "for" else op.operands[: op.name == "if"]
        has_dot = any(inner.name == "dot" for region in op.regions for inner in region.walk())
        if has_dot and not varying.isdisjoint(steering):
            return "its programs differ in length, which the hardware's scheduler balances better"
        if op.name == "program_id" or not varying.isdisjoint(inputs(op)):
            varying.update(op.results)
    return None
