"""The frame for turning tile IR into thread IR. The steps add a rule for each instruction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from .ir import I32, Builder, Op, Type


@dataclass(frozen=True)
class Layout:
    """Which thread holds which elements of a tile."""

    size: int
    weights: tuple[int, ...]  # what each bit of a thread's number adds to an element's index

    def __post_init__(self) -> None:
        if not isinstance(self.weights, tuple):
            raise TypeError(f"a Layout's weights must be a tuple, not {self.weights!r}")

    def first(self, thread: int) -> int:
        """The index of a thread's first element."""
        return sum(weight for bit, weight in enumerate(self.weights) if thread >> bit & 1)

    @cached_property
    def offsets(self) -> list[int]:
        """A thread holds the element `first(thread) + offset` for each of these."""
        taken = sum(self.weights)
        return [index for index in range(self.size) if not index & taken]

    def mapped(self, size: int, function: Callable[[int], int]) -> Layout:
        """The layout in which a thread holds element `function(i)` where here it holds `i`."""
        return Layout(size, tuple(map(function, self.weights)))


Registers = dict[int, Op]  # one thread's part of a tile: a scalar for each offset
Rule = Callable[["Lowering", Op, Layout], Registers]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


class Lowering(Builder):
    """An instruction in `layouts` is lowered once, where it stands, and converted if need be.

    Any other is lowered when it is used, in the layout that its user asks for.
    """

    def __init__(self, threads: int, layouts: dict[Op, Layout], off: frozenset[str]) -> None:
        super().__init__()
        self.threads, self.layouts, self.off = threads, layouts, off
        self.made: dict[Op, dict[Layout, Registers]] = {}
        self.home: dict[Op, list[Op]] = {}  # the list that each instruction's thread IR goes into
        self.reserved_bytes = self.shared_bytes = 0
        self.thread = self.emit("thread_id", [], I32)

    def lower(self, ops: list[Op]) -> None:
        for op in ops:
            self.made[op], self.home[op] = {}, self.ops
            if layout := self.layouts.get(op):
                self.made[op][layout] = RULES[op.name](self, op, layout)

    def registers(self, op: Op, layout: Layout) -> Registers:
        """The tile `op`, as one thread holds it in `layout`."""
        if layout not in self.made[op]:
            with self.inside(self.home[op]):
                make = RULES["convert" if op in self.layouts else op.name]
                self.made[op][layout] = make(self, op, layout)
        return self.made[op][layout]

    def scalar(self, op: Op) -> Op:
        return self.registers(op, self.layouts[op])[0]

    def scratch(self, size: int) -> int:
        """The address of `size` bytes of shared memory. The next caller gets the same ones."""
        self.shared_bytes = max(self.shared_bytes, self.reserved_bytes + size)
        return self.reserved_bytes

    def pack(self, values: list[Op]) -> Op:
        """Several scalars as one short vector."""
        return self.emit("pack", values, Type(values[0].type.dtype, (len(values),)))

    def unpack(self, vector: Op) -> list[Op]:
        scalar = Type(vector.type.dtype)
        return [self.emit("pick", [vector], scalar, i) for i in range(vector.type.size)]
