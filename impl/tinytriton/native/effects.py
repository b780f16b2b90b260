"""Prints and assertions. The code only records them, and the runtime writes the text."""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.errors import Location
from tinytriton.ir.types import I64, Type
from tinytriton.native.buffers import Buffer
from tinytriton.native.elements import Elements
from tinytriton.native.frames import Launch, Printed, Record, Status, Thread, leave_if
from tinytriton.native.fusion import Step
from tinytriton.native.indices import Index, element_numbers
from tinytriton.native.nests import Nest
from tinytriton.native.vectors import Vector


class Site(NamedTuple):
    """A `print` or an `assert`."""

    text: str
    types: tuple[Type, ...]
    location: Location | None
    in_hex: bool = False

    def offsets(self) -> list[int]:
        """Of each operand in a `Printed`, and of its end."""
        offsets = [8 * Printed.OPERANDS]
        for type in self.types:
            offsets.append(offsets[-1] + max(8, type.bytes))
        return offsets


def write_assertion(elements: Elements, step: Step, thread: Record, sites: list[Site]) -> None:
    op, code = step.root, elements.code
    (condition,), status = op.operands, Status.ASSERTION + len(sites)
    sites.append(Site(op.attrs["message"], (condition.type,), op.location))

    def check(index: Index) -> None:
        holds = elements.at(condition, index)

        def fail() -> None:
            numbers = element_numbers(code, index, elements.width)
            for lane in reversed(range(elements.width)):
                earlier = thread[Thread.FAILED_ELEMENT]
                thread[Thread.FAILED_ELEMENT] = holds.lane(lane).select(earlier, numbers.lane(lane))

        code.when(~holds.all(), fail)
        leave_if(~holds.all(), status)

    Nest(elements, step, condition.type.shape).each(check)


def write_print(
    elements: Elements, step: Step, launch: Record, thread: Record, sites: list[Site]
) -> None:
    op, code = step.root, elements.code
    site = Site(
        op.attrs["prefix"], tuple(x.type for x in op.operands), op.location, op.attrs["hex"]
    )
    *offsets, size = site.offsets()
    printed = Record(code, code.call("ptr", "malloc", ("i64", size), pure=False))
    address = Vector(code, code.pure(f"ptrtoint ptr {printed.start} to i64"), I64)
    leave_if(address.equals(0), Status.NO_MEMORY)
    printed[Printed.SITE], printed[Printed.PROGRAM] = len(sites), thread[Thread.PROGRAM]
    sites.append(site)
    for value, offset in zip(op.operands, offsets, strict=True):
        target = Buffer(code, printed.pointer(offset // 8), value.type.element)
        Nest(elements, step, value.type.shape).each(
            lambda at, x=value, to=target: to.write(at, elements.at(x, at), elements.width)  # type: ignore[misc]
        )
    printed[Printed.PREVIOUS] = launch.update("xchg", Launch.PRINTED, address)
