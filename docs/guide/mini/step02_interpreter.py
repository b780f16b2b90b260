"""Step 2: running tile IR. Every value is a flat list, and a scalar is a list of one."""

from __future__ import annotations

import itertools
from typing import Any

from .ir import ELEMENTWISE, VIEWS, Kernel, KernelError, Op, reduced_index, source_index
from .values import bind, compute, rounded

Program = tuple[int, ...]  # its number along each of the grid's three axes


def execute(op: Op, args: list[list[Any]], program: Program) -> list[Any]:
    """The elements of one instruction's result, given those of its arguments."""
    # BEGIN ANSWER
    if op.name == "const":
        return [op.attr] * op.type.size
    if op.name == "program_id":
        return [program[op.attr]]
    if op.name == "arange":
        return list(range(op.attr, op.attr + op.type.size))
    if op.name in ELEMENTWISE:
        return compute(op.name, op.type.dtype, args)
    if op.name == "load":
        return [pointer.read() if on else other for pointer, on, other in zip(*args, strict=True)]
    if op.name == "store":
        for pointer, value, on in zip(*args, strict=True):
            if on:
                pointer.write(value)
        return []
    return other_instruction(op, args)
    # END ANSWER


def run_program(ops: list[Op], values: dict[Op, list[Any]], program: Program) -> None:
    """Run instructions in order, and keep each one's result in `values`."""
    # BEGIN ANSWER
    for op in ops:
        if op.name == "for":
            run_loop(op, values, program)
        elif op.name != "param":
            values[op] = execute(op, [values[arg] for arg in op.args], program)
    # END ANSWER


def other_instruction(op: Op, args: list[list[Any]]) -> list[Any]:
    if op.name in VIEWS:
        return [args[0][source_index(op, index)] for index in range(op.type.size)]
    if op.name == "gather":
        if not all(0 <= index < len(args[0]) for index in args[1]):
            raise KernelError("an index of tl.gather is outside the tile")
        return [args[0][index] for index in args[1]]
    if op.name == "reduce":
        totals: dict[int, list[Any]] = {}
        for index, value in enumerate(args[0]):
            at = reduced_index(op, index)
            both = [totals.get(at, []), [value]]
            totals[at] = compute(op.attr[0], op.type.dtype, both) or [value]
        return [totals[at][0] for at in range(op.type.size)]
    if op.name == "dot":
        (a, b, acc), (depth, columns) = args, op.args[1].type.shape
        for index in range(len(acc := list(acc))):
            row, column = divmod(index, columns)
            acc[index] += sum(a[row * depth + k] * b[k * columns + column] for k in range(depth))
        return rounded("f32", acc)
    raise KernelError(f"the interpreter has no rule for `{op.name}`")


def run_loop(loop: Op, values: dict[Op, list[Any]], program: Program) -> None:
    start, stop = (values[arg][0] for arg in loop.args)
    values.update({carry: values[carry.args[0]] for carry in loop.carried})
    for counter in range(start, stop, loop.attr):
        values[loop] = [counter]
        run_program(loop.body, values, program)
        values.update({carry: values[carry.args[1]] for carry in loop.carried})


def programs(grid: tuple[int, ...]) -> list[Program]:
    return list(itertools.product(*map(range, (*grid, 1, 1)[:3])))


def interpret(kernel: Kernel, grid: tuple[int, ...], arguments: dict[str, Any]) -> None:
    for program in programs(grid):
        values = {param: [value] for param, value in bind(arguments, kernel.params).items()}
        run_program(kernel.body, values, program)
