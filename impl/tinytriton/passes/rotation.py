"""Loop rotation: does part of a later iteration's work at the top of this one, or before the loop.

`prefetch.py` looks one iteration ahead with it, and `schedule/pipelining.py` several.
"""

from __future__ import annotations

from collections.abc import Container, Iterable

from tinytriton.analysis.slices import Slice, backward_slice
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.views import Loop
from tinytriton.passes.emit import restrict_mask

Iteration = dict[Value, Value]  # what stands for the body's values in another iteration


class Rotation:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._own = set(loop.body.ops)

    def needed_for(self, values: Iterable[Value], ever: bool = False) -> Slice:
        """What they are computed from in one iteration; with `ever`, in earlier ones too."""
        pairs = zip(self.loop.carried, self.loop.following, strict=True)
        flows = {argument: [following] for argument, following in pairs} if ever else None
        return backward_slice(values, self._own.__contains__, flows)

    def following(self, needed: Slice) -> dict[Value, Value]:
        """For each carried value in the slice, what the body leaves in its place."""
        pairs = zip(self.loop.carried, self.loop.following, strict=True)
        return {argument: following for argument, following in pairs if argument in needed.values}

    def compute(
        self, builder: Builder, values: list[Value], iteration: Iteration, runs: Value | None = None
    ) -> list[Value]:
        """Those values in that iteration. Its loads touch nothing unless it `runs`."""
        needed = self.needed_for(values).ops
        for op in self.loop.body.ops:
            if op in needed and op.results[0] not in iteration:
                copy = op.clone(iteration)
                if copy.name == "load":
                    assert runs is not None
                    restrict_mask(builder, copy, runs)
                builder.block.ops.append(copy)
        return [iteration.get(value, value) for value in values]

    def finish(self, top: Block, moved: Container[Op]) -> None:
        """The body starts with the work in `top`, and loses the ops that have moved there."""
        body = self.loop.body
        body.ops = top.ops + [op for op in body.ops if op not in moved]
