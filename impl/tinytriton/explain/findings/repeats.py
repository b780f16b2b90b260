"""Data that is loaded many times over: by one tile, one loop, two lines or many programs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tinytriton.analysis.slices import backward_slice, flows_of
from tinytriton.errors import Location
from tinytriton.explain.activity import Access
from tinytriton.explain.costs import Workload
from tinytriton.explain.findings.subject import Finding, Subject, times
from tinytriton.explain.source import place_of
from tinytriton.ir import views
from tinytriton.ir.core import Op, constant_of

_OFTEN = 1.9  # times
_KEPT_BYTES = 32 << 10  # that a program could hold on to
_LARGEST_RESULT = 128 * 256  # elements of a dot's accumulator that a block has registers for
_MOVING = ("instructions", "shared", "l1", "l2", "copied")
_LOAD_ONCE = (
    "Load a smaller tile that has each element once, and repeat them in registers: "
    "add an axis with None, broadcast along it, and use tl.reshape if need be."
)
_DO_NOT_WRAP = "Its indices wrap round or are clamped. Use a mask instead, or a smaller block."


def repeated_loads(subject: Subject) -> Iterator[Finding]:
    written = {access.array for access in subject.accesses.values() if access.kind != "load"}
    earlier: dict[str | None, dict[Location, Access]] = defaultdict(dict)  # by argument
    for at, op in subject.named("load").items():
        access = subject.accesses.get(at)
        if not access or not op.result.type.shape or op.attrs.get("volatile"):
            continue
        what = f"each element of {subject.array_of(op) or 'its array'}"
        can_keep = access.array not in written and access.in_program <= _KEPT_BYTES
        if (ratio := _within_a_tile(op, access)) >= _OFTEN:
            text = f"line {at.line} loads {what} {times(ratio)} in one tile"
            addressing = _addressing(op, subject)
            if fix := _fix_for_tile(ratio, addressing):
                yield Finding(at, text, fix, partial(_smaller_tile, at, ratio, addressing))
        elif can_keep and (ratio := access.in_tiles / access.in_program) >= _OFTEN:
            text = f"line {at.line} loads {what} {times(ratio)} in one program"
            fix = "Load it outside the loop that repeats it, or let one iteration do all its uses."
            yield Finding(at, text, fix, partial(_fewer, at, ratio, (*_MOVING, "waits")))
        elif can_keep and (first := _first_to_load(access, earlier[subject.array_of(op)])):
            text = f"line {at.line} loads {what} again, after line {first.line}"
            count = access.in_program / op.result.type.element.bytes
            fix = f"Load all {count:,.0f} as one tile, and use it in both places."
            yield Finding(at, text, fix, partial(_fewer, at, math.inf, (*_MOVING, "waits")))
        earlier[subject.array_of(op)][at] = access


def _within_a_tile(load: Op, access: Access) -> float:
    """Threads that hold the same element of a tile also repeat a load, but the user did not."""
    tile = load.result.type.bytes
    asked = sum(visit.asked / max(1, visit.lanes / tile) for visit in access.visits)
    return asked / sum(len(visit.addresses) * visit.size for visit in access.visits)


def _first_to_load(access: Access, earlier: dict[Location, Access]) -> Location | None:
    for at, other in earlier.items():
        if (other.array, other.by_program.keys()) == (access.array, access.by_program.keys()):
            pairs = ((mine, other.by_program[key]) for key, mine in access.by_program.items())
            if all(np.array_equal(*pair) for pair in pairs):
                return at
    return None


def _fewer(at: Location, ratio: float, parts: tuple[str, ...], old: Workload) -> Workload:
    return old.scaled(at, 1 / ratio, *parts)


def _addressing(load: Op, subject: Subject) -> set[Op]:
    """The ops that compute its tile of addresses."""
    tiles = {op for op in subject.ops if not op.regions and op.results and op.results[0].type.shape}
    found = backward_slice([views.Access(load).pointers], tiles.__contains__, flows_of(subject.ops))
    return set(found.ops)


def _fix_for_tile(ratio: float, addressing: set[Op]) -> str | None:
    """None where the repeats follow no pattern that a broadcast can give."""
    names = {op.name for op in addressing}
    if "load" in names:
        return None
    limits = [op for op in addressing if op.name in ("rem", "min", "select")]
    if "div" not in names and any(constant_of(op.operands[1]) is None for op in limits):
        return _DO_NOT_WRAP
    return _LOAD_ONCE if math.log2(ratio).is_integer() or "div" in names else None


def _smaller_tile(at: Location, ratio: float, addressing: set[Op], old: Workload) -> Workload:
    places = {op.location.user for op in addressing if op.location}
    for place in places - {at}:
        if place_of(place) == place_of(at):  # other lines' indices may have other uses
            old = old.scaled(place, 1 / ratio, "instructions")
    return _fewer(at, ratio, _MOVING, old)


def small_products(subject: Subject) -> Iterator[Finding]:
    """Programs of a product each load whole rows and columns, so larger tiles load less in all."""
    dots = subject.named("dot").values()
    largest = max((op.result.type for op in dots), key=lambda type: type.size, default=None)
    shared = {
        at: access
        for at, access in subject.accesses.items()
        if access.kind == "load" and access.sharers >= 4 and access.in_program > _KEPT_BYTES
    }
    if not (largest and shared) or sum(op.result.type.size for op in dots) * 4 > _LARGEST_RESULT:
        return
    at, access = max(shared.items(), key=lambda item: item[1].in_tiles)
    has_room = not (subject.is_crowded or subject.resources.spilled_bytes)
    if not has_room or access.launched < 4 * subject.gpu.multiprocessors:
        return  # other advice would ask for smaller blocks
    array = f"`{access.array.name}`" if access.array else "its array"
    text = (
        f"line {at.line} loads each element of {array} in {access.sharers:,.0f} programs, "
        f"as each makes a product of only {'x'.join(map(str, largest.shape))}"
    )
    fix = "Use larger blocks, so that fewer programs need the same data."
    yield Finding(at, text, fix, partial(_halved, tuple(shared)))


def _halved(places: tuple[Location, ...], old: Workload) -> Workload:
    halves = {at: old.work[at].times(0.5, *_MOVING) for at in places}
    return replace(old, work={**old.work, **halves})
