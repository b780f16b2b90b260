"""Which values a value is computed from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tinytriton.analysis.flow import control_flows
from tinytriton.ir.core import Block, Value
from tinytriton.ir.tile_ops import CONTROL, MEMORY


class Slices:
    def __init__(self, block: Block) -> None:
        self._sources: dict[Value, list[Value]] = defaultdict(list)
        for op in block.walk():
            if op.name in CONTROL:
                for source, target in control_flows(op):
                    self._sources[target].append(source)
                if op.name == "for":
                    self._sources[op.regions[0].args[0]] += op.operands[:3]
            elif op.name not in MEMORY:
                inner = [value for region in op.regions for value in region.yielded]
                for result in op.results:
                    self._sources[result] = op.operands + inner

    def behind(self, values: Iterable[Value]) -> dict[Value, None]:
        """The values and all that flows into them, nearest first. It stops at memory."""
        found = dict.fromkeys(values)
        for value in (pending := list(found)):
            for source in self._sources.get(value, ()):
                if source not in found:
                    found[source] = None
                    pending.append(source)
        return found
