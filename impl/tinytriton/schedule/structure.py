"""Where each op of a kernel sits, and what uses it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import product

from tinytriton.analysis.apart import assume_apart
from tinytriton.analysis.effects import (
    effects_of,
    is_pure,
    may_overlap,
    pointer_roots,
    roots_of,
    writes,
)
from tinytriton.analysis.pressure import Pressure
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.tile_ops import MEMORY
from tinytriton.ir.views import LOOPS, Dot, steering
from tinytriton.layout.shared import is_vector
from tinytriton.options import Context


class Structure:
    def __init__(self, kernel: Kernel, context: Context) -> None:
        self.kernel, self._warps = kernel, context.options.num_warps
        self.ops = list(kernel.body.walk())
        self.parameters = kernel.body.args
        self.position = {op: position for position, op in enumerate(self.ops)}
        self.roots = pointer_roots(kernel)
        self.blocks: dict[Op, Block] = dict.fromkeys(kernel.body.ops, kernel.body)
        self.parents: dict[Op, Op] = {}
        self.users: dict[Value, list[Op]] = defaultdict(list)
        for op in self.ops:
            for value in op.operands:
                self.users[value].append(op)
            for region in op.regions:
                self.blocks.update(dict.fromkeys(region.ops, region))
                self.parents.update(dict.fromkeys(region.ops, op))

    @cached_property
    def registers(self) -> int:
        """That a thread is likely to need."""
        return Pressure(self.kernel, self._warps).estimate()

    def loops_around(self, op: Op) -> list[Op]:
        """Innermost first."""
        loops = []
        while op in self.parents:
            op = self.parents[op]
            if op.name in LOOPS:
                loops.append(op)
        return loops

    def dot_fed_by(self, value: Value) -> Op | None:
        """The first dot that multiplies `value`, or a tile made from it alone by cheap steps."""
        dots, pending, seen = [], [value], set()
        while pending:
            value = pending.pop()
            for user in self.users[value]:
                if user.name == "dot":
                    if value in Dot(user).factors:
                        dots.append(user)
                elif is_pure(user) and user not in seen and not user.regions:
                    seen.add(user)
                    pending += [r for r in user.results if r.type.size >= value.type.size]
        return min(dots, key=self.position.__getitem__, default=None)

    def is_multiplied(self, load: Op) -> bool:
        """Whether it loads a matrix for a dot, and not a vector that scales one."""
        shape = load.result.type.shape
        return bool(shape and not is_vector(shape) and self.dot_fed_by(load.result))

    def steering_around(self, op: Op, within: Op | None = None) -> list[Value]:
        """What decides whether and how often `op` runs, each time that `within` runs its body."""
        values = []
        while op in self.parents and self.parents[op] is not within:
            op = self.parents[op]
            values += steering(op)
        return values

    def share_argument(self, a: Op, b: Op) -> bool:
        return may_overlap(roots_of(a, self.roots), roots_of(b, self.roots))

    def obstacle(self, load: Op, others: list[Op]) -> str | None:
        """Why `load` may not run before one of the `others`."""
        for op in others:
            where = f"line {op.location.user.line}" if op.location else "the kernel"
            if effects_of(op).orders:
                return f"no access may move across the {op.name} in {where}"
            if writes(op) and self.share_argument(load, op):
                return f"{where} writes through the same argument"
        return None

    def assume_apart(self, optimisation: str, moved: Iterable[Op], others: Iterable[Op]) -> None:
        """Records that those accesses may change places with the `others`, which launches check."""
        for op, other in product(moved, [op for op in others if op.name in MEMORY]):
            if op is not other and (writes(op) or writes(other)):
                roots = roots_of(op, self.roots), roots_of(other, self.roots)
                assume_apart(self.kernel, optimisation, *roots)
