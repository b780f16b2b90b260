"""Compares one launch with its reference, and finds the optimisation behind a difference."""

from __future__ import annotations

import contextlib
import functools
import random
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tinytriton.analysis.effects import written_parameters
from tinytriton.errors import CompilerBugError, KernelError
from tinytriton.ir.core import Kernel
from tinytriton.options import CPU_OPTIMISATIONS, EVERY_OPTIMISATION, OPTIMISATIONS
from tinytriton.pipeline import TILE_PASS_NAMES
from tinytriton.runtime.arrays import Array
from tinytriton.verify.copies import Region, Workspace, launch_instead, moved, regions_of, wait_for
from tinytriton.verify.measuring import Gauge, Tally
from tinytriton.verify.nudging import nudged
from tinytriton.verify.rounding import Rounding

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Call
    from tinytriton.runtime.preconditions import Grid

# A rounding that an optimisation tipped is tipped by half of the nudged runs, and a launch may
# have millions of those.
NUDGED_RUNS = 64
_SEEDS = [random.Random(run).getrandbits(30) << 1 | ~run & 1 for run in range(NUDGED_RUNS)]
_EXACT_RUNS = 2  # with nothing to nudge: the programs backwards, and forwards again
_MOST_WARPS, _ELEMENTS_PER_WARP = 16, 512
_GPU_REPEATS = 3  # a race does not show every time


class IncomparableError(Exception):
    """The message says why."""


