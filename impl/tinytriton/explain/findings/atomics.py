"""Atomics that queue for the same addresses."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from tinytriton.errors import Location
from tinytriton.explain.costs import Workload
from tinytriton.explain.findings.subject import Finding, Subject, counted, times
from tinytriton.ir.views import Access

_CONTENDED = 4  # updates of one address
_COMBINERS = {"add": "tl.sum", "max": "tl.max", "min": "tl.min", "xor": "tl.xor_sum"}


def contended_atomics(subject: Subject) -> Iterator[Finding]:
    used = {value for op in subject.ops for value in op.operands}
    for at, op in subject.named("atomic", "atomic_cas").items():
        if not (access := subject.accesses.get(at)):
            continue
        in_tile, in_loop = access.asked / access.in_tiles, access.in_tiles / access.in_program
        updates = in_tile * in_loop * access.sharers
        if updates < _CONTENDED:
            continue
        count = access.in_program * access.sampled / len(access.by_program)
        elements = counted(count / Access(op).pointers.type.pointee.bytes, "element")
        elements = elements.removeprefix("1 ")
        array, kind = subject.array_of(op) or "its array", op.attrs.get("op", "cas")
        verb = "add atomically to" if kind == "add" else f"make an atomic {kind} on"
        combiner = _COMBINERS.get(kind, "tl.reduce")
        text = f"line {at.line} makes contended atomics: "
        if in_tile >= _CONTENDED:
            text += f"{in_tile:,.0f} lanes of a tile {verb} each element of {array}"
            others = ", or with tl.histogram if they count" if kind == "add" else ""
            fix = f"Combine those lanes first with {combiner}{others}."
        elif in_loop >= _CONTENDED:
            text += f"the iterations of a loop {verb} each element of {array} {times(in_loop)}"
            fix = "Accumulate in a tile, and make one atomic after the loop."
        else:
            text += f"{access.sharers:,.0f} programs {verb} the same {elements} of {array}"
            fix = (
                "Let each program accumulate more of the input before its atomic, or store "
                "a partial result per program and combine them in a second kernel."
            )
        if op.result in used or kind in ("cas", "xchg"):  # each needs its own answer
            fix = "Spread them over more addresses, or claim more work with each one."
        yield Finding(at, text, fix, partial(_uncontended, at, updates))


def _uncontended(at: Location, updates: float, old: Workload) -> Workload:
    parts = ("instructions", "l1", "l2", "atomic", "queued", "waits")
    return old.scaled(at, 1 / updates, *parts)
