"""Sees that the lanes of an address go up in equal steps, with scalar code where it can.

What cannot be proved is checked when the kernel runs, so the answer holds for any arguments: an
offset that wraps, a remainder that starts again, and indices that were loaded.
"""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.ir.core import Op, Value
from tinytriton.ir.types import I1, I32, I64, SCALARS, Element, Pointer
from tinytriton.native.arithmetic import remainder
from tinytriton.native.elements import Elements, through_view
from tinytriton.native.indices import Index, first_element, has_lanes, lane_offsets
from tinytriton.native.vectors import Vector


class Stride(NamedTuple):
    """If `holds`, lane i has `first + i * step`, wrapped to its type. All three are scalars."""

    first: Vector
    step: Vector | None  # None: the lanes are equal
    holds: Vector


def stride_of(elements: Elements, value: Value, index: Index) -> Stride:
    """Of an integer or a pointer."""
    code, op = elements.code, value.op
    true = code.constant(1, I1)
    while seen := through_view(value, index):
        (value, index), op = seen, seen[0].op
    if not has_lanes(index) or (op and op.name == "const"):
        return Stride(elements.at(value, index), None, true)
    if op and op.name == "arange":
        offsets = lane_offsets(index, elements.width)
        if offsets == [lane * offsets[1] for lane in range(len(offsets))]:
            first = first_element(code, index).resize(I32) + op.attrs["start"]
            return Stride(first, first.like(offsets[1]), true)
    elif op and op in elements.plan.recomputed and op.name in _FOLLOWED:
        operands = [stride_of(elements, operand, index) for operand in op.operands]
        if found := _follow(elements, op, operands):
            for operand in operands:
                found = found._replace(holds=found.holds & operand.holds)
            return found
    return _observed(elements.at(value, index))


_FOLLOWED = ("add", "sub", "mul", "addptr", "cast", "bitcast", "div", "rem")


def _observed(lanes: Vector) -> Stride:
    """Bets on neighbouring elements."""
    element, first = lanes.element, lanes.lane(0)
    if lanes.width == 1 or element is I1:
        return Stride(first, None, lanes.equals(first).all())
    step = element.pointee.bytes if isinstance(element, Pointer) else 1
    ramp = lanes.code.constants([lane * step for lane in range(lanes.width)], element)
    return Stride(first, first.like(step), lanes.equals(first + ramp).all())


def _follow(elements: Elements, op: Op, operands: list[Stride]) -> Stride | None:
    first = elements.compute(op, [each.first for each in operands])
    a, b, true = operands[0], operands[-1], elements.code.constant(1, I1)
    if a.step is None and b.step is None:
        return Stride(first, None, true)
    step_a, step_b = _step(a), _step(b)
    match op.name:
        case "add" | "sub" | "bitcast":
            return Stride(first, elements.compute(op, [step_a, step_b]), true)
        case "mul" if a.step is None or b.step is None:
            return Stride(first, step_a * b.first + a.first * step_b, true)
        case "cast" if first.element is not I1:
            return _resized(a, first.element, elements.width)
        case "addptr":
            offset = _resized(b, I64, elements.width)
            return Stride(first, elements.compute(op, [step_a, _step(offset)]), offset.holds)
        case "div" | "rem" if b.step is None:
            # The lanes count up, and stay between two multiples of the divisor.
            width, divisor = elements.width, b.first
            place = remainder(a.first, divisor)
            holds = step_a.equals(1) & (a.first >= 0) & (a.first + width > a.first)
            holds &= (divisor >= width) & (place <= divisor - width)
            return Stride(first, step_a if op.name == "rem" else None, holds)
    return None


def _step(stride: Stride) -> Vector:
    return stride.first.like(0) if stride.step is None else stride.step


def _resized(stride: Stride, element: Element, width: int) -> Stride:
    first, step, holds = stride
    if step is None:
        return Stride(first.resize(element), None, holds)
    signed = step.view(SCALARS[f"i{step.element.bits}"])
    if element.bits > first.element.bits:  # no lane may have wrapped
        last = first + step * (width - 1)
        holds &= last.resize(I64).equals(first.resize(I64) + signed.resize(I64) * (width - 1))
    return Stride(first.resize(element), signed.resize(element), holds)
