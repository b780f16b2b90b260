"""Step 3: rewriting a kernel for one thread, and running that a warp at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .ir import ELEMENTWISE, VIEWS, KernelError, Op, Type, source_index
from .lowering import Layout, Lowering, Registers, rule
from .machine import INSTRUCTIONS, LANES, Lanes, Warp
from .values import compute


def weighted_bits(low: Lowering, weights: Sequence[int]) -> Op:
    """Emit code that adds up `weights[bit]` for each bit that is set in the thread's number."""
    # BEGIN ANSWER
    total = low.const(0)
    for bit, weight in enumerate(weights):
        is_set = low.arithmetic("and", low.arithmetic("shr", low.thread, bit), 1)
        total = low.arithmetic("add", total, low.arithmetic("mul", is_set, weight))
    return total
    # END ANSWER


@rule("arange")
def lower_arange(low: Lowering, op: Op, layout: Layout) -> Registers:
    """Element i of an arange is `op.attr + i`."""
    # BEGIN ANSWER
    first = weighted_bits(low, layout.weights)
    return {offset: low.arithmetic("add", first, op.attr + offset) for offset in layout.offsets}
    # END ANSWER


@rule(*ELEMENTWISE, "const", "program_id", "param", "load", "store")
def lower_elementwise(low: Lowering, op: Op, layout: Layout) -> Registers:
    """The same instruction on scalars, once for each element that the thread holds."""
    # BEGIN ANSWER
    args = [low.registers(arg, layout) for arg in op.args]
    return {
        offset: low.emit(op.name, [arg[offset] for arg in args], Type(op.type.dtype), op.attr)
        for offset in layout.offsets
    }
    # END ANSWER


def execute(warp: Warp, op: Op, args: list[Lanes]) -> Lanes:
    """One instruction, in all 32 lanes of a warp."""
    # BEGIN ANSWER
    if op.name == "thread_id":
        return [warp.number * LANES + lane for lane in range(LANES)]
    if op.name == "program_id":
        return [warp.program[op.attr]] * LANES
    if op.name == "const":
        return [op.attr] * LANES
    if op.name in ELEMENTWISE:
        return compute(op.name, op.type.dtype, args)
    if op.name == "load":
        return [pointer.read() if on else other for pointer, on, other in zip(*args, strict=True)]
    if op.name == "store":
        for pointer, value, on in zip(*args, strict=True):
            if on:
                pointer.write(value)
        return []
    raise KernelError(f"the thread interpreter has no rule for `{op.name}`")
    # END ANSWER


@rule(*VIEWS)
def lower_view(low: Lowering, op: Op, layout: Layout) -> Registers:
    """No instructions: ask for the argument in the layout that puts each element where needed."""
    wanted = layout.mapped(op.args[0].type.size, lambda index: source_index(op, index))
    source = low.registers(op.args[0], wanted)
    return {offset: source[source_index(op, offset)] for offset in layout.offsets}


def run_warp(warp: Warp, ops: list[Op]) -> Iterator[None]:
    """A generator, which pauses at each barrier (step 5)."""
    values = warp.values
    for op in ops:
        if op.name == "param":
            continue
        args = [values[arg] for arg in op.args]
        warp.counts["instructions"] += op.name not in ("const", "pack", "pick")
        warp.counts[op.name] += 1
        if op.name == "barrier":
            yield
        elif op.name == "for":
            values.update({carry: values[carry.args[0]] for carry in op.carried})
            for counter in range(args[0][0], args[1][0], op.attr):
                values[op] = [counter] * LANES
                yield from run_warp(warp, op.body)
                values.update({carry: values[carry.args[1]] for carry in op.carried})
        else:
            values[op] = INSTRUCTIONS.get(op.name, execute)(warp, op, args)
            if op.name in ("load", "store", "load_wide", "store_wide", "copy"):
                masks = args[2 if op.name.startswith("store") else 1]
                sectors = {p.address // 32 for p, on in zip(args[0], masks, strict=True) if on}
                warp.counts["sectors"] += len(sectors)
