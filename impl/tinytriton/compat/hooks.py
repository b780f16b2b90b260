"""Calls the hooks that are set in `knobs`, with what Triton gives them."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tinytriton.compat.spelling import serialize_specialization_data
from tinytriton.runtime import events

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Call

Hook = Callable[..., Any]


class HookChain:
    """Hooks that are called in turn."""

    def __init__(self, reversed: bool = False) -> None:
        self.calls: list[Hook] = []
        self.reversed = reversed

    def add(self, func: Hook) -> None:
        if func not in self.calls:
            self.calls.append(func)
            events.clear_shortcuts()

    def remove(self, func: Hook) -> None:
        self.calls[:] = [each for each in self.calls if each != func]

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        for hook in self.calls[:: -1 if self.reversed else 1]:
            hook(*args, **kwargs)


class JitFunctionInfo(NamedTuple):
    module: str
    name: str
    jit_function: Any


class CompileTimes(NamedTuple):
    """In microseconds."""

    ir_initialization: int
    lowering_stages: list[tuple[str, int]]
    store_results: int

    @property
    def total_lowering(self) -> int:
        return sum(spent for _, spent in self.lowering_stages)

    @property
    def total(self) -> int:
        return self.ir_initialization + self.total_lowering + self.store_results


class KnobHooks(events.Hooks):
    def __init__(self, runtime: Any, compilation: Any, autotuning: Any) -> None:
        self._runtime, self._compilation, self._autotuning = runtime, compilation, autotuning

    def compile(self, kernel: CompiledKernel, backend: str, step: Callable[[], Any]) -> None:
        before, after = self._runtime.jit_cache_hook, self._runtime.jit_post_compile_hook
        if kernel.is_declared:  # who calls `compile` calls these two, if anyone does
            before = after = None
        if before and before(**_details(kernel, backend)):
            raise events.CompilationSkipped
        start = time.perf_counter() - kernel.timings.get("frontend", 0)
        step()
        if listener := self._compilation.listener:
            times, metadata = _times(kernel, time.perf_counter() - start), vars(kernel.metadata)
            group: dict[str, str] = {}  # of files in Triton's cache
            hit = not kernel.timings
            listener(
                src=kernel.src, metadata=metadata, metadata_group=group, times=times, cache_hit=hit
            )
        if after:
            after(**_details(kernel, backend))

    def load(self, kernel: CompiledKernel, step: Callable[[], Any]) -> Any:
        if before := self._runtime.kernel_load_start_hook:
            before(None, None, kernel.name, {}, kernel.hash)
        function = step()
        if after := self._runtime.kernel_load_end_hook:
            after(None, int(function.handle), kernel.name, {}, kernel.hash)
        return function

    def watches_launches(self) -> bool:
        hooks = self._runtime.launch_enter_hook, self._runtime.launch_exit_hook
        return any(getattr(hook, "calls", hook) for hook in hooks)

    def launch(self, call: Call, grid: Sequence[int], step: Callable[[], Any]) -> Any:
        metadata = call.compile().launch_metadata(grid, _stream(call), *call.given)
        if before := self._runtime.launch_enter_hook:
            before(metadata)
        kernel = step()
        if after := self._runtime.launch_exit_hook:
            after(metadata)
        return kernel

    def tuned(self, **details: Any) -> None:
        if listener := self._autotuning.listener:
            listener(**details)


def _stream(call: Call) -> int:
    from tinytriton.runtime.cuda.streams import streams_of

    return streams_of(call).own if call.backend == "cuda" else 0


def _details(kernel: CompiledKernel, backend: str) -> dict[str, Any]:
    from tinytriton.compat.driver import active

    source, options, key = kernel.src, kernel.options, kernel.hash
    function, is_warmup = source.fn, events.in_warmup.get()
    chosen = {"num_warps": options.num_warps, "num_ctas": 1, "num_stages": options.num_stages}
    chosen |= {"enable_fp_fusion": options.enable_fp_fusion, "launch_cooperative_grid": False}
    described = source.signature, source.constants, source.attrs, options
    info = {
        "key": key,
        "signature": source.signature,
        "device": active.get_current_device() if backend == "cuda" else 0,
        "constants": source.constants,
        **chosen,
        "extern_libs": (),
        "configs": [source.attrs],
        "specialization_data": serialize_specialization_data(function._fn_name, *described, key),
        "is_warmup": is_warmup,
    }
    name = function.fn.__qualname__
    settings = ", ".join(f"{option}={value}" for option, value in chosen.items())
    types = ", ".join(f"{parameter}: {type}" for parameter, type in source.signature.items())
    return {
        "key": key,
        "repr": f"{name}[{settings}]({types})",
        "fn": JitFunctionInfo(function.module, name, function),
        "compile": info,
        "is_manual_warmup": is_warmup,
        "already_compiled": False,
    }


def _times(kernel: CompiledKernel, seconds: float) -> CompileTimes:
    stages = {name: int(spent * 1e6) for name, spent in kernel.timings.items()}
    rest = max(0, int(seconds * 1e6) - sum(stages.values()))
    return CompileTimes(stages.pop("frontend", 0), list(stages.items()), rest)
