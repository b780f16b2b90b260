"""Names for the parts of an op: `Loop(op).step`, `Access(op).mask`. Setting one changes the op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.levels import DEFINITIONS

Item = TypeVar("Item")

LOOPS = ("for", "while")


def named(op: Op, name: str, items: Sequence[Item]) -> Item:
    """Of `items`, which go with the op's operands, the one for the operand of that name."""
    return items[DEFINITIONS[op.name].operands.index(name)]


class _Operand:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, view: _View, owner: type) -> Value:
        return named(view.op, self.name, view.op.operands)

    def __set__(self, view: _View, value: Value) -> None:
        view.op.operands[DEFINITIONS[view.op.name].operands.index(self.name)] = value


class _View:
    def __init__(self, op: Op) -> None:
        self.op = op

    def has(self, operand: str) -> bool:
        return operand in DEFINITIONS[self.op.name].operands


class Access(_View):
    """A load, a store, an atomic or a copy."""

    pointers, mask, values, other, slot = (_Operand() for _ in range(5))


class Dot(_View):
    a, b, acc = (_Operand() for _ in range(3))

    @property
    def factors(self) -> list[Value]:
        return [self.a, self.b]

    @property
    def factor_bytes(self) -> int:
        return self.a.type.bytes + self.b.type.bytes


class Branch(_View):
    """An `if`."""

    condition = _Operand()


class Loop(_View):
    """A `for`, or a `while`, which has no bounds and no index."""

    start, stop, step = (_Operand() for _ in range(3))

    @property
    def body(self) -> Block:
        return self.op.regions[-1]

    @property
    def index(self) -> Value:
        return self.body.args[0]

    @property
    def bounds(self) -> list[Value]:
        return self.op.operands[: len(self.op.operands) - len(self.op.results)]

    @property
    def initial(self) -> list[Value]:
        """The carried values before the first iteration."""
        return self.op.operands[len(self.bounds) :]

    @property
    def carried(self) -> list[Value]:
        """The same, as the body gets them."""
        return self.carried_in(self.body)

    @property
    def following(self) -> list[Value]:
        """The same, as the body leaves them."""
        return self.body.yielded

    def carried_in(self, region: Block) -> list[Value]:
        return region.args[len(region.args) - len(self.op.results) :]

    def restart(self, start: Value, initial: Sequence[Value]) -> None:
        self.op.operands = [start, self.stop, self.step, *initial]

    def carry(self, initial: Value, argument: Value, following: Value) -> None:
        """Makes a `for` carry one more value, which its body knows as `argument`."""
        argument.op = None
        self.op.operands.append(initial)
        self.body.args.append(argument)
        self.following.append(following)
        self.op.results.append(Value(argument.type, self.op))

    def replace_carried(self, position: int, initial: Value, argument: Value) -> Value:
        """Makes a `for` carry another value in that place. Gives its result."""
        from_end = position - len(self.op.results)
        self.op.operands[from_end], self.body.args[from_end] = initial, argument
        self.op.results[position] = Value(argument.type, self.op)
        return self.op.results[position]


def steering(op: Op) -> list[Value]:
    """What decides whether and how often the op's regions run."""
    if op.name == "for":
        return Loop(op).bounds
    if op.name == "while":
        return op.regions[0].yielded
    return [Branch(op).condition] if op.name == "if" else []


def sole_op(region: Block) -> Op | None:
    """The op that a region consists of, if it takes the arguments and gives the results."""
    first, *others = region.ops
    is_all = len(others) == 1 and region.yielded == first.results
    return first if is_all and set(first.operands) == set(region.args) else None


def unpermuted(value: Value) -> Value:
    while value.op is not None and value.op.name == "permute":
        value = value.op.operands[0]
    return value
