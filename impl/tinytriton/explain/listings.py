"""A kernel's text at each stage, with the source line behind each row."""

from __future__ import annotations

import difflib
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from tinytriton.codegen.disassemble import get_sass
from tinytriton.explain.source import Place, Source, place_of
from tinytriton.ir.core import Kernel
from tinytriton.ir.launch import LaunchDescription
from tinytriton.ir.printer import print_lines
from tinytriton.options import Context, Options
from tinytriton.pipeline import SCHEDULING, TILE_PASS_NAMES, lower

_CONTEXT_ROWS = 2
_SHORT_LISTING = 500


class Row(NamedTuple):
    text: str
    place: Place | None = None
    sign: str = ""  # in a diff: "+", "-", " ", or "@" for a gap


@dataclass
class Step:
    """One pass, and the kernel that it left."""

    name: str
    kernel: Kernel
    diff: list[Row]

    def count(self, sign: str) -> int:
        return sum(row.sign == sign for row in self.diff)


def replay(tile_ir: Kernel, options: Options) -> list[Step]:
    """Compiles again, to keep what each pass left. The last step is the thread IR."""
    kept: list[tuple[str, Kernel]] = []
    names, start = _Names(), tile_ir.clone()

    def keep(name: str, kernel: Kernel) -> None:
        if name == SCHEDULING[0].name:  # an attempt that needed too much shared memory is dropped
            kept[:] = [step for step in kept if step[0] in TILE_PASS_NAMES]
        names.fix(kernel)
        kept.append((name, replace(kernel.clone(), launch=LaunchDescription())))

    names.fix(start)
    lower(start, Context(options), keep)
    steps, before = [], ir_rows(start)
    for name, kernel in kept:
        after = ir_rows(kernel)
        steps.append(Step(name, kernel, list(diff(before, after))))
        before = after
    return steps


class _Names:
    """The printer numbers values afresh each time. For a diff, each must keep one name."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def fix(self, kernel: Kernel) -> None:
        values, taken = list(kernel.body.args), set()
        for op in kernel.body.walk():
            values += [*op.results, *(value for region in op.regions for value in region.args)]
        for value in values:
            if not value.name or value.name in taken:
                stem = f"{value.name}_" if value.name else "v"
                value.name = f"{stem}{self.counts[stem] + bool(value.name)}"
                self.counts[stem] += 1
            taken.add(value.name)


def diff(before: list[Row], after: list[Row]) -> Iterator[Row]:
    """The changed rows, with a few others around them."""
    rows = list(_aligned(before, after))
    changed = [index for index, row in enumerate(rows) if row.sign != " "]
    near = {index + step for index in changed for step in range(-_CONTEXT_ROWS, _CONTEXT_ROWS + 1)}
    shown = sorted(near.intersection(range(len(rows))))
    for index in shown:
        if index != shown[0] and index - 1 not in near:
            yield Row("", None, "@")
        yield rows[index]


def _aligned(before: list[Row], after: list[Row]) -> Iterator[Row]:
    old, new = ([row.text for row in rows] for rows in (before, after))
    if len(new) > _SHORT_LISTING:  # difflib takes quadratic time, so cut at a row that both have
        positions, counts = {text: at for at, text in enumerate(old)}, Counter(old)
        cuts = [at for at in range(len(new) // 4, len(new) * 3 // 4) if counts[new[at]] == 1]
        if cuts:
            cut = cuts[len(cuts) // 2]
            yield from _aligned(before[: positions[new[cut]]], after[:cut])
            yield from _aligned(before[positions[new[cut]] :], after[cut:])
            return
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield from (row._replace(sign="-") for row in before[old_start:old_end])
        sign = " " if kind == "equal" else "+"
        yield from (row._replace(sign=sign) for row in after[new_start:new_end])


def ir_rows(kernel: Kernel) -> list[Row]:
    return [Row(text, place_of(location)) for text, location in print_lines(kernel)]


def llvm_rows(text: str, source: Source) -> list[Row]:
    nodes = dict(re.findall(r"^(!\d+) = (.*)$", text, re.MULTILINE))

    def place(node: str) -> Place | None:
        at = re.match(r"!DILocation\(line: (\d+), scope: (!\d+)", nodes[node])
        file = at and re.search(r"file: (!\d+)", nodes[at[2]])
        return source.find(nodes[file[1]], int(at[1])) if at and file else None

    rows = []
    for line in text.splitlines():
        if marked := re.fullmatch(r"(.*), !dbg (!\d+)", line):
            rows.append(Row(marked[1], place(marked[2])))
        elif not line.startswith("!"):
            rows.append(Row(line))
    return rows


def ptx_rows(text: str, source: Source) -> list[Row]:
    files = dict(re.findall(r'\.file\s+(\d+) "(.*)"', text))
    rows, place = [], None
    for line in text.splitlines():
        if at := re.match(r"\s*\.loc\s+(\d+) (\d+)", line):
            place = source.find(files.get(at[1], ""), int(at[2]))
        elif not re.match(r"\s*(//|\.file|\.section|\$L__(tmp|func)|$)", line):
            place = None if line.startswith("}") else place
            rows.append(Row(_tidy(line), place))
    return rows


def assembly_rows(text: str, source: Source) -> list[Row]:
    """A CPU's marks its source lines as PTX does."""
    return [row for row in ptx_rows(text, source) if not re.match(r"\s+\.|\.L(tmp|func)", row.text)]


def sass_rows(cubin: bytes, source: Source) -> list[Row]:
    """Empty without a disassembler that can read the cubin."""
    try:
        return parse_sass(get_sass(cubin, line_info=True), source)
    except (OSError, subprocess.CalledProcessError):
        return []


def parse_sass(text: str, source: Source) -> list[Row]:
    rows, place = [], None
    for line in text.splitlines():
        if at := re.match(r'\s*//## File "(.*?)", line (\d+)', line):
            place = source.find(at[1], int(at[2]))
        elif instruction := re.match(r"\s*/\*[0-9a-f]+\*/\s*(.*?) *;", line):
            if instruction[1] != "NOP":
                rows.append(Row(f"  {instruction[1]}", place))
        elif line.startswith(".L_"):
            rows.append(Row(line))
    return rows


def _tidy(line: str) -> str:
    return ("  " if line[0].isspace() else "") + re.sub(r"\s*\t\s*", " ", line.strip())
