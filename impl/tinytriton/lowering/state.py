"""What the lowering rules share: the thread-IR form of each tile-IR value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from tinytriton.analysis.axes import AxisFacts, analyse_axes
from tinytriton.analysis.effects import pointer_roots
from tinytriton.analysis.flow import count_uses
from tinytriton.analysis.pressure import registers_each
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.tensor_maps import TensorMapSpec
from tinytriton.ir.types import Type
from tinytriton.layout.dots import is_wgmma
from tinytriton.layout.linear import Layout, axis_bits, blocked, log2
from tinytriton.layout.shared import SharedLayout
from tinytriton.lowering.builder import Place, ThreadBuilder, registers
from tinytriton.options import Context
from tinytriton.targets import WARP_SIZE

# A rule gets the op and its lowered operands, and gives the lowered result or results.
Rule = Callable[..., "Value | list[Value] | None"]


class Ring(NamedTuple):
    """Slots that tiles are copied into in turn, perhaps with a full and an empty mbarrier each."""

    data: Place
    slots: int
    slot_bytes: int
    barriers: Value | None
    is_paired: bool  # the other block of the cluster fills it too


@cache
def _everywhere(warps: int) -> Layout:
    return blocked((), warps)


class Lowering(ThreadBuilder):
    def __init__(self, kernel: Kernel, rules: Mapping[str, Rule], context: Context) -> None:
        super().__init__(Block(), context)
        self._kernel, self.rules = kernel, rules
        self.in_cluster = kernel.launch.cluster > 1
        self.may_part = any(op.name == "in_step" for op in kernel.body.walk())
        self.has_wgmma = any(map(is_wgmma, kernel.body.walk()))
        self.roots = pointer_roots(kernel)
        self.uses = count_uses(kernel.body)
        self.values: dict[Value, Value] = {}
        self.places: dict[Value, Place] = {}  # by address, for tiles in shared memory
        self.rings: dict[Value, Ring] = {}  # by address
        self.read_by_wgmma: list[Place] = []  # since the last complete wait
        self.tensor_maps: dict[TensorMapSpec, int] = {}
        self.tiles: dict[Value | Op, int] = {}  # numbers for `GlobalAccess.tile`
        limit = registers_each(kernel.launch.threads // WARP_SIZE, context.options.target.limits)
        self.register_limit = min(limit, kernel.launch.max_registers or limit)
        self.warps = context.options.num_warps  # of the role that is being lowered

    @property
    def is_leader(self) -> Value:
        """Whether this is the role's first thread."""
        return self.has_none_of(self.warps * WARP_SIZE - 1)

    def layout(self, value: Value) -> Layout:
        """A scalar is a tile of which every thread holds a copy."""
        layout = value.type.layout or _everywhere(self.warps)
        assert isinstance(layout, Layout)
        return layout

    def shared_layout(self, value: Value) -> SharedLayout:
        assert isinstance(value.type.layout, SharedLayout)
        return value.type.layout

    def types(self, values: Iterable[Value]) -> list[Type]:
        return [registers(value.type.element, self.layout(value).count) for value in values]

    def number_of(self, tile: Value | Op) -> int:
        return self.tiles.setdefault(tile, len(self.tiles))

    @cached_property
    def _facts(self) -> dict[Value, AxisFacts]:
        return analyse_axes(self._kernel, hints=())

    def without_repeats(self, tile: Value, lowered: Value) -> Value:
        """Where a thread's registers are known to be equal, the first stands for them all.

        Code generation then computes once whatever follows from them, and drops the others.
        """
        layout, shape = tile.type.layout, tile.type.shape
        if not (
            isinstance(layout, Layout) and layout.registers and self.context.enabled("repeats")
        ):
            return lowered
        runs = enumerate(self._facts[tile].constancy)
        equal = {bit for axis, run in runs for bit in axis_bits(shape, axis)[: log2(run)]}
        if equal.isdisjoint(layout.registers):
            return lowered
        self.context.applied("repeats", self.location, "a thread's equal elements count as one")
        return self.ordered(
            lowered, layout, [0 if bit in equal else bit for bit in layout.registers]
        )

    def placed(self, place: Place) -> Value:
        self.places[place.address] = place
        return place.address

    def inline(self, block: Block, arguments: Iterable[Value] = ()) -> list[Value]:
        """Lowers the block's ops here, and gives what it yields."""
        values, outer = self.values, self.location
        values.update(zip(block.args, arguments, strict=True))
        for op in block.ops[:-1]:
            self.location = op.location or outer
            made = self.rules[op.name](self, op, *[values[value] for value in op.operands])
            if isinstance(made, Value):
                values[op.results[0]] = made
            elif made:
                values.update(zip(op.results, made, strict=True))
        self.location = outer
        return [values[value] for value in block.yielded]

    def all_filled(self, values: Iterable[Value], types: Iterable[Type]) -> list[Value]:
        return [self.filled(value, type.size) for value, type in zip(values, types, strict=True)]

    def region(self, block: Block) -> Block:
        with self.inside(Block(self.types(block.args))) as lowered:
            for old, new in zip(block.args, lowered.args, strict=True):
                new.name = old.name
            yielded = self.inline(block, list(map(self.without_repeats, block.args, lowered.args)))
            self.op("yield", self.all_filled(yielded, self.types(block.yielded)))
        return lowered
