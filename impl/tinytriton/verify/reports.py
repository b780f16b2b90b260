"""Puts a difference into words."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytriton.ir.types import U64
from tinytriton.numerics import numpy_dtype
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.errors import calling_line
from tinytriton.verify.comparison import Comparison
from tinytriton.verify.copies import Region


def describe_difference(comparison: Comparison) -> str:
    launched = f", launched at {place}," if (place := calling_line()) else ""
    name = comparison.call.kernel.name
    lines = [f"WRONG RESULT: {name}{launched} differs from itself with every optimisation off"]
    for output in comparison.wrong:
        array, tally = output.array, output.tally
        lines.append(
            f"  `{array.name}`: {tally.wrong:,} of {output.gauge.count:,} elements differ by more "
            "than rounding explains"
        )
        shown: dict[int, str] = {}
        for label in ("first", "worst", "last"):
            shown.setdefault(getattr(tally, label), label)
        for index, label in shown.items():
            sides = (
                comparison.within(each, array) for each in (comparison.got, comparison.expected)
            )
            got, expected = (_element(side, index) for side in sides)
            lines.append(
                f"    {label}: {_subscript(array, index)} is {got}, and should be {expected}"
            )
    return "\n".join(lines)


def describe_cause(names: list[str], each_cures: bool) -> str:
    if not names:
        return (
            "  cause: unknown, as it did not happen again. That suggests a race, or that another "
            "thread wrote to the array"
        )
    if not each_cures:
        return f"  cause: `{names[0]}`, and at least one other optimisation"
    # An optimisation comes after those that it builds on.
    *others, last = names
    also = f", as does turning off any of: {', '.join(others)}" if others else ""
    return f"  cause: `{last}`. TINYTRITON_DISABLE={last} avoids it{also}"


def _element(array: Array, index: int) -> str:
    element = U64 if array.element.kind == "pointer" else array.element
    data = Region(array.device, array.low + index * element.bytes, element.bytes).read()
    return str(data.view(numpy_dtype(element))[0])


def _subscript(array: Array, index: int) -> str:
    """As the user would index the array, or else as the kernel would."""
    offset = rest = index + (array.low - array.address) // array.element.bytes
    owner: Any = array.owner
    if hasattr(owner, "element_size") and owner.element_size() == array.element.bytes:
        strides = list(owner.stride())
    elif isinstance(owner, np.ndarray) and owner.itemsize == array.element.bytes:
        strides = [stride // owner.itemsize for stride in owner.strides]
    else:
        strides = []
    position = [0] * len(strides)
    for axis in sorted(range(len(strides)), key=strides.__getitem__, reverse=True):
        if strides[axis] > 0 and rest > 0:
            position[axis] = min(rest // strides[axis], owner.shape[axis] - 1)
            rest -= position[axis] * strides[axis]
    if strides and not rest:
        return f"{array.name}[{', '.join(map(str, position))}]"
    return f"the element at {array.name} + {offset}"
