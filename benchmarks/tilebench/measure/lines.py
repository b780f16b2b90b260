"""What the compiler and the simulator say about each line of a kernel's source.

This is the `lines` column: for each `file:line`, its `text`, the optimisations `applied` to it,
why others were `missed`, the bytes per thread of its `loads` and `stores`, and its traffic.
Remarks that have no line are under "".
"""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tilebench.measure.counts import access_width
from tilebench.measure.sources import Source

TRAFFIC = ("requests", "sectors", "ideal_sectors", "wavefronts", "ideal_wavefronts")
_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"(.*)"', re.MULTILINE)
_LOCATION = re.compile(r"\s*\.loc\s+(\d+)\s+(\d+)")
# Upstream makes no remarks, so what it applied is read from its instructions.
_SIGNS = {
    "tensor-cores": re.compile(r"\b(mma\.sync|wgmma\.mma_async|tcgen05\.mma)"),
    "wgmma": re.compile(r"\bwgmma\.mma_async"),
    "tma": re.compile(r"\bcp\.async\.bulk\.tensor\.\dd\.shared"),
    "tma-store": re.compile(r"\bcp\.async\.bulk\.tensor\.\dd\.global"),
    "pipeline": re.compile(r"\bcp\.async\.(c[ag]|bulk\.tensor\.\dd\.shared)"),
}


class Lines:
    def __init__(self, source: Source, root: Path) -> None:
        self._source, self._root = source, root
        self._found: dict[tuple[str, int], dict[str, Any]] = {}

    def add_code(self, compiled: Any) -> None:
        has_remarks = hasattr(compiled, "remarks")
        for line, instruction in self._instructions(compiled.asm["ptx"]):
            if "global" in instruction and (access := access_width(instruction)):
                _include(line, *access)
            for name, sign in () if has_remarks else _SIGNS.items():
                if sign.search(instruction):
                    _include(line, "applied", name)
        if has_remarks:
            self.add_remarks(compiled)

    def add_remarks(self, compiled: Any) -> None:
        for remark in compiled.remarks:
            at = remark.location.user if remark.location else None
            line = self._line(at.file, at.line) if at else self._line("", 0)
            if remark.applied:
                _include(line, "applied", remark.optimisation)
            else:
                line.setdefault("missed", {})[remark.optimisation] = remark.message

    def add_traffic(self, profile: Any) -> None:
        for (file, number), traffic in profile.lines.items():
            line = self._line(file, number)
            for name in TRAFFIC:
                line[name] = line.get(name, 0) + int(getattr(traffic, name))

    def column(self) -> dict[str, Any]:
        return {self._label(*place): line for place, line in sorted(self._found.items())}

    def _instructions(self, ptx: str) -> Iterator[tuple[dict[str, Any], str]]:
        """Each with the last line of the user's that the PTX named."""
        files = {n: self._source.find(_unescape(name)) for n, name in _FILE.findall(ptx)}
        line = self._line("", 0)
        for text in ptx.splitlines():
            if not (location := _LOCATION.match(text)):
                yield line, text
            elif (file := files.get(location[1])) and int(location[2]):
                line = self._line(file, int(location[2]))

    def _line(self, file: str, number: int) -> dict[str, Any]:
        text = linecache.getline(file, number).partition("#")[0].strip()
        return self._found.setdefault((file, number), {"text": text})

    def _label(self, file: str, number: int) -> str:
        path = Path(re.sub(r"#\d+$", "", file))  # a kernel inside a case has its line after a #
        shown = path.relative_to(self._root) if path.is_relative_to(self._root) else Path(path.name)
        return f"{shown.as_posix()}:{number}" if file else ""


def _include(line: dict[str, Any], key: str, value: Any) -> None:
    line[key] = sorted({*line.get(key, ()), value})


def _unescape(name: str) -> str:
    """PTX writes a path's other bytes in octal."""
    return name.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
