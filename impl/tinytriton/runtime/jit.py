"""`@jit`, and the object that it makes."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable
from types import MethodType
from typing import Any, overload

from tinytriton.compat.dynamo import holds_no_data, record_launch, untraced
from tinytriton.compat.lookalikes import LikeTritonsJITFunction
from tinytriton.compat.old_paths import serve_attributes
from tinytriton.frontend.function import constexpr_function
from tinytriton.runtime import events, launch
from tinytriton.runtime.arrays import MockTensor, TensorWrapper, reinterpret
from tinytriton.runtime.binder import MISSING, Binder
from tinytriton.runtime.compiled import CompiledKernel
from tinytriton.runtime.errors import launch_error
from tinytriton.runtime.preconditions import Grid
from tinytriton.runtime.relaunch import Relauncher

__all__ = [
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "TensorWrapper",
    "constexpr_function",
    "jit",
    "reinterpret",
]


class KernelInterface:
    """Anything that is launched as `kernel[grid](...)`."""

    __name__: str
    arg_names: list[str]
    __iter__ = None  # or Python would iterate with `kernel[0]`, `kernel[1]` and so on, for ever

    def __class_getitem__(cls, _: Any) -> type:
        return cls

    def run(self, /, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
        raise NotImplementedError

    @untraced
    def warmup(self, /, *args: Any, grid: Any = (1,), **kwargs: Any) -> Any:
        """Compile without launching. A dtype may stand for an array."""
        return self.run(*args, grid=grid, warmup=True, **kwargs)

    @untraced
    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return functools.partial(self.run, grid=grid, warmup=False)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        message = f"{self.__name__} was called without a grid, from outside a kernel"
        hint = f"say how many programs to run: {self.__name__}[(programs,)](...)"
        raise launch_error(message, "launch.grid", hint)


class JITFunction(launch.Plannable, KernelInterface, LikeTritonsJITFunction):
    """A function in the kernel language, with its compiled variants."""

    def __init__(
        self,
        fn: Callable[..., Any],
        version: Any = None,
        do_not_specialize: Iterable[int | str] | None = None,
        do_not_specialize_on_alignment: Iterable[int | str] | None = None,
        debug: bool | None = None,
        noinline: bool | None = None,
        repr: Callable[..., str] | None = None,
        launch_metadata: Callable[..., Any] | None = None,
    ) -> None:
        super().__init__(fn, do_not_specialize, do_not_specialize_on_alignment, debug)
        self.version, self.noinline, self.module = version, noinline, self.fn.__module__
        self.launch_metadata, self._repr = launch_metadata, repr
        self._fn_name = f"{self.module}.{self.fn.__qualname__}"

    def __init_subclass__(cls) -> None:
        if "run" in vars(cls) and "__getitem__" not in vars(cls):
            cls.__getitem__ = KernelInterface.__getitem__  # type: ignore[method-assign]

    @untraced
    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return MethodType(self.shortcuts.repeater or self._binder, () if grid is None else grid)

    @untraced
    def run(self, /, *args: Any, grid: Any = None, warmup: bool = False, **kwargs: Any) -> Any:
        if warmup:
            return events.warmup_runner.get()(self.plan(*args, **kwargs), _warm_up)
        return (self.shortcuts.repeater or self._binder)(grid, *args, **kwargs)

    def run_verified(self, call: launch.Call, grid: Grid) -> CompiledKernel:
        from tinytriton.verify.launches import run_and_verify

        return run_and_verify(call, grid)

    def relauncher(self, kernel: CompiledKernel) -> Callable[..., Any]:
        """What launches one of its variants, given a grid, a stream and a tuple of arguments."""
        return Relauncher(kernel).start

    def add_pre_run_hook(self, hook: Callable[..., Any]) -> None:
        """Call `hook` with the arguments before every launch."""
        self.pre_run_hooks.append(hook)
        self.shortcuts.clear()

    def forget_globals(self) -> None:
        super().forget_globals()
        self.shortcuts.clear()

    @functools.cached_property
    def _binder(self) -> Callable[..., Any]:
        for each, declared in zip(self.params, self.signature.parameters.values(), strict=True):
            is_starred = declared.kind is inspect.Parameter.VAR_POSITIONAL
            if declared.kind is inspect.Parameter.VAR_KEYWORD or (is_starred and each.is_constexpr):
                message = f"{self.__name__} takes {declared}, so only kernels can call it"
                raise launch_error(message, "arg.binding", "pass a tuple", "unsupported")
        bind = Binder(self.__name__, self.params, self.shortcuts, self._launch).bind
        if self.starred is None:
            return bind
        # No repeater gets ahead of this, as none is made for a launch that passes a tuple.
        return lambda grid, /, *args, **kwargs: bind(grid, *self.gathered(args), **kwargs)

    def _launch(self, grid: Any, given: Any, extra: Any, options: Any, key: Any) -> Any:
        """The general path, inside the hooks."""
        if holds_no_data(given) and not extra and all(each is not MISSING for each in given):
            named = {name: value for name, value in options.items() if value is not None}
            return record_launch(self, grid, dict(zip(self.arg_names, given, strict=True), **named))
        with contextlib.suppress(events.CompilationSkipped):
            if not events.hooks.watches_launches():
                return launch.launch(self, grid, given, extra, options, key)
            call = launch.Call(self, given, extra, options)
            sizes = call.resolve_grid(grid)
            step = functools.partial(launch.launch, self, sizes, given, extra, options, None)
            return events.hooks.launch(call, sizes, step)

    def __reduce__(self) -> str:
        return self.fn.__qualname__


def _warm_up(call: launch.Call) -> CompiledKernel | None:
    token = events.in_warmup.set(True)
    try:
        return call.compile()
    except events.CompilationSkipped:
        return None
    finally:
        events.in_warmup.reset(token)


@overload
def jit(fn: Callable[..., Any], **options: Any) -> JITFunction: ...
@overload
def jit(fn: None = None, **options: Any) -> Callable[[Callable[..., Any]], JITFunction]: ...
def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Make a kernel of a function. The options are those of `JITFunction`."""
    return functools.partial(JITFunction, **options) if fn is None else JITFunction(fn, **options)


serve_attributes(__name__)
