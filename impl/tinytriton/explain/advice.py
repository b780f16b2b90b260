"""What makes a kernel slower than it could be, with the cause and a way out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tinytriton.analysis.axes import MAX_VECTOR_BYTES
from tinytriton.analysis.effects import pointer_roots
from tinytriton.errors import Location
from tinytriton.explain.causes import Causes
from tinytriton.explain.recording import Variant
from tinytriton.explain.resources import Resources
from tinytriton.explain.source import Place, place_of
from tinytriton.frontend.signature import ConstantArgument
from tinytriton.ir.core import Kernel, Op
from tinytriton.layout.linear import WARP_SIZE
from tinytriton.options import Context
from tinytriton.simulator.profile import Traffic

MAX_TRACED = 16  # accesses of one kernel
WASTEFUL = 1.5  # times the ideal; rows that merely start off a sector's edge stay below it
_VERBS = {"load": "loads", "store": "stores"}
_COSTLY_TO_MISS = {
    "tensor-cores": "does not use tensor cores",
    "pipeline": "is not pipelined",
    "tma": "does not use bulk copies",
}


@dataclass(frozen=True)
class Advice:
    place: Place | None
    finding: str
    fix: str = ""


def advise(variant: Variant, resources: Resources) -> list[Advice]:
    found = list(_on_accesses(variant))
    traced = {advice.place for advice in found}  # what else such a line misses has the same cause
    found += [advice for advice in _on_remarks(variant) if advice.place not in traced]
    found += _on_banks(variant)
    found.sort(key=lambda advice: advice.place or Place("", 0))
    return list(dict.fromkeys([*_on_resources(variant, resources), *found]))


def _on_accesses(variant: Variant) -> Iterator[Advice]:
    compiled = variant.kernel
    kernel, context = compiled.optimised_ir(), Context(compiled.options)
    constants = {
        name: argument.value
        for name, argument in compiled.arguments.items()
        if isinstance(argument, ConstantArgument) and type(argument.value) is int
    }
    causes = Causes(kernel, context, variant.values, constants)
    widths, roots, traced = _widths(compiled.thread_ir), pointer_roots(kernel), set[Location]()
    for op in kernel.body.walk():
        if op.name not in _VERBS or op.location not in widths or op.location in traced:
            continue
        tile, at = op.operands[0].type, op.location
        size, share = tile.pointee.bytes, tile.size // (compiled.options.num_warps * WARP_SIZE)
        wanted = min(MAX_VECTOR_BYTES // size, share)
        traffic = variant.sample.traffic.get(at.user, Traffic())
        waste = traffic.sectors / max(1, traffic.ideal_sectors)
        if not tile.shape or len(traced) == MAX_TRACED:
            continue
        pattern = causes.pattern(op)
        is_narrow = widths[at] < wanted * size and pattern.vector < wanted
        is_narrow &= context.enabled("vectorize")
        if not (is_narrow or (waste >= WASTEFUL and pattern.run == 1)):
            continue
        traced.add(at)
        cause, fix = causes.of_narrow(op, wanted) if is_narrow else causes.of_scattered(op)
        names = [kernel.body.args[position].name for position in roots[op.operands[0]] or ()]
        array = f" {'from' if op.name == 'load' else 'to'} `{names[0]}`" if len(names) == 1 else ""
        finding = f"line {at.user.line} {_VERBS[op.name]} {_bytes(widths[at])} at a time{array}"
        if waste >= WASTEFUL:
            finding += f", and asks for {waste:.1f} times the sectors that it needs,"
        yield Advice(place_of(at), f"{finding} because {cause}", fix)


def _widths(thread_ir: Kernel) -> dict[Location, int]:
    """The bytes that one thread moves per instruction. A bulk copy has no entry."""
    widths: dict[Location, list[int]] = defaultdict(list)
    for op in thread_ir.body.walk():
        if op.location and op.name in ("load", "store", "copy_async"):
            widths[op.location].append(_width(op))
    return {location: min(found) for location, found in widths.items()}


def _width(op: Op) -> int:
    return int(op.attrs.get("bytes") or op.attrs["vector"] * op.operands[0].type.pointee.bytes)


def _on_banks(variant: Variant) -> Iterator[Advice]:
    ops = variant.kernel.tile_ir.body.walk()
    gathers = {op.location.user for op in ops if op.name == "gather" and op.location}
    for at, traffic in variant.sample.traffic.items():
        ratio = traffic.wavefronts / max(1, traffic.ideal_wavefronts)
        if ratio >= WASTEFUL:
            finding = f"line {at.line} has bank conflicts: {ratio:.1f} times the ideal passes"
            if at in gathers:
                fix = "Elements that lie a multiple of 128 bytes apart share a bank."
            elif "swizzle" in variant.kernel.options.disabled:
                fix = "Turn `swizzle` on."
            else:
                fix = "The compiler moves a tile between threads here. Try another tile shape."
            yield Advice(place_of(at), f"{finding} through shared memory", fix)


def _on_remarks(variant: Variant) -> Iterator[Advice]:
    for remark in variant.kernel.remarks:
        is_chosen = remark.message.startswith("num_stages")  # fewer stages, for more blocks
        if not (remark.applied or is_chosen) and remark.optimisation in _COSTLY_TO_MISS:
            place = place_of(remark.location)
            subject = f"line {place.line}" if place else "the kernel"
            yield Advice(
                place, f"{subject} {_COSTLY_TO_MISS[remark.optimisation]}: {remark.message}"
            )


def _on_resources(variant: Variant, resources: Resources) -> Iterator[Advice]:
    warps = variant.kernel.options.num_warps
    if resources.spilled_bytes:
        finding = (
            f"each thread spills {_bytes(resources.spilled_bytes)} to memory because its tiles "
            f"do not fit in {resources.registers} registers"
        )
        more = f", or more warps than {warps}" if warps < 8 else ""
        yield Advice(None, finding, f"Use smaller blocks{more}.")
    ops = variant.kernel.tile_ir.body.walk()
    largest = max((value.type.size for op in ops for value in op.results), default=1)
    if 1 < largest < warps * WARP_SIZE and warps > 1:
        finding = (
            f"{warps * WARP_SIZE} threads share tiles of at most {largest} elements, "
            "so most repeat another's work"
        )
        yield Advice(None, finding, f"Use larger blocks, or num_warps={-(-largest // WARP_SIZE)}.")


def _bytes(count: int) -> str:
    return "1 byte" if count == 1 else f"{count:,} bytes"
