"""All that is shown of a variant, as text or on the page. Each part is made when first needed."""

from __future__ import annotations

import math
import os
import textwrap
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from tinytriton.errors import CompilerBugError, KernelError
from tinytriton.explain import listings
from tinytriton.explain.advice import Advice, advise, workload_of
from tinytriton.explain.listings import Row, Step
from tinytriton.explain.recording import MAX_VARIANTS, Recording, Variant
from tinytriton.explain.resources import Resources, find_resources
from tinytriton.explain.sampling import total
from tinytriton.explain.source import Place, Source, place_of, snippet
from tinytriton.explain.tiles import Tile, find_tiles
from tinytriton.frontend.signature import ConstantArgument, RuntimeArgument
from tinytriton.options import Remark
from tinytriton.pipeline import LOWERING
from tinytriton.simulator.profile import Traffic

LISTINGS = {
    "tile": "Tile IR",
    "optimised": "Optimised",
    "thread": "Thread IR",
    "llvm": "LLVM IR",
    "ptx": "PTX",
    "sass": "SASS",
    "cpu": "CPU assembly",
}
_QUOTE_WIDTH = 44


class Explanation:
    def __init__(self, variant: Variant, siblings: list[Variant]) -> None:
        self.variant, self.siblings, self.kernel = variant, siblings, variant.kernel
        self.source = Source(self.kernel.tile_ir)

    @property
    def title(self) -> str:
        which = f", variant {self.variant.number} of {len(self.siblings)}"
        return self.kernel.name + (which if len(self.siblings) > 1 else "")

    @property
    def launch(self) -> str:
        variant, options = self.variant, self.kernel.options
        settings = f"{options.target.chip}, num_warps={options.num_warps}"
        if variant.on_cpu:
            native = self.kernel.native_code()
            settings = f"{native.processor.name}, {native.scratch_bytes:,} bytes per thread"
        if options.disabled:
            settings += f", without {', '.join(sorted(options.disabled))}"
        if variant.grid is None:
            return f"Compiled for {settings}, and never launched."
        count, at = math.prod(variant.grid), variant.location
        times = "once" if variant.launches == 1 else f"{variant.launches:,} times, first"
        origin = f" from {os.path.basename(at.file)}:{at.line}" if at else ""
        return f"Launched {times}{origin} with {count:,} program{'s' * (count > 1)} ({settings})."

    @property
    def arguments(self) -> list[str]:
        def spell(name: str) -> str:
            match self.kernel.arguments[name]:
                case ConstantArgument(value):
                    return f"{name}={str(getattr(value, '__name__', None) or repr(value))[:60]}"
                case RuntimeArgument(element) if element.kind != "pointer" and self.variant.values:
                    return f"{name}={self.variant.values[name]}"
                case RuntimeArgument(element):
                    return f"{name}: {element}"
            return name

        return [spell(name) for name in self.kernel.arguments]

    @cached_property
    def problem(self) -> str | None:
        """Why a kernel that the interpreter can run has no code for a GPU."""
        try:
            _ = self.variant.problem or self.variant.on_cpu or self.kernel.binary
        except (KernelError, CompilerBugError) as error:
            return str(error)
        return self.variant.problem

    @cached_property
    def resources(self) -> Resources | None:
        if self.problem or self.variant.on_cpu:
            return None
        kernel, binary = self.kernel, self.kernel.binary
        spilled = binary.assembled.spill_stores if binary.assembled else 0
        threads, shared = binary.launch.threads, binary.launch.shared_bytes
        return find_resources(kernel.options.target, threads, shared, kernel.n_regs, spilled)

    @cached_property
    def advice(self) -> list[Advice]:
        return advise(self.variant, self.resources) if self.resources else []

    @cached_property
    def estimate(self) -> str:
        """What the shares of the advice are shares of."""
        workload = self.resources and workload_of(self.variant, self.resources)
        if not workload:
            return "Nothing was simulated, so this is in no order of cost."
        time = float(f"{workload.microseconds:.2g}")
        return f"Shares are of a rough estimate: {time:,g} microseconds on {workload.gpu.name}."

    @cached_property
    def remarks(self) -> list[Remark]:
        remarks = [] if self.problem else _told_apart(self.kernel.remarks)
        distinct = {(place_of(r.location) or Place("", 0), r.message): r for r in remarks}
        return [distinct[key] for key in sorted(distinct, key=lambda key: key[0])]

    @cached_property
    def traffic(self) -> dict[Place, Traffic]:
        lines = defaultdict(list)
        for at, traffic in self.variant.sample.traffic.items():
            lines[Place(at.file, at.line)].append(traffic)
        return {place: total(lines[place]) for place in sorted(lines)}

    @property
    def steps(self) -> list[Step]:
        return [] if self.problem or self.variant.on_cpu else self.variant.steps

    @cached_property
    def tiles(self) -> list[Tile]:
        return find_tiles(self.steps[-1 - len(LOWERING)].kernel) if self.steps else []

    @property
    def stages(self) -> dict[str, str]:
        """The LISTINGS that lead to the code that it ran as."""
        absent = ("thread", "llvm", "ptx", "sass") if self.variant.on_cpu else ("cpu",)
        return {name: title for name, title in LISTINGS.items() if name not in absent}

    def listing(self, name: str) -> list[Row]:
        """One of LISTINGS. It is empty if this kernel or this machine cannot give it."""
        kernel = self.kernel
        if name == "tile":
            return listings.ir_rows(kernel.tile_ir)
        if name == "cpu":
            return self._cpu_listing()
        if self.problem or name not in self.stages:
            return []
        match name:
            case "optimised":
                return listings.ir_rows(kernel.optimised_ir())
            case "thread":
                return listings.ir_rows(kernel.thread_ir)
            case "llvm":
                return listings.llvm_rows(kernel.llvm_ir, self.source)
            case "ptx":
                return listings.ptx_rows(kernel.binary.ptx, self.source)
        assembled = kernel.binary.assembled
        return listings.sass_rows(assembled.cubin, self.source) if assembled else []

    def _cpu_listing(self) -> list[Row]:
        try:
            text = self.kernel.native_code().assembly(line_info=True)
        except KernelError as error:
            return [Row(line) for line in str(error).splitlines()]
        return listings.assembly_rows(text, self.source)

    @property
    def compiles(self) -> list[tuple[int, int, str]]:
        """For every variant of the kernel: its number, its launches, and why it was needed."""
        return [(each.number, each.launches, each.kernel.reason) for each in self.siblings]


def _told_apart(remarks: list[Remark]) -> list[Remark]:
    """Where expressions on one line fared differently, each remark quotes its own."""
    lines: dict[tuple[Place | None, str], dict[str, set[str]]] = defaultdict(dict)
    for remark in remarks:
        if remark.location:
            line = lines[place_of(remark.location), remark.optimisation]
            line.setdefault(snippet(remark.location), set()).add(remark.message)

    def quoting(remark: Remark) -> Remark:
        others = lines[place_of(remark.location), remark.optimisation].values()
        if not remark.location or all(remark.message in messages for messages in others):
            return remark
        quote = textwrap.shorten(snippet(remark.location), _QUOTE_WIDTH, placeholder=" ...")
        return replace(remark, message=f"`{quote}`: {remark.message}")

    return [quoting(remark) for remark in remarks]


def explanations(recording: Recording) -> list[Explanation]:
    """Of the variants that were launched; for a kernel that never was, of those compiled."""
    found = []
    for by_kernel in recording.kernels.values():
        variants = list(by_kernel.values())
        shown = [variant for variant in variants if variant.launches] or variants
        found += [Explanation(variant, variants) for variant in shown[:MAX_VARIANTS]]
    return found
