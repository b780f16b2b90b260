"""What makes a kernel slower than it could be, costliest first, each with a cause and a remedy."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tinytriton.explain.costs import SPILLED, Workload, gpu_for
from tinytriton.explain.findings import atomics, dots, filling, repeats, widths
from tinytriton.explain.findings.subject import Finding, Subject
from tinytriton.explain.prices import spilling
from tinytriton.explain.recording import Variant
from tinytriton.explain.resources import Resources
from tinytriton.explain.source import Place, place_of

WORTH_SAYING = 0.03  # of the time
LEADING = 4  # pieces of advice that are shown at first
_TOLD = 2  # findings that one piece of advice spells out
_FULL_WAVES = 8
_SEARCHES = (
    repeats.repeated_loads,
    widths.narrow_accesses,
    dots.unpipelined_loads,
    dots.slow_dots,
    atomics.contended_atomics,
    widths.bank_conflicts,
    repeats.small_products,
    filling.spills,
    filling.idle_threads,
    filling.low_occupancy,
    filling.small_grid,
)


@dataclass(frozen=True)
class Advice:
    place: Place | None
    finding: str
    fix: str = ""
    share: float | None = None  # of the launch's estimated time; None if nothing was simulated
    share_when_full: float = 0  # of a launch with enough such programs to keep the GPU busy
    also: tuple[Place, ...] = ()  # other lines that it is about

    @property
    def cost(self) -> str:
        if self.share is None:
            return ""
        if self.share >= WORTH_SAYING:
            return f"{self.share:.0%}"
        if self.share_when_full < WORTH_SAYING:
            return f"under {WORTH_SAYING:.0%}"
        return f"{self.share:.0%} now, {self.share_when_full:.0%} with a large grid"


def advise(variant: Variant, resources: Resources) -> list[Advice]:
    subject, workload = Subject(variant, resources), workload_of(variant, resources)
    findings = [each for search in _SEARCHES for each in _by_remedy(search(subject), workload)]
    if workload is None:
        return [_advice(finding) for finding in findings]
    filled = workload.gpu.multiprocessors * workload.resident * _FULL_WAVES
    now = _shares(findings, workload)
    when_full = _shares(findings, replace(workload, programs=max(filled, workload.programs)))
    worthwhile = [f for f in findings if f.is_plain or max(now[f], when_full[f]) >= WORTH_SAYING]
    worthwhile.sort(key=lambda f: (now[f] * (now[f] >= WORTH_SAYING), when_full[f]), reverse=True)
    return [_advice(finding, now[finding], when_full[finding]) for finding in worthwhile]


def _advice(finding: Finding, share: float | None = None, when_full: float = 0) -> Advice:
    also = tuple(filter(None, map(place_of, finding.also)))
    return Advice(place_of(finding.at), finding.text, finding.fix, share, when_full, also)


def _by_remedy(findings: Iterable[Finding], workload: Workload | None) -> Iterator[Finding]:
    """Findings of one kind that have the same remedy become one, led by the costliest."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.fix].append(finding)
    for group in groups.values():
        if workload:
            group.sort(key=lambda finding: finding.relief(workload).cycles)
        texts = list(dict.fromkeys(finding.text for finding in group))
        told, untold = texts[:_TOLD], [f.at for f in group if f.text in texts[_TOLD:]]
        if lines := sorted({at.line for at in untold if at}):
            told.append(f"likewise line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}")
        also = tuple(finding.at for finding in group[1:] if finding.at)
        relief, is_plain = partial(_mend, group), any(finding.is_plain for finding in group)
        yield replace(group[0], text="; ".join(told), relief=relief, is_plain=is_plain, also=also)


def _mend(findings: Sequence[Finding], workload: Workload) -> Workload:
    for finding in findings:
        workload = finding.relief(workload)
    return workload


def workload_of(variant: Variant, resources: Resources) -> Workload | None:
    activity, options = variant.sample.activity, variant.kernel.options
    if not (activity and variant.grid):
        return None
    spills = spilling(resources.spilled_bytes).times(activity.iterations * options.num_warps)
    programs, work = math.prod(variant.grid), activity.work | {SPILLED: spills}
    return Workload(gpu_for(options.target), programs, options.num_warps, resources.blocks, work)


def _shares(findings: Sequence[Finding], workload: Workload) -> dict[Finding, float]:
    """Mends the costliest, then the costliest of the rest, so that no time is counted twice.

    Waste goes first, since more multiprocessors would only spread it out.
    """
    shares, whole = {}, workload.cycles
    for is_waste in (True, False):
        left = [finding for finding in findings if finding.is_waste == is_waste]
        while left:
            cycles = {finding: finding.relief(workload).cycles for finding in left}
            best = min(left, key=cycles.__getitem__)
            left.remove(best)
            shares[best] = max(0, workload.cycles - cycles[best]) / whole
            workload = best.relief(workload) if shares[best] else workload
    return shares
