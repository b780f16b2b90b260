"""What a kernel's code has lost since the baseline, line by line. No clock is involved."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

Line = Mapping[str, Any]
Lines = Mapping[str, Line]  # see measure/lines.py

# The optimisations whose loss counts, by worth. The others only tidy up, and stop applying when
# the source no longer needs them. Vectorising is judged by its widths.
WATCHED = (
    "tensor-cores", "wgmma", "tma", "pipeline", "warp-specialize", "persistent",
    "tma-store", "multicast", "ping-pong", "prefetch", "producer-copies",
)  # fmt: skip
# These apply to each dot or access by itself, and change which traffic the simulator counts.
PER_OPERATION = ("tensor-cores", "wgmma", "tma", "pipeline", "tma-store")
GROWTH = 0.1  # of a kernel's traffic
LIKENESS = 0.5  # from which a line is taken for an edit of another
_OPERATION = re.compile(r"\b(load|store|dot|atomic)\w*\s*\(")


@dataclass(frozen=True)
class Loss:
    place: str  # `file:line`
    kind: str
    detail: str
    text: str  # of that line


def find_losses(before: Lines, after: Lines) -> list[Loss]:
    earlier = _pair(before, after)
    losses = [*_optimisations(before, after, earlier), *_widths(before, after, earlier)]
    if all(len(_places(before, name)) == len(_places(after, name)) for name in PER_OPERATION):
        losses += _traffic(before, after, earlier)
    return losses


def _pair(before: Lines, after: Lines) -> dict[str, Line]:
    """For each line that was there before, perhaps moved or edited, what it was."""
    candidates = [
        (-_likeness(old["text"], new["text"]), i + j, was, now)
        for i, (was, old) in enumerate(before.items())
        for j, (now, new) in enumerate(after.items())
        if set(_operations(old)) == set(_operations(new))
        and (_operations(old) or old["text"] == new["text"])
    ]
    pairs: dict[str, str] = {}
    for unlikeness, _, was, now in sorted(candidates):
        if -unlikeness >= LIKENESS and now not in pairs and was not in pairs.values():
            pairs[now] = was
    return {now: before[pairs[now]] for now in after if now in pairs}


def _likeness(old: str, new: str) -> float:
    """Two lines that assign one call to one name are alike, whatever their arguments."""
    head = old.partition("(")[0]
    least = LIKENESS if "=" in head and head == new.partition("(")[0] else 0
    return max(least, SequenceMatcher(None, old, new).ratio())


def _operations(line: Line) -> list[str]:
    return sorted(_OPERATION.findall(line["text"]))


def _places(lines: Lines, optimisation: str, key: str = "applied") -> list[str]:
    return [place for place, line in lines.items() if optimisation in line.get(key, ())]


def _optimisations(before: Lines, after: Lines, earlier: Lines) -> list[Loss]:
    """The worthiest that was lost: the rest go with it. A worthier gain makes up for it."""
    for name in WATCHED:
        had, has = _places(before, name), _places(after, name)
        lost = [p for p in _places(earlier, name) if p not in has and name in PER_OPERATION]
        if had and not has:
            lost = lost or _places(after, name, "missed")
            if not lost:
                where = f"{had[0]} in the baseline"
                return [Loss(where, f"lost {name}", "", before[had[0]]["text"])]
        if lost and len(has) < len(had):
            reasons = {place: after[place].get("missed", {}).get(name, "") for place in lost}
            return [Loss(p, f"lost {name}", reasons[p], after[p]["text"]) for p in lost]
        if has and not had:
            break
    return []


def _widths(before: Lines, after: Lines, earlier: Lines) -> Iterator[Loss]:
    for key in ("loads", "stores"):
        narrowed = {}
        for place, old in earlier.items():
            new = after[place]
            if key not in old or key not in new:
                continue
            # Where a mask picks wide or narrow code at run time, only the traffic tells which.
            alike = _operations(old) == _operations(new) and place not in _places(
                after, "full-tiles"
            )
            for pick in (min, max) if alike else (max,):
                if pick(new[key]) < pick(old[key]):
                    narrowed[place] = pick(old[key]), pick(new[key])
        was, now = (_widest(lines, key) for lines in (before, after))
        if not narrowed and now[0] and now[0] < was[0]:
            narrowed[now[1]] = was[0], now[0]
        for place, (wide, narrow) in narrowed.items():
            reason = after[place].get("missed", {}).get("vectorize", "")
            detail = f"from {wide} to {narrow} bytes a thread" + (f": {reason}" if reason else "")
            yield Loss(place, f"narrower {key}", detail, after[place]["text"])


def _widest(lines: Lines, key: str) -> tuple[int, str]:
    return max(((max(line[key]), at) for at, line in lines.items() if key in line), default=(0, ""))


def _traffic(before: Lines, after: Lines, earlier: Lines) -> Iterator[Loss]:
    """The first measure that grew, at the line where it grew most."""

    def total(lines: Lines, measure: Callable[[Line], int]) -> int:
        return sum(map(measure, lines.values()))

    if total(after, _sectors) < (1 - GROWTH) * total(before, _sectors):
        return  # which is worth more requests, or a trip through shared memory
    # A new access counts by its sectors: one more scalar load is many requests, and costs nothing.
    kept = {p: after[p] for p, old in earlier.items() if _operations(old) == _operations(after[p])}
    for kind, measure, lines, scale in (
        ("sectors", _sectors, after, _sectors),
        ("requests", _requests, kept, _requests),
        ("bank conflicts", _conflicts, after, _passes),
    ):
        if total(lines, measure) - total(before, measure) > GROWTH * max(1, total(before, scale)):
            growth = {p: measure(line) - measure(earlier.get(p, {})) for p, line in lines.items()}
            place = max(growth, key=growth.__getitem__)
            now = measure(lines[place])
            detail = f"from {now - growth[place]:,} to {now:,}, at the case's own size"
            yield Loss(place, f"more {kind}", detail, lines[place]["text"])
            return


def _sectors(line: Line) -> int:
    return int(line.get("sectors", 0))


def _requests(line: Line) -> int:
    return int(line.get("requests", 0))


def _conflicts(line: Line) -> int:
    return int(line.get("wavefronts", 0) - line.get("ideal_wavefronts", 0))


def _passes(line: Line) -> int:
    return _sectors(line) + int(line.get("wavefronts", 0))
