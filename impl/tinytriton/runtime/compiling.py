"""The one chain from tile IR to a binary, for this process, its workers and bug reports."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tinytriton.ir.core import Kernel
from tinytriton.ir.launch import LaunchDescription
from tinytriton.options import Context, Remark

if TYPE_CHECKING:
    from tinytriton.codegen.assemble import Assembled


@dataclass(frozen=True)
class Binary:
    """All that a launch on the GPU needs, and so all that the disk cache keeps."""

    entry: str
    ptx: str
    assembled: Assembled | None  # None without ptxas
    parameters: tuple[str, ...]  # the names of their IR types
    attrs: Mapping[str, Any]  # what `launch` states
    remarks: tuple[Remark, ...]

    @functools.cached_property
    def launch(self) -> LaunchDescription:
        return LaunchDescription(**self.attrs)

    @classmethod
    def of(
        cls, thread_ir: Kernel, ptx: str, assembled: Assembled | None, remarks: Sequence[Remark]
    ) -> Binary:
        from tinytriton.codegen.emit import entry_name

        types = tuple(parameter.type.element.name for parameter in thread_ir.body.args)
        attrs = thread_ir.launch.stated()
        return cls(entry_name(thread_ir), ptx, assembled, types, attrs, tuple(remarks))


class Timings(dict[str, float]):
    """Seconds by stage or pass. A pass answers to its released name too, and is listed once."""

    renamed: Mapping[Any, str] = {}

    def __getitem__(self, name: str) -> float:
        return super().__getitem__(self.renamed.get(name, name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self.renamed.get(name, name))

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(self.renamed.get(name, name), default)


def compile_kernel(
    tile_ir: Kernel,
    context: Context,
    until: str = "binary",
    stage: Callable[..., Any] = lambda name, make, *inputs, timed=True: make(*inputs),
    timings: Timings | None = None,
) -> Any:
    """A `Binary`; or until "lower", thread IR and remarks; or until "llvm", LLVM IR.

    Each step runs through `stage`, which may remember its result. `timings` gets each pass's time.
    """
    timings, options = Timings() if timings is None else timings, context.options
    thread_ir, remarks = stage("lower", _lower, tile_ir, context, timings, timed=False)
    if until == "lower":
        return thread_ir, remarks
    from tinytriton.codegen import assemble, emit, ptx, toolchain

    llvm_ir = stage("llvm", emit.emit_llvm, thread_ir, options)
    if until == "llvm":
        return llvm_ir
    text, assembled = stage("ptx", ptx.compile_to_ptx, llvm_ir, options), None
    if toolchain.find_ptxas():
        assembled = stage("assemble", assemble.assemble, text, options.target)
        text = assembled.revised_ptx or text
    return Binary.of(thread_ir, text, assembled, remarks)


def _lower(tile_ir: Kernel, context: Context, timings: Timings) -> tuple[Kernel, list[Remark]]:
    from tinytriton.pipeline import RELEASED_PASS_NAMES, lower

    timings.renamed, last = RELEASED_PASS_NAMES, time.perf_counter()

    def clock(name: str, _: Kernel) -> None:
        nonlocal last
        last, before = time.perf_counter(), last
        timings[name] = timings.get(name, 0) + last - before

    return lower(tile_ir, context, clock), context.remarks
