"""Register pressure: the most that a thread holds at once in each block of ops, by liveness.

It weighs the results of dots and the tiles made from them, and so needs no layouts. Indices, masks
and vectors are cheap or computed where they are used, and operands wait in shared memory.
"""

from __future__ import annotations

from tinytriton.analysis.slices import flows_of, forward_slice
from tinytriton.ir.core import Block, Kernel, Value
from tinytriton.ir.tile_ops import CONTROL
from tinytriton.ir.types import Type
from tinytriton.options import Options
from tinytriton.targets import WARP_SIZE, Limits

_LIGHT = ("broadcast", "reduce")


def registers_for(type: Type, warps: int) -> int:
    """Per thread, for a tile that is spread evenly and packed."""
    return -(-type.bytes // (4 * WARP_SIZE * warps))


def registers_each(warps: int, limits: Limits) -> int:
    """Per thread, with that many warps on a multiprocessor, whose schedulers have a file each."""
    threads = -(-warps // limits.schedulers) * WARP_SIZE
    share = rounded_down(limits.registers_per_scheduler // threads, limits)
    return min(limits.registers_per_thread, share)


def register_limit(warps: int, options: Options) -> int:
    """Per thread, in a block of that many warps. `maxnreg` may not allow for a producer's."""
    most = registers_each(warps, options.target.limits)
    return min(most, options.maxnreg or most)


def rounded_down(registers: int, limits: Limits) -> int:
    return registers - registers % limits.register_granule


class Pressure:
    def __init__(self, kernel: Kernel, warps: int) -> None:
        self._weights = {value: registers_for(value.type, warps) for value in _held(kernel.body)}
        self.peaks: dict[Block, int] = {}
        self._visit(kernel.body, set())

    def estimate(self) -> int:
        """All of a thread's registers around its dots. The factors are fitted to ptxas's counts."""
        with_dots = (block for block in self.peaks if any(op.name == "dot" for op in block.ops))
        return max((self.peaks[block] for block in with_dots), default=0) * 9 // 8 + 16

    def _visit(self, block: Block, outliving: set[Value]) -> None:
        live, peak = set(outliving), 0
        for op in reversed(block.ops):
            peak = max(peak, sum(self._weights[value] for value in live))
            live.difference_update(op.results)
            if op.regions:
                outside = op.used_from_outside() & self._weights.keys()
                for region in op.regions:  # a loop needs those again in its next iteration
                    self._visit(region, live if op.name == "if" else live | outside)
                live |= outside
            live.update(value for value in op.operands if value in self._weights)
        self.peaks[block] = max(peak, sum(self._weights[value] for value in live))


def _held(body: Block) -> set[Value]:
    ops = list(body.walk())
    heavy = [op for op in ops if op.name not in (*CONTROL, *_LIGHT)]
    sources = {**flows_of(ops), **{value: op.operands for op in heavy for value in op.results}}
    return forward_slice([op.result for op in ops if op.name == "dot"], sources)
