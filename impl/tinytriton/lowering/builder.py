"""Builds thread IR: arithmetic on arrays of registers, and a record of what each op touches."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.tile_ops import COMPARISONS
from tinytriton.ir.types import I1, I32, Element, Type
from tinytriton.layout.linear import Bases, Layout
from tinytriton.lowering.touches import SharedAccess, add_touch
from tinytriton.options import Context
from tinytriton.targets import WARP_SIZE

Made = TypeVar("Made")


class Place(NamedTuple):
    """An address in shared memory."""

    address: Value
    buffer: int  # the number of the `shared_buffer` that it lies in
    is_ring: bool = False  # the schedule orders its accesses


def registers(element: Element, count: int) -> Type:
    return Type(element, (count,) if count > 1 else ())


class ThreadBuilder(Builder):
    def __init__(self, block: Block, context: Context) -> None:
        super().__init__(block)
        self.context = context
        self._buffers = itertools.count()
        self._prologue = Block()
        self._made_once: dict[Hashable, Any] = {}

    @contextmanager
    def role(self, block: Block) -> Iterator[None]:
        """Emits the code of one range of warps into `block`."""
        outer = self._prologue, self._made_once
        self._prologue, self._made_once = Block(), {}
        with self.inside(block):
            yield
        block.ops[:0] = self._prologue.ops
        self._prologue, self._made_once = outer

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """What `make` emits, placed at the start of the role and shared by all its users."""
        if key not in self._made_once:
            with self.inside(self._prologue):
                self._made_once[key] = make()
        made: Made = self._made_once[key]
        return made

    def has_made(self, key: Hashable) -> bool:
        return key in self._made_once

    def number(self, value: int, element: Element = I32) -> Value:
        return self.once((value, element), lambda: self.const(value, Type(element)))

    def numbers(self, values: Sequence[int], element: Element = I32) -> Value:
        if len(set(values)) == 1:
            return self.number(values[0], element)
        return self.const(tuple(values), registers(element, len(values)))

    @property
    def true(self) -> Value:
        return self.number(True, I1)

    def apply(
        self, name: str, *operands: Value | int, element: Element | None = None, **attrs: Any
    ) -> Value:
        """An elementwise op. A Python number takes the type of the last operand that is a value."""
        like = next(v for v in reversed(operands) if isinstance(v, Value)).type.element
        values = [v if isinstance(v, Value) else self.number(v, like) for v in operands]
        element = element or (I1 if name in COMPARISONS else like)
        type = registers(element, max(value.type.size for value in values))
        return self.value(name, values, type, **attrs)

    def cast(self, value: Value, element: Element) -> Value:
        return (
            value if value.type.element == element else self.apply("cast", value, element=element)
        )

    def pick(self, value: Value, indices: Sequence[int]) -> Value:
        """Those registers. A scalar stands for an array of any length, so it stays a scalar."""
        if not value.type.shape or list(indices) == list(range(value.type.size)):
            return value
        type = registers(value.type.element, len(indices))
        return self.value("pick", [value], type, indices=tuple(indices))

    def filled(self, value: Value, count: int) -> Value:
        """A true array, for ops that take their length from it."""
        if value.type.size == count:
            return value
        type = registers(value.type.element, count)
        return self.value("pick", [value], type, indices=(0,) * count)

    def joined(self, values: Sequence[Value], each: int) -> Value:
        if len(values) == 1:
            return values[0]
        count = each * len(values)
        type = registers(values[0].type.element, count)
        arrays = [self.filled(value, each) for value in values]
        return self.value("pick", arrays, type, indices=tuple(range(count)))

    def ordered(self, value: Value, layout: Layout, bases: Sequence[int], first: int = 0) -> Value:
        """The registers that `bases` span, counting from the element `first`."""
        start = sum(1 << i for i, basis in enumerate(layout.registers) if basis & first)
        return self.pick(value, [start ^ index for index in layout.registers_spanning(bases)])

    def repacked(self, value: Value, count: int, element: Element) -> Value:
        """The bits of `count` registers as registers of another width."""
        if value.type.element == element:
            return self.filled(value, count)
        type = registers(element, count * value.type.element.bits // element.bits)
        return self.value("bitcast", [self.filled(value, count)], type)

    def linear(self, value: Value, bases: Bases) -> Value:
        """The XOR of the bases of the bits that are set in `value`."""
        masks: dict[int, int] = defaultdict(int)  # bits that move equally far move together
        for position, basis in enumerate(bases):
            for target in range(basis.bit_length()):
                if basis >> target & 1:
                    masks[target - position] |= 1 << position
        total = None
        for shift, mask in masks.items():
            term = self.apply("and", value, mask)
            if shift:
                term = self.apply("shl" if shift > 0 else "shr", term, abs(shift))
            total = term if total is None else self.apply("xor", total, term)
        return total or self.number(0)

    @property
    def thread(self) -> Value:
        return self.once("thread", lambda: self.value("thread_id", (), Type(I32)))

    @property
    def warp(self) -> Value:
        return self.once("warp", lambda: self.value("warp_id", (), Type(I32)))

    def by_thread(self, bases: Bases) -> Value:
        return self.once(("thread", bases), lambda: self.linear(self.thread, bases))

    def by_warp(self, bases: Bases) -> Value:
        return self.once(("warp", bases), lambda: self.linear(self.warp, bases))

    def has_none_of(self, mask: int) -> Value:
        """Whether those bits of the thread's number are all zero."""
        if not mask:
            return self.true
        return self.once(
            ("none", mask), lambda: self.apply("eq", self.apply("and", self.thread, mask), 0)
        )

    @property
    def is_first_lane(self) -> Value:
        return self.has_none_of(WARP_SIZE - 1)

    def buffer(self, size: int, align: int = 16) -> Place:
        attrs = {"bytes": size, "align": align, "number": next(self._buffers)}
        return Place(self.value("shared_buffer", (), Type(I32), **attrs), attrs["number"])

    def moved(self, place: Place, distance: Value | int) -> Place:
        if distance == 0:
            return place
        return place._replace(address=self.apply("add", place.address, distance))

    def touches(self, op: Op, place: Place, writes: bool) -> Op:
        return add_touch(op, SharedAccess(place.buffer, writes, place.is_ring))
