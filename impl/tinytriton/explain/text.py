"""Explanations as plain text."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from tabulate import tabulate

from tinytriton.explain.advice import LEADING
from tinytriton.explain.explanation import LISTINGS, Explanation, explanations
from tinytriton.explain.listings import Row
from tinytriton.explain.recording import MAX_VARIANTS, Recording
from tinytriton.explain.source import Place, place_of
from tinytriton.explain.tiles import Tile
from tinytriton.pipeline import LOWERING, RELEASED_PASS_NAMES, SCHEDULING, TILE_PASS_NAMES

SUMMARY = ("launch", "advice", "resources", "traffic", "remarks", "stages", "compiles")
PASSES = tuple(dict.fromkeys([*TILE_PASS_NAMES, *(step.name for step in SCHEDULING + LOWERING)]))
PARTS = (*SUMMARY, "tiles", *LISTINGS, *PASSES, *RELEASED_PASS_NAMES)

_WIDTH = 100
_PICTURE_ROWS, _PICTURE_COLUMNS = 16, 12
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def as_text(
    recording: Recording, parts: Sequence[str] = SUMMARY, lines: Collection[int] = ()
) -> str:
    """`parts` are from PARTS. With `lines`, only what comes from those source lines is shown."""
    shown, blocks = explanations(recording), []
    for each in shown:
        writer = _Writer(each, lines)
        if len(shown) > 1 or "launch" in parts:
            blocks.append(f"== {each.title} ==")
        blocks += filter(None, ("\n".join(writer.part(name)) for name in parts))
    text = "\n\n".join(blocks).replace(" ==\n\n", " ==\n")
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)  # they would steer a terminal


class _Writer:
    def __init__(self, explanation: Explanation, lines: Collection[int]) -> None:
        self.about, self.lines = explanation, lines

    def part(self, name: str) -> Iterator[str]:
        if name in LISTINGS:
            return self.rows(self.about.listing(name), f"No {LISTINGS[name]} to show.")
        if (name := RELEASED_PASS_NAMES.get(name, name)) in PASSES:
            diff = [row for step in self.about.steps if step.name == name for row in step.diff]
            return self.rows(diff, f"`{name}` changed nothing.")
        return getattr(self, name)()  # type: ignore[no-any-return]

    def wanted(self, place: Place | None) -> bool:
        return not self.lines or (place is not None and place.line in self.lines)

    def label(self, place: Place | None) -> str:
        if place is None:
            return ""
        is_elsewhere = place.file != self.about.kernel.function.source.file
        return f"{os.path.basename(place.file)}:{place.line}" if is_elsewhere else str(place.line)

    def rows(self, rows: list[Row], otherwise: str) -> Iterator[str]:
        rows = [row for row in rows if self.wanted(row.place)]
        width = max((len(self.label(row.place)) for row in rows), default=0)
        for row in rows:
            yield (
                "..."
                if row.sign == "@"
                else f"{self.label(row.place):>{width}} |{row.sign}{row.text}"
            )
        if not rows:
            yield otherwise

    def launch(self) -> Iterator[str]:
        yield self.about.launch
        yield _wrap(f"Arguments: {', '.join(self.about.arguments)}", "", "  ")
        if self.about.problem:
            yield f"\nA GPU could not run it:\n{textwrap.indent(self.about.problem, '  ')}"

    def advice(self) -> Iterator[str]:
        found = [a for a in self.about.advice if any(map(self.wanted, (a.place, *a.also)))]
        if self.about.resources:
            yield "Advice" if found else "Advice: none."
        for advice in found[:LEADING]:
            where = self.label(advice.place)
            finding = advice.finding + (f" ({where})" if ":" in where else "")
            cost = f"{advice.cost}: " if advice.cost else ""
            yield _wrap(f"{cost}{finding}. {advice.fix}", "  - ", "    ")
        if rest := found[LEADING:]:
            lines = ", ".join(dict.fromkeys(filter(None, (self.label(a.place) for a in rest))))
            where = f" (lines {lines})" if lines else ""
            yield _wrap(f"{len(rest)} more{where}: use --line or --html to see them.", "  ", "  ")
        if found:
            yield _wrap(self.about.estimate, "  ", "  ")

    def resources(self) -> Iterator[str]:
        if used := self.about.resources:
            yield "Resources"
            registers = f"{used.registers} per thread, {used.spilled_bytes:,} bytes spilled"
            blocks = f"{used.blocks} block{'s' * (used.blocks != 1)} per multiprocessor"
            rows = [
                ("threads", f"{used.threads} per block"),
                ("registers", registers if used.registers else "unknown without ptxas"),
                ("shared memory", f"{used.shared_bytes:,} bytes per block"),
                (
                    "occupancy",
                    f"{int(used.occupancy * 100)}%: {blocks}, limited by {used.limited_by}",
                ),
            ]
            yield _table(rows)

    def traffic(self) -> Iterator[str]:
        yield "Memory traffic"
        rows = [
            (self.label(place), *(f"{n:,}" if n else "-" for n in vars(traffic).values()))
            for place, traffic in self.about.traffic.items()
            if self.wanted(place)
        ]
        if rows:
            header = ("line", "requests", "sectors", "ideal", "wavefronts", "ideal")
            yield _table(rows, header, stralign="right")
        yield _wrap(self.about.variant.sample.note, "  ", "  ")

    def remarks(self) -> Iterator[str]:
        rows = [
            (self.label(place), "yes" if r.applied else "no", r.optimisation, r.message)
            for r in self.about.remarks
            if self.wanted(place := place_of(r.location))
        ]
        if rows:
            yield "Remarks"
            yield _table(rows, ("line", "done", "optimisation", "remark"))

    def stages(self) -> Iterator[str]:
        about = self.about
        sizes = {title: len(about.listing(name)) for name, title in about.stages.items()}
        changed = [f"{s.name} (+{s.count('+')} -{s.count('-')})" for s in about.steps if s.diff]
        seconds = sum(about.kernel.timings.values())
        yield "Stages"
        flow = " -> ".join(f"{title} {size:,}" for title, size in sizes.items() if size)
        yield _wrap(f"Lines: {flow}", "  ", "    ")
        if changed:
            yield _wrap(f"Passes that changed it: {', '.join(changed)}", "  ", "    ")
        yield f"  Compiling took {seconds * 1000:,.0f} ms."

    def compiles(self) -> Iterator[str]:
        about = self.about
        if len(about.siblings) > 1:
            first = next((each for each in about.siblings if each.launches), about.siblings[0])
            rows = about.compiles if about.variant is first else []
            if rows:
                yield "Why each variant was compiled"
                yield _table(rows, ("variant", "launches", "because"))
                if len(rows) > MAX_VARIANTS:
                    yield f"  At most {MAX_VARIANTS} of them are explained."
            else:
                yield _wrap(f"Compiled because {about.kernel.reason}.", "", "  ")

    def tiles(self) -> Iterator[str]:
        tiles = [tile for tile in self.about.tiles if self.wanted(tile.place)]
        yield "\n\n".join(map(self.picture, tiles)) or "No tile to show."

    def picture(self, tile: Tile) -> str:
        picture = tile.picture
        key = "its first bank" if picture.is_shared else "thread:register"
        rows = [
            (label, *(_cell(cell) for cell in cells[:_PICTURE_COLUMNS]))
            for label, cells in zip(picture.rows[:_PICTURE_ROWS], picture.cells, strict=False)
        ]
        header = ["", *(f"{'+' * picture.is_wrapped}{c}" for c in picture.columns)][: len(rows[0])]
        is_cut = len(rows) * (len(header) - 1) < len(picture.rows) * len(picture.columns)
        title = f"line {self.label(tile.place)}, {tile.title}. A cell is {key}."
        title += " Only the corner is drawn." if is_cut or picture.is_cut else ""
        return (
            f"{title}\n{_wrap(picture.caption, '', '')}\n{_table(rows, header, stralign='right')}"
        )


def _cell(cell: tuple[int, ...]) -> str:
    return f"{cell[0]}:{cell[1]}" if len(cell) == 2 else str(cell[0] // 4 % 32)


def _table(rows: Sequence[Sequence[Any]], header: Sequence[str] = (), **style: Any) -> str:
    return textwrap.indent(tabulate(rows, header, "plain", disable_numparse=True, **style), "  ")


def _wrap(text: str, first: str, rest: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
