"""The general launch path: check the call, choose its backend and its variant, and run it."""

from __future__ import annotations

import difflib
import functools
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tinytriton import settings
from tinytriton.errors import KernelError
from tinytriton.frontend.function import KernelFunction
from tinytriton.options import Options
from tinytriton.runtime import events
from tinytriton.runtime.arguments import Binding, Parameter
from tinytriton.runtime.arrays import Array, MockTensor
from tinytriton.runtime.backends import get_backend
from tinytriton.runtime.binder import COMMON_OPTIONS, MISSING
from tinytriton.runtime.compiled import CompiledKernel
from tinytriton.runtime.cuda.device import torch_cuda
from tinytriton.runtime.errors import calling_line, launch_error
from tinytriton.runtime.preconditions import GRID_LIMITS, Grid
from tinytriton.runtime.variants import Variant, Variants

_TOOL_OPTIONS = ("extern_libs", "ptx_options")
_COMPILE_OPTIONS = (
    *("num_warps", "num_stages", "enable_fp_fusion", "maxnreg"),
    *("debug", "sanitize_overflow"),
)
_LAUNCH_OPTIONS = ("launch_pdl", "launch_cooperative_grid", "stream")
# Triton takes these too. They tune or check its code, or another vendor's, and change no result,
# but for `enable_reflect_ftz`: it lets libdevice flush subnormals, which ours never does.
_IGNORED_OPTIONS = (
    *("num_ctas", "enable_reflect_ftz"),
    *("ptx_version", "instrumentation_mode", "waves_per_eu", "matrix_instr_nonkdim", "kpack"),
    *("sched4reg", "clc", "fpsan_homomorphic_casts", "min_shared_mem", "arch", "cluster_dims"),
)
_OPTIONS = frozenset(_TOOL_OPTIONS + _COMPILE_OPTIONS + _LAUNCH_OPTIONS + _IGNORED_OPTIONS)
_MOST_SIDES = 16  # of a grid, so that an array given for one is refused quickly


def launch(
    function: Plannable,
    grid: Any,
    given: Sequence[Any],
    extra: Sequence[Any],
    options: dict[str, Any],
    key: Any,
) -> CompiledKernel:
    """`key` is the binder's, under which a launch of machine code leaves a shortcut."""
    try:
        call = Call(function, given, extra, options)
        for hook in function.pre_run_hooks:
            hook(*given, **call.options)
        return call.run(call.resolve_grid(grid), key)
    except KernelError as error:
        raise error.with_traceback(None) from None


