"""Constant folding and algebra: applies the rules of `fold_rules.py`, and simplifies control flow.

One walk suffices: an op's operands are folded before it is, and what a rule builds is folded as
it is built.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from tinytriton.analysis.flow import constant_range, count_uses
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.types import Type
from tinytriton.ir.views import Branch, Loop
from tinytriton.options import Context
from tinytriton.passes.dce import keep_results
from tinytriton.passes.fold_rules import RULES


def fold(kernel: Kernel, context: Context) -> None:
    folder = _Folder(kernel, context)
    folder.block(kernel.body)
    if folder.fired:
        counts = (f"{name.replace('_', ' ')} ({count})" for name, count in folder.fired.items())
        context.applied("fold", None, ", ".join(counts))


class _Folder:
    def __init__(self, kernel: Kernel, context: Context) -> None:
        self.may_fuse = context.options.enable_fp_fusion
        self.uses = count_uses(kernel.body)
        self.replaced: dict[Value, Value] = {}
        self.fired: Counter[str] = Counter()
        self.output: dict[Op, None] = {}  # the current block's ops so far, as an ordered set
        self.current = kernel.body.ops[-1]

    def make(self, name: str, operands: list[Value], type: Type, **attrs: Any) -> Value:
        op = Op(name, operands, (type,), attrs, (), self.current.location)
        return self.simplify(op) or op.results[0]

    def is_private(self, op: Op) -> bool:
        return op in self.output and self.uses[op.result] == 1

    def simplify(self, op: Op) -> Value | None:
        """The value that replaces the op's result. If there is none, the op is emitted."""
        for rule in RULES.get(op.name, ()):
            if (value := rule(self, op, *op.operands)) is not None:
                self.fired[rule.__name__] += 1
                return value
        self.output[op] = None
        return None

    def replace(self, olds: list[Value], news: list[Value]) -> None:
        for old, new in zip(olds, news, strict=True):
            self.replaced[old] = new = self.replaced.get(new, new)
            self.uses[new] += self.uses[old] - 1
            new.name = new.name or old.name

    def block(self, block: Block) -> None:
        outer, self.output = self.output, {}
        self.ops(block.ops)
        block.ops, self.output = list(self.output), outer

    def ops(self, ops: list[Op]) -> None:
        replaced = self.replaced
        for op in ops:
            self.current = op
            op.operands = [replaced.get(value, value) for value in op.operands]
            if op.regions:
                self.control(op)
            elif op.name == "split" and (source := op.operands[0].op) and source.name == "join":
                self.fired["split_of_join"] += 1
                self.replace(op.results, source.operands)
            elif (value := self.simplify(op)) is not None:
                self.replace(op.results, [value])

    def control(self, op: Op) -> None:
        if op.name == "if" and (condition := constant_of(Branch(op).condition)) is not None:
            self.fired["constant_if"] += 1
            taken = op.regions[0 if condition else 1]
            self.ops(taken.ops[:-1])
            self.replace(op.results, taken.yielded)
            return
        if op.name == "for" and (Loop(op).start is Loop(op).stop or constant_range(op) == range(0)):
            self.fired["empty_loop"] += 1
            self.replace(op.results, Loop(op).initial)
            return
        if op.name in ("for", "while"):
            self.drop_unchanging(op)
        for region in op.regions:
            self.block(region)
        self.output[op] = None

    def drop_unchanging(self, loop: Op) -> None:
        """A carried value that every iteration leaves as it began is its initial value."""
        view, changes = Loop(loop), []
        arguments = list(map(view.carried_in, loop.regions))
        for result, initial, yielded, *args in zip(
            loop.results, view.initial, view.following, *arguments, strict=True
        ):
            changes.append(self.replaced.get(yielded, yielded) not in (initial, args[-1]))
            if not changes[-1]:
                self.fired["unchanging_carried_value"] += 1
                self.replace([result, *args], [initial] * (1 + len(args)))
        keep_results(loop, changes)
