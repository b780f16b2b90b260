"""Cuts a failing program down, one step at a time, for as long as it still fails."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from tilespec.fuzz.generate.indices import row_major
from tilespec.fuzz.generate.memory import PROGRAM
from tilespec.fuzz.generate.writer import array_expression
from tilespec.fuzz.program import Program, Statement, Variable, names_in, walk, writes

Block = tuple[Statement, ...]


def shrink(program: Program, still_fails: Callable[[Program], bool]) -> Program:
    tried = {_identity(program)}
    while True:
        for candidate in map(Program.pruned, _simpler(program)):
            if _identity(candidate) not in tried and candidate.outputs:
                tried.add(_identity(candidate))
                if still_fails(candidate):
                    program = candidate
                    break
        else:
            return program


def _identity(program: Program) -> object:
    return program.source, program.grid, program.variant, *program.launch.items()


def _simpler(program: Program) -> Iterator[Program]:
    """The boldest steps come first."""
    statements, variant = program.statements, program.variant
    for position, statement in enumerate(statements):
        if (variable := statement.defines) and "out" not in program.outputs:
            yield _ending_at(program, statements[: position + 1], variable)
    arguments = dict(program.arguments)
    variables = {s.defines.name: s.defines for s in walk(statements) if s.defines}

    def replacements(statement: Statement) -> Iterator[Block]:
        if statement.text.endswith(":"):
            yield ()
            yield (*([Statement(statement.once)] if statement.once else []), *statement.body)
            yield statement.orelse
        elif variable := statement.defines:
            for text in _simpler_values(statement, variable, variables, arguments):
                yield (replace(statement, text=f"{variable} = {text}"),)
        elif writes(statement) or statement.text.startswith("c"):
            yield ()

    for edited in _edits(statements, replacements):
        yield replace(program, statements=edited, arguments=dict(arguments))
    for fewer in (
        frozenset[str](),
        *(variant.disable - {name} for name in sorted(variant.disable)),
    ):
        yield replace(program, variant=replace(variant, disable=fewer))
    yield replace(program, variant=replace(variant, arch=None))
    yield replace(program, grid=(1, 1))
    yield replace(program, launch=program.launch | {"num_stages": 1})
    yield replace(program, launch=program.launch | {"num_warps": 1})


def _edits(block: Block, replacements: Callable[[Statement], Iterator[Block]]) -> Iterator[Block]:
    """The block with one statement at any depth replaced, the last ones first."""
    for position, statement in reversed(list(enumerate(block))):
        head, tail = block[:position], block[position + 1 :]
        for new in replacements(statement):
            yield (*head, *new, *tail)
        for body in _edits(statement.body, replacements):
            yield (*head, replace(statement, body=body), *tail)
        for orelse in _edits(statement.orelse, replacements):
            yield (*head, replace(statement, orelse=orelse), *tail)


def _ending_at(program: Program, statements: Block, variable: Variable) -> Program:
    """Stores just that variable, in the plainest way."""
    size = math.prod(variable.shape)
    store = Statement(
        f"tl.store(out + {PROGRAM} * {size} + {row_major(variable.shape)}, {variable})"
    )
    out = {"out": f"np.ones({size * math.prod(map(int, program.grid))}, {variable.dtype})"}
    return replace(program, statements=(*statements, store), arguments=program.arguments | out)


def _simpler_values(
    statement: Statement,
    variable: Variable,
    variables: dict[str, Variable],
    arguments: dict[str, str],
) -> Iterator[str]:
    """One of its operands, or a plain load. Neither has a greater bound."""
    plain = f"plain_{variable}"
    if plain in (names := names_in([statement])):
        return
    for name in sorted(names - {variable.name}):
        operand = variables.get(name)
        same_type = operand and (operand.dtype, operand.shape) == (variable.dtype, variable.shape)
        if operand and same_type and (operand.bound or math.inf) <= (variable.bound or math.inf):
            yield name
    arguments[plain] = array_expression(
        variable.dtype, math.prod(variable.shape), int(variable.name[1:])
    )
    yield f"tl.load({plain} + {row_major(variable.shape)})"