class Plannable(KernelFunction):
    """A function with variants, and calls that can be planned. `JITFunction` adds `[grid]`."""

    def __init__(
        self,
        fn: Callable[..., Any],
        do_not_specialize: Iterable[int | str] | None = None,
        do_not_specialize_on_alignment: Iterable[int | str] | None = None,
        debug: bool | None = None,
    ) -> None:
        super().__init__(fn)
        self.do_not_specialize = list(do_not_specialize or ())
        self.do_not_specialize_on_alignment = list(do_not_specialize_on_alignment or ())
        self.debug, self.variants = debug, Variants(self)
        self.pre_run_hooks: list[Callable[..., Any]] = []
        self.shortcuts = events.WarmTable()

    def plan(self, /, *args: Any, **kwargs: Any) -> Call:
        """The call that these arguments make, not yet compiled or launched."""
        args = self.gathered(args)
        given = [*args[: len(self.params)]]
        given += [kwargs.pop(each.name, _default(each)) for each in self.params[len(given) :]]
        given = [
            value if parameter.is_constexpr else MockTensor.wrap_dtype(value)
            for parameter, value in zip(self.params, given, strict=True)
        ]
        return Call(self, given, args[len(given) :], kwargs)

    @functools.cached_property
    def starred(self) -> int | None:
        """The position of its `*args`, if it has one."""
        declared = enumerate(self.signature.parameters.values())
        return next((num for num, each in declared if each.kind is each.VAR_POSITIONAL), None)

    def gathered(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Positional arguments, with one tuple for those that `*args` takes."""
        at = self.starred
        return args if at is None or len(args) < at else (*args[:at], args[at:])

    @functools.cached_property
    def params(self) -> list[Parameter]:
        declared = self.signature.parameters.values()
        plain, loose = self.do_not_specialize, self.do_not_specialize_on_alignment
        return [Parameter.of(num, each, plain, loose) for num, each in enumerate(declared)]

    def run_verified(self, call: Call, grid: Grid) -> CompiledKernel:
        """`JITFunction` has `verify/` compare the launch. The kernels that do so go unverified."""
        return call.start(grid)


class Call:
    """One call of a kernel, bound to a backend and a variant."""

    def __init__(
        self,
        function: Plannable,
        given: Sequence[Any],
        extra: Sequence[Any],
        options: dict[str, Any],
    ) -> None:
        self.function, self.given, self.settings = function, given, settings.current()
        self.options = {name: value for name, value in options.items() if value is not None}
        self._check_names(extra, options)
        self.binding = Binding(function.params, given)
        self.device = _device_of(self.binding.arrays, self.settings.backend)
        self.backend = self.settings.backend or self._default_backend()
        self.compile_options = self._compile_options()

    @functools.cached_property
    def variant(self) -> Variant:
        """Finding it may trace the kernel, and so raise its errors."""
        return self.function.variants.find(self.binding, self.compile_options)

    @functools.cached_property
    def kernel(self) -> CompiledKernel:
        return self.variant.kernel

    def compile(self) -> CompiledKernel:
        self.kernel.prepare(self.backend)
        return self.kernel

    def resolve_grid(self, grid: Any) -> Grid:
        if callable(grid):
            grid = grid(dict(zip(self.function.arg_names, self.given, strict=True)))
        try:
            sizes = [operator.index(size) for size in (*grid[:_MOST_SIDES],)]
        except (TypeError, IndexError, KeyError):
            sizes = []
        # Upstream ignores further sides, and libraries pass ones there.
        if not 0 < len(sizes) < _MOST_SIDES or min(sizes) < 0 or set(sizes[3:]) - {1}:
            message = f"a grid is a tuple of one to three whole numbers, not {grid!r}"
            hint = "count programs with // or triton.cdiv, and write one number as `(n,)`"
            raise launch_error(message, "launch.grid", hint)
        for axis, (size, limit) in enumerate(zip(sizes, GRID_LIMITS, strict=False)):
            if size > limit:
                message = f"axis {axis} of the grid has {size} programs, and its limit is {limit}"
                hint = "put the longest axis first, or give each program more to do"
                raise launch_error(message, "launch.grid", hint, "resource")
        x, y, z = (*sizes, 1, 1)[:3]
        return x, y, z

    def run(self, grid: Grid, key: Any = None) -> CompiledKernel:
        """Returns the variant that ran."""
        kernel = self.compile()
        if 0 in grid:
            return kernel
        self._check_read_only()
        if self.settings.verify:
            return self.function.run_verified(self, grid)
        return self.start(grid, key)

    def start(self, grid: Grid, key: Any = None) -> CompiledKernel:
        """Hands a compiled and checked call to its backend."""
        return get_backend(self.backend).run(self, grid, key)

    def announce(self, kernel: CompiledKernel, grid: Grid) -> Any:
        """Tell the observers. Returns the profile that one of them asks for."""
        if not events.observers:
            return None
        arguments = dict(zip(self.binding.names, self.binding.values, strict=True))
        event = events.Launch(kernel, self.backend, grid, arguments, calling_line())
        events.announce(event)
        return event.profile

    def written_arrays(self) -> list[Array] | None:
        """The arrays that the kernel may write, or None if that cannot be traced."""
        from tinytriton.analysis.effects import written_parameters

        written = self.kernel.derived(written_parameters)
        return None if written is None else [self.binding.values[at] for at in sorted(written)]

    def _check_read_only(self) -> None:
        if any(array.read_only for array in self.binding.arrays):
            for array in self.written_arrays() or ():
                if array.read_only:
                    message = f"`{array.name}` is a read-only array, and the kernel stores to it"
                    raise launch_error(message, "arg.pointer", "pass a copy")

    def _check_names(self, extra: Sequence[Any], options: dict[str, Any]) -> None:
        name, names = self.function.__name__, self.function.arg_names
        if extra:
            message = f"{name} takes {len(names)} arguments, and got {len(names) + len(extra)}"
            raise launch_error(message, "arg.binding", f"it takes {', '.join(names)}")
        for unknown in options:
            if unknown not in _OPTIONS:
                close = difflib.get_close_matches(unknown, [*names, *_OPTIONS], 1)
                hint = f"did you mean `{close[0]}`?" if close else f"it takes {', '.join(names)}"
                message = f"`{unknown}` is neither a parameter of {name} nor a launch option"
                raise launch_error(message, "launch.options", hint)
        if missing := [n for n, value in zip(names, self.given, strict=True) if value is MISSING]:
            message = f"{name} is missing an argument for {', '.join(f'`{n}`' for n in missing)}"
            raise launch_error(message, "arg.binding")

    def _default_backend(self) -> str:
        if self.device is not None:
            return "cuda"
        # With no data to go by, follow PyTorch.
        has_data = any(array.owner is not None for array in self.binding.arrays)
        return "interpreter" if has_data or torch_cuda() is None else "cuda"

    def _compile_options(self) -> Options:
        chosen = {name: self.options[name] for name in _COMPILE_OPTIONS if name in self.options}
        for name in COMMON_OPTIONS:  # a parameter of that name is the option too
            if name in self.function.arg_names:
                value = self.given[self.function.arg_names.index(name)]
                if type(value) is int and _option_problem(name, value) is None:
                    chosen[name] = value
        for name in chosen.keys() & {"num_warps", "num_stages", "maxnreg"}:
            if problem := _option_problem(name, chosen[name]):
                raise problem
            chosen[name] = operator.index(chosen[name])
        chosen["debug"] = bool(chosen.get("debug", self.function.debug) or self.settings.debug)
        chosen.setdefault("enable_fp_fusion", self.settings.fp_fusion)
        # Of ptxas's options, only this one changes results.
        ptxas_options = self.options.get("ptx_options", self.settings.ptxas_options)
        if re.search(r"-fmad[= ]false", ptxas_options) or self.settings.forbids_fp_fusion:
            chosen["enable_fp_fusion"] = False
        libdevice = dict(self.options.get("extern_libs", ())).get("libdevice")
        return Options(
            get_backend(self.backend).target(self),
            disabled=self.settings.disable,
            f32_default=self.settings.f32_default,
            plain_globals=self.settings.plain_globals,
            language=self.settings.language,
            unproved=self.settings.unproved,
            libdevice=settings.library(libdevice, "extern_libs") or self.settings.libdevice,
            **chosen,
        )


def _default(parameter: Parameter) -> Any:
    return parameter.default if parameter.has_default else MISSING


def _option_problem(name: str, value: Any) -> KernelError | None:
    number = value.__index__() if hasattr(value, "__index__") else -1
    if name == "num_warps" and (number < 1 or number & (number - 1)):
        return launch_error(f"num_warps must be a power of two, not {value!r}", "launch.options")
    if name == "num_warps" and number > 32:
        message = f"num_warps={value} makes {number * 32} threads, and a block has at most 1024"
        return launch_error(message, "launch.resources", "use at most 32 warps", "resource")
    if number < 0:
        return launch_error(f"{name} must be a whole number, not {value!r}", "launch.options")
    return None


def _device_of(arrays: Sequence[Array], backend: str | None) -> int | None:
    """The GPU that the arrays are on, or None if all are on the host."""
    on_gpu = [array for array in arrays if array.device is not None]
    if not on_gpu:
        return None
    first = next((array for array in on_gpu if not array.is_empty), on_gpu[0])
    for other in arrays:
        if other.is_empty or other.device == first.device:
            continue
        if other.device is not None or (backend is None and not other.is_pinned):
            place = "the host" if other.device is None else f"GPU {other.device}"
            message = f"`{first.name}` is on GPU {first.device}, and `{other.name}` is on {place}"
            raise launch_error(message, "arg.pointer", "move all arrays to one device")
    return first.device
