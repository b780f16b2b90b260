"""Debug metadata that ties each instruction to a source line, in PTX and in SASS."""

from __future__ import annotations

from tinytriton.codegen.writer import quoted
from tinytriton.errors import Location

FUNCTION = "!3"
_FIXED_NODES = 4


class LineInfo:
    def __init__(self, symbol: str) -> None:
        self.symbol = symbol
        self.nodes: dict[str, str] = {}
        self.suffixes: dict[tuple[str, int], str] = {}

    def node(self, text: str) -> str:
        """The name of a metadata node of the module."""
        return self.nodes.setdefault(text, f"!{_FIXED_NODES + len(self.nodes)}")

    def suffix(self, location: Location) -> str:
        key = (location.file, location.line)
        if key not in self.suffixes:
            name = location.file.replace('"', "'")  # ptxas cannot read an escaped quote
            file = self.node(f'!DIFile(filename: {quoted(name)}, directory: "")')
            scope = self.node(f"!DILexicalBlockFile(scope: !3, file: {file}, discriminator: 0)")
            node = self.node(f"!DILocation(line: {location.line}, scope: {scope})")
            self.suffixes[key] = f", !dbg {node}"
        return self.suffixes[key]

    def metadata(self) -> list[str]:
        """After at least one `suffix`, whose file is the function's."""
        file = f"!{_FIXED_NODES}"
        return [
            "!llvm.module.flags = !{!0}",
            "!llvm.dbg.cu = !{!1}",
            '!0 = !{i32 2, !"Debug Info Version", i32 3}',
            f"!1 = distinct !DICompileUnit(language: DW_LANG_C, file: {file}, isOptimized: true, "
            "emissionKind: DebugDirectivesOnly)",
            "!2 = !DISubroutineType(types: !{})",
            f"!3 = distinct !DISubprogram(name: {quoted(self.symbol)}, file: {file}, type: !2, "
            "unit: !1, spFlags: DISPFlagDefinition | DISPFlagOptimized)",
            *(f"{name} = {text}" for text, name in self.nodes.items()),
        ]