class References:
    """What the launches of one variant, and of its fallbacks, are compared with."""

    def __init__(self, kernel: CompiledKernel) -> None:
        self._kernel = kernel
        # Two right versions of `exp` differ by more than rounding, so both sides use one.
        off = frozenset(EVERY_OPTIMISATION) - {"vector-math"} | kernel.options.disabled
        self._options = replace(kernel.options, disabled=off, maxnreg=None)
        self._tile_ir = _without(kernel.tile_ir, ("print", "assert", "assume"))
        self.rounding = Rounding(self._tile_ir, kernel.options.enable_fp_fusion)
        self.plain = kernel.rewritten(self._tile_ir, self._options, "to verify a launch")

    @functools.cached_property
    def nudged(self) -> CompiledKernel:
        tile_ir = nudged(self._tile_ir, self._options)
        largest = max(value.type.size for op in tile_ir.body.walk() for value in op.results)
        # Nudging adds code for each element of a thread's, and ptxas slows badly once it spills.
        warps = max(self._options.num_warps, min(_MOST_WARPS, largest // _ELEMENTS_PER_WARP))
        if not self.rounding.loose:  # another count shows up lanes that store to one address
            warps = self._options.num_warps // 2 or 2
        options = replace(self._options, num_warps=warps)
        return self._kernel.rewritten(tile_ir, options, "to see what rounding explains")


@dataclass
class Output:
    """An argument that the kernel may write."""

    array: Array
    gauge: Gauge
    tally: Tally


class Comparison:
    """Made before the user's launch, to save what it may overwrite, and used after it."""

    def __init__(self, call: Call, grid: Grid, references: References, workspace: Workspace):
        self.call, self.grid, self._references, self._workspace = call, grid, references, workspace
        positions = sorted(call.kernel.derived(written_parameters) or ())
        self._written = {at: call.binding.values[at] for at in positions}
        self.regions = [
            region
            for region in regions_of(call.binding.arrays)
            if any(map(region.holds, self._written.values()))
        ]
        wait_for(call.device)
        self.before = workspace.copy(self.regions)
        self.got = self.regions
        self.outputs: list[Output] = []
        self.ratios: list[float] = []  # of the worst element, before and after each nudged run

    @property
    def wrong(self) -> list[Output]:
        return [output for output in self.outputs if output.tally.wrong]

    def compare(self, ran: CompiledKernel) -> None:
        """Fills `outputs`. Raises IncomparableError, MemoryError or the reference's own error."""
        wait_for(self.call.device)
        self.expected = self._workspace.copy(self.before)
        self._run(self._references.plain, self.expected)
        if self.call.backend == "interpreter" and not self.call.settings.stop_after:
            self.got = self._workspace.copy(self.before)  # the user's run was not optimised
            self._run(self._again(ran, ran.options.disabled), self.got, optimised=True)
        rounding = self._references.rounding
        inexact = [array for at, array in self._written.items() if at in rounding.inexact]
        for array in self._spans():
            loose = any(each.low < array.high and array.low < each.high for each in inexact)
            gauge = Gauge(self.within(self.expected, array), loose, self._workspace)
            self.outputs.append(Output(array, gauge, gauge.measure(self.within(self.got, array))))
        self._note_ratio()
        if self.wrong and rounding.steers:
            raise IncomparableError("its addresses depend on rounding, and its results differ")
        for seed in _SEEDS[: NUDGED_RUNS if rounding.loose else _EXACT_RUNS]:
            if self.wrong:
                self._allow_for(seed)

    def culprits(self, ran: CompiledKernel) -> tuple[list[str], bool]:
        """The optimisations that the difference needs, and whether turning one off is enough."""
        off = ran.options.disabled
        if not self._goes_wrong(ran, off):
            return [], False
        known = CPU_OPTIMISATIONS if self.call.backend == "cpu" else OPTIMISATIONS
        names = [name for name in known if name not in off and name != "vector-math"]
        if self.call.backend == "interpreter":
            names = [name for name in names if name in TILE_PASS_NAMES]
        if cures := [name for name in names if self._goes_wrong(ran, off | {name}) is False]:
            return cures, True
        for count, name in enumerate(names, 1):  # several faults: which comes first?
            if self._goes_wrong(ran, off | {*names[count:]}):
                return [name], False
        return [], False

    def within(self, copies: list[Region], value: Any) -> Any:
        return moved(value, self.regions, copies)

    def _spans(self) -> list[Array]:
        """Each written view once, or its whole allocation if the reference wrote beyond it."""
        views = {(x.low, x.high, x.element): x for x in reversed(self._written.values())}
        spans = []
        for region in self.regions:
            inside = [view for view in reversed(views.values()) if region.holds(view)]
            low, high = min(view.low for view in inside), max(view.high for view in inside)
            first, size = inside[0], inside[0].element.bytes
            start = region.low + (first.address - region.low) % size
            end = start + (region.low + region.size - start) // size * size
            margins = replace(first, low=start, high=low), replace(first, low=high, high=end)
            if all(view.element == first.element for view in inside) and any(
                map(self._changed, margins)
            ):
                inside = [replace(first, low=start, high=end)]
            spans += [view for view in inside if not view.is_empty]
        return spans

    def _changed(self, array: Array) -> bool:
        if array.high - array.low < array.element.bytes:
            return False
        gauge = Gauge(self.within(self.before, array), False, self._workspace)
        return gauge.measure(self.within(self.expected, array)).unequal > 0

    def _allow_for(self, seed: int) -> None:
        """Widens the tolerance by how far one nudged run is from the reference."""
        self._rerun(self._references.nudged, seed)
        for output in self.outputs:
            sample = self.within(self._scratch, output.array)
            if not self._references.rounding.loose and output.gauge.measure(sample).unequal:
                raise IncomparableError("its results depend on the order in which its threads run")
            output.gauge.widen(sample)
            if output.tally.wrong:
                output.tally = output.gauge.measure(self.within(self.got, output.array))
        self._note_ratio()

    def _note_ratio(self) -> None:
        self.ratios.append(max((output.tally.ratio for output in self.outputs), default=0.0))

    def _goes_wrong(self, ran: CompiledKernel, off: frozenset[str]) -> bool | None:
        """With those optimisations off. None if the kernel cannot run so."""
        kernel = self._again(ran, off)
        with contextlib.suppress(KernelError, CompilerBugError):
            for _ in range(_GPU_REPEATS if self.call.backend == "cuda" else 1):
                self._rerun(kernel, optimised=True)
                for output in self.wrong:
                    if output.gauge.measure(self.within(self._scratch, output.array)).wrong:
                        return True
            return False
        return None

    def _again(self, ran: CompiledKernel, off: frozenset[str]) -> CompiledKernel:
        tile_ir, options = _without(ran.tile_ir, ("print",)), replace(ran.options, disabled=off)
        return ran.rewritten(tile_ir, options, "to repeat a launch")

    @functools.cached_property
    def _scratch(self) -> list[Region]:
        return self._workspace.copy(self.before)

    def _rerun(self, kernel: CompiledKernel, *seed: int, optimised: bool = False) -> None:
        for target, source in zip(self._scratch, self.before, strict=True):
            target.fill(source)
        self._run(kernel, self._scratch, *seed, optimised=optimised)

    def _run(
        self, kernel: CompiledKernel, copies: list[Region], *seed: int, optimised: bool = False
    ) -> None:
        values = [self.within(copies, value) for value in self.call.binding.values]
        stop_after = (self.call.settings.stop_after or TILE_PASS_NAMES[-1]) if optimised else None
        launch_instead(self.call, kernel, self.grid, [*values, *seed], stop_after)


def _without(kernel: Kernel, names: Collection[str]) -> Kernel:
    kernel = kernel.clone()
    for block in [kernel.body, *(region for op in kernel.body.walk() for region in op.regions)]:
        block.ops = [op for op in block.ops if op.name not in names]
    return kernel
