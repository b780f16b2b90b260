"""Step 10: folding, common subexpressions and dead code. They work on both kinds of IR."""

from __future__ import annotations

from typing import Any

from .ir import EFFECTS, ELEMENTWISE, PURE, Op, walk
from .values import compute


def simplify(op: Op) -> Op | float | None:
    """What an elementwise `op` always equals: a number, one of its arguments, or else None."""
    # BEGIN ANSWER
    known = [arg.attr if arg.name == "const" else None for arg in op.args]
    if None not in known:
        value: float = compute(op.name, op.type.dtype, [[x] for x in known])[0]
        return value
    is_integer = op.type.dtype == "i32"
    if op.name == "mul" and 1 in known:
        return op.args[1 - known.index(1)]
    if op.name == "mul" and 0 in known and is_integer:
        return 0
    if op.name == "add" and 0 in known and is_integer:
        return op.args[1 - known.index(0)]
    return None
    # END ANSWER


def find_repeats(ops: list[Op], seen: dict[Any, Op], same: dict[Op, Op]) -> None:
    """Set `same[op] = earlier` for each instruction that repeats an earlier one."""
    # BEGIN ANSWER
    for op in ops:
        if op.name == "for":
            find_repeats(op.body, dict(seen), same)
        elif op.name in PURE:
            args = tuple(same.get(arg, arg) for arg in op.args)
            key = (op.name, args, op.type, repr(op.attr))
            if key in seen:
                same[op] = seen[key]
            else:
                seen[key] = op
    # END ANSWER


def find_needed(ops: list[Op]) -> set[Op]:
    """The instructions that have an effect, and all that those depend on."""
    # BEGIN ANSWER
    needed = set()
    waiting = [op for op in walk(ops) if op.name in EFFECTS]
    while waiting:
        op = waiting.pop()
        if op not in needed:
            needed.add(op)
            waiting += op.args
    return needed
    # END ANSWER


def fold(ops: list[Op]) -> list[Op]:
    same: dict[Op, Op] = {}
    for op in walk(ops):
        op.args = [same.get(arg, arg) for arg in op.args]
        simpler = simplify(op) if op.name in ELEMENTWISE else None
        if isinstance(simpler, Op):
            same[op] = simpler
        elif simpler is not None:
            op.name, op.args, op.attr = "const", [], simpler
    return _replaced(ops, same)


def cse(ops: list[Op]) -> list[Op]:
    same: dict[Op, Op] = {}
    find_repeats(ops, {}, same)
    return _replaced(ops, same)


def dce(ops: list[Op]) -> list[Op]:
    needed = find_needed(ops)
    return _without(ops, {op for op in walk(ops) if op not in needed and op.name != "param"})


def _replaced(ops: list[Op], same: dict[Op, Op]) -> list[Op]:
    for op in walk(ops):
        op.args = [same.get(arg, arg) for arg in op.args]
    return _without(ops, set(same))


def _without(ops: list[Op], unwanted: set[Op]) -> list[Op]:
    for op in ops:
        if op.name == "for":
            op.carried, op.body = _without(op.carried, unwanted), _without(op.body, unwanted)
    return [op for op in ops if op not in unwanted]
