"""Accesses that move little at a time, or more sectors than they use; and bank conflicts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from tinytriton.analysis.axes import MAX_VECTOR_BYTES
from tinytriton.errors import Location
from tinytriton.explain.activity import Access
from tinytriton.explain.causes import Causes
from tinytriton.explain.costs import Work, Workload
from tinytriton.explain.findings.subject import WASTEFUL, Finding, Subject, counted
from tinytriton.frontend.signature import ConstantArgument
from tinytriton.ir.core import Kernel, Op
from tinytriton.options import Context
from tinytriton.simulator.profile import Traffic
from tinytriton.targets import WARP_SIZE

MAX_TRACED = 16  # accesses of one kernel
_BULKY = 0.1  # of the bytes that a kernel moves
_VERBS = {"load": ("loads", "from"), "store": ("stores", "to")}


def narrow_accesses(subject: Subject) -> Iterator[Finding]:
    context, variant = Context(subject.options), subject.variant
    constants = {
        name: argument.value
        for name, argument in subject.compiled.arguments.items()
        if isinstance(argument, ConstantArgument) and type(argument.value) is int
    }
    causes = Causes(subject.kernel, context, variant.values, constants)
    widths, traced = _widths(subject.compiled.thread_ir), set[Location]()
    everything = sum(access.asked for access in subject.accesses.values())
    for at, op in _busiest_first(subject):
        tile, access = op.operands[0].type, subject.accesses.get(at)
        if at not in widths or not tile.shape or at in traced or len(traced) == MAX_TRACED:
            continue
        size, share = tile.pointee.bytes, tile.size // (subject.options.num_warps * WARP_SIZE)
        wanted, pattern = min(MAX_VECTOR_BYTES // size, share), causes.pattern(op)
        traffic = variant.sample.traffic.get(at, Traffic())
        waste = traffic.sectors / max(1, traffic.ideal_sectors)
        is_narrow = widths[at] < wanted * size and pattern.vector < wanted
        is_narrow &= context.enabled("vectorize")
        if not (is_narrow or (waste >= WASTEFUL and pattern.run == 1)):
            continue
        traced.add(at)
        has_runs = _has_runs(access, max(2, wanted) * size)
        cause, fix = (
            causes.of_narrow(op, wanted, has_runs)
            if is_narrow
            else causes.of_scattered(op, has_runs)
        )
        (verb, preposition), array = _VERBS[op.name], subject.array_of(op)
        text = f"line {at.line} {verb} {counted(widths[at], 'byte')} at a time"
        text += f" {preposition} {array}" if array else ""
        if waste >= WASTEFUL:
            text += f", and asks for {waste:.1f} times the sectors that it needs,"
        is_bulky = access is not None and access.asked >= _BULKY * everything
        gain = max(1, wanted * size / widths[at])
        relief = partial(_widened, at, access, gain, waste, at in subject.missed("pipeline"))
        yield Finding(at, f"{text} because {cause}", fix, relief, is_plain=is_bulky)


def _busiest_first(subject: Subject) -> list[tuple[Location, Op]]:
    def asked(at: Location) -> float:
        return subject.accesses[at].asked if at in subject.accesses else 0

    ops = [(op.location.user, op) for op in subject.ops if op.name in _VERBS and op.location]
    return sorted(ops, key=lambda item: -asked(item[0]))


def _has_runs(access: Access | None, length: int) -> bool:
    """Whether each tile was made of whole, aligned runs of that many bytes; or none was seen."""
    for visit in access.visits if access else ():
        runs = len(set((visit.addresses // length).tolist()))
        is_whole = runs * length == len(visit.addresses) * visit.size
        if not (is_whole and visit.is_ordered):
            return False
    return True


def _widened(
    at: Location, access: Access | None, gain: float, waste: float, pipelines: bool, old: Workload
) -> Workload:
    work = old.work.get(at, Work()).times(1 / gain, "instructions")
    work = work.times(1 / max(gain, waste), "l1")
    if access:
        parts = ("l2", "copied", "memory")
        work = work._replace(**{part: min(getattr(work, part), access.in_tiles) for part in parts})
    if pipelines:
        work = work._replace(l2=0, copied=work.copied + work.l2, waits=0, shared=work.shared / gain)
    return old.changed(at, work)


def _widths(thread_ir: Kernel) -> dict[Location, int]:
    """The bytes that one thread moves per instruction. A bulk copy has no entry."""
    widths: dict[Location, list[int]] = defaultdict(list)
    for op in thread_ir.body.walk():
        if op.location and op.name in ("load", "store", "copy_async"):
            widths[op.location.user].append(_width(op))
    return {location: min(found) for location, found in widths.items()}


def _width(op: Op) -> int:
    return int(op.attrs.get("bytes") or op.attrs["vector"] * op.operands[0].type.pointee.bytes)


def bank_conflicts(subject: Subject) -> Iterator[Finding]:
    for at, traffic in subject.variant.sample.traffic.items():
        ratio = traffic.wavefronts / max(1, traffic.ideal_wavefronts)
        if ratio < WASTEFUL or not at.line:
            continue
        if at in subject.named("gather", "histogram"):
            fix = "Elements a multiple of 128 bytes apart share a bank, so spread the indices."
        elif "swizzle" in subject.options.disabled:
            fix = "Turn `swizzle` on."
        else:
            fix = "The compiler moves a tile between threads here. Try another tile shape."
        text = f"line {at.line} has bank conflicts: {ratio:.1f} times the ideal passes"
        relief = partial(_without_conflicts, at, ratio)
        yield Finding(at, f"{text} through shared memory", fix, relief)


def _without_conflicts(at: Location, ratio: float, old: Workload) -> Workload:
    return old.scaled(at, 1 / ratio, "shared")
