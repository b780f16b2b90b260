"""What the lowering rules share: the thread-IR form of each tile-IR value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from tinytriton.analysis.effects import pointer_roots
from tinytriton.analysis.flow import count_uses
from tinytriton.ir.core import Block, Kernel, Value
from tinytriton.ir.tensor_maps import TensorMapSpec
from tinytriton.ir.types import Type
from tinytriton.layout.linear import WARP_SIZE, Layout, blocked
from tinytriton.layout.shared import SharedLayout
from tinytriton.lowering.emitter import Emitter, Place, registers
from tinytriton.options import Context
from tinytriton.schedule.budget import registers_each

# A rule gets the op and its lowered operands, and gives the lowered result or results.
Rule = Callable[..., "Value | list[Value] | None"]


class Ring(NamedTuple):
    """Slots that tiles are copied into in turn, perhaps with a full and an empty mbarrier each."""

    data: Place
    slots: int
    slot_bytes: int
    barriers: Value | None
    is_paired: bool  # the other block of the cluster fills it too


class Lowering(Emitter):
    def __init__(self, kernel: Kernel, rules: Mapping[str, Rule], context: Context) -> None:
        super().__init__(Block(), context)
        self.rules = rules
        self.in_cluster = "cluster" in kernel.attrs
        self.roots = pointer_roots(kernel)
        self.uses = count_uses(kernel.body)
        self.values: dict[Value, Value] = {}
        self.places: dict[Value, Place] = {}  # by address, for tiles in shared memory
        self.rings: dict[Value, Ring] = {}  # by address
        self.read_by_wgmma: list[Place] = []  # since the last complete wait
        self.tensor_maps: dict[TensorMapSpec, int] = {}
        warps = kernel.attrs["threads"] // WARP_SIZE
        self.register_limit = min(kernel.attrs.get("max_registers", 255), registers_each(warps))
        self._everywhere = blocked((), context.options.num_warps)

    def layout(self, value: Value) -> Layout:
        """A scalar is a tile of which every thread holds a copy."""
        layout = value.type.layout or self._everywhere
        assert isinstance(layout, Layout)
        return layout

    def shared_layout(self, value: Value) -> SharedLayout:
        assert isinstance(value.type.layout, SharedLayout)
        return value.type.layout

    def types(self, values: Iterable[Value]) -> list[Type]:
        return [registers(value.type.element, self.layout(value).count) for value in values]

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
            yielded = self.inline(block, lowered.args)
            self.op("yield", self.all_filled(yielded, self.types(block.yielded)))
        return lowered
