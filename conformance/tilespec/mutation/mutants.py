"""The small changes that can be made to a Python file, each to one expression."""

from __future__ import annotations

import ast
import copy
import difflib
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

PROBE = "__reached__"

_PAIRS: list[tuple[type[ast.AST], type[ast.AST]]] = [
    (ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.In, ast.NotIn),
    (ast.Is, ast.IsNot), (ast.Add, ast.Sub), (ast.Mult, ast.FloorDiv), (ast.LShift, ast.RShift),
    (ast.BitAnd, ast.BitOr), (ast.And, ast.Or),
]  # fmt: skip
_OPERATORS = {
    **dict(_PAIRS),
    **{second: first for first, second in _PAIRS},
    ast.BitXor: ast.BitOr,
    ast.Mod: ast.FloorDiv,
}
_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any"}
# What only words a message or states a type cannot change a result.
_INERT_NODES = (ast.Assert, ast.Raise, ast.JoinedStr, ast.pattern)
_INERT_FIELDS = ("annotation", "returns", "decorator_list", "bases")
_INERT_CALLS = ("applied", "missed")


@dataclass(frozen=True)
class Mutant:
    file: str  # within the package
    line: int
    column: int
    start: int  # the expression's span, in bytes
    end: int
    replacement: str
    at_import: bool  # outside any function's body

    @property
    def id(self) -> str:
        return f"{self.file}:{self.line}:{self.column + 1}"

    def applied_to(self, source: bytes) -> bytes:
        return source[: self.start] + f"({self.replacement})".encode() + source[self.end :]

    def diff(self, source: bytes) -> str:
        before, after = source.decode(), self.applied_to(source).decode()
        lines = difflib.unified_diff(
            before.splitlines(), after.splitlines(), self.file, self.file, n=2, lineterm=""
        )
        return "\n".join(lines)


def sample_mutants(package: Path, parts: Sequence[str], count: int, seed: int) -> list[Mutant]:
    """Each possible mutation in the named folders or files is equally likely."""
    paths = [package / part for part in parts]
    files = sorted(
        {f for path in paths for f in ([path] if path.is_file() else path.rglob("*.py"))}
    )
    found = [
        mutant
        for file in files
        for mutant in mutants_of(file.relative_to(package).as_posix(), file.read_bytes())
    ]
    chosen = random.Random(seed).sample(found, min(count, len(found)))
    return sorted(chosen, key=lambda mutant: (mutant.file, mutant.start, mutant.end))


def mutants_of(file: str, source: bytes) -> Iterator[Mutant]:
    starts = [0, *accumulate(map(len, source.splitlines(keepends=True)))]
    for node, is_statement, at_import in _expressions(ast.parse(source), at_import=True):
        if (changed := _mutated(node, is_statement)) is not None:
            assert node.end_lineno is not None and node.end_col_offset is not None
            start = starts[node.lineno - 1] + node.col_offset
            end = starts[node.end_lineno - 1] + node.end_col_offset
            text = ast.unparse(changed)
            yield Mutant(file, node.lineno, node.col_offset, start, end, text, at_import)


def with_probes(source: bytes, mutants: dict[int, Mutant]) -> bytes:
    """The source, calling `PROBE(number)` just before it evaluates each mutant's expression."""
    insertions = [(m.end, 0, 0, b")") for m in mutants.values()]
    insertions += [(m.start, 1, -m.end, f"({PROBE}({n}) or ".encode()) for n, m in mutants.items()]
    for position, _, _, text in sorted(insertions, reverse=True):
        source = source[:position] + text + source[position:]
    return source


def _expressions(node: ast.AST, at_import: bool) -> Iterator[tuple[ast.expr, bool, bool]]:
    for field, value in ast.iter_fields(node):
        early = at_import and not (
            field == "body" and isinstance(node, ast.FunctionDef | ast.Lambda)
        )
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _INERT_FIELDS and not _is_inert(child):
                if isinstance(child, ast.expr):
                    yield child, isinstance(node, ast.Expr), early
                yield from _expressions(child, early)


def _is_inert(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(attr=name)) if name in _INERT_CALLS:
            return True
        case ast.keyword(arg="strict"):
            return True
    return isinstance(node, _INERT_NODES)


def _mutated(node: ast.expr, is_statement: bool) -> ast.expr | None:
    changed = copy.copy(node)
    match changed:
        case ast.Call() if is_statement:
            return ast.Constant(None)
        case ast.Call(func=ast.Name(id=name)) if name in _FUNCTIONS:
            changed.func = ast.Name(_FUNCTIONS[name])
        case ast.Compare(ops=[first, *rest]):
            changed.ops = [_OPERATORS[type(first)](), *rest]
        case ast.BinOp() | ast.BoolOp() if type(changed.op) in _OPERATORS:
            changed.op = _OPERATORS[type(changed.op)]()
        case ast.UnaryOp(op=ast.Not() | ast.USub()):
            return changed.operand
        case ast.Constant(value=bool(value)):
            return ast.Constant(not value)
        case ast.Constant(value=int(value)):
            return ast.Constant(value + 1)
        case _:
            return None
    return changed
