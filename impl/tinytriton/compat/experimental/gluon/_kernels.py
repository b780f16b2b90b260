"""Hands a Gluon kernel to upstream Triton, with all of ours that it reads or is passed.

Its file was imported with `triton` meaning TinyTriton. So each function is copied, and the copy
gets upstream's modules, constants and helpers where the original has ours.
"""

from __future__ import annotations

import ast
import enum
import functools
import inspect
import sys
import textwrap
import threading
import warnings
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

from tinytriton.compat.dynamo import untraced
from tinytriton.compat.experimental.gluon._modules import has_upstream, upstream
from tinytriton.language import public as tl
from tinytriton.language.constants import constexpr_function
from tinytriton.language.tiles import Composite
from tinytriton.runtime.arrays import MockTensor, TensorWrapper
from tinytriton.runtime.autotuner import Autotuner, Config, Heuristics
from tinytriton.runtime.errors import calling_line, launch_error
from tinytriton.runtime.jit import JITFunction

_PACKAGE = "tinytriton"
_JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
_copies: dict[Any, Any] = {}  # by our function, class or module
_copying = threading.RLock()


class GluonJITFunction(JITFunction):
    @untraced
    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.run_wrapper(self, *args, **kwargs)

    @untraced
    def run_wrapper(
        self, wrapper: Any, /, *args: Any, grid: Any = None, warmup: bool = False, **kwargs: Any
    ) -> Any:
        """Launches this kernel, or an autotuner or heuristics around it."""
        kernel = self._on_upstream(wrapper)
        named = {name: _theirs(value) for name, value in kwargs.items()}
        if warmup:
            return kernel.warmup(*map(_theirs, args), grid=grid, **named)
        return kernel.run(*map(_theirs, args), grid=grid, warmup=False, **named)

    def is_gluon(self) -> bool:
        return True

    @property
    def device_caches(self) -> Any:
        return self._on_upstream(self).device_caches

    def _on_upstream(self, kernel: Any) -> Any:
        if not has_upstream():
            message = f"{self.__name__} is written in Gluon, which TinyTriton does not compile"
            hint = "install upstream Triton, and it will run Gluon kernels: pip install triton"
            raise launch_error(message, None, hint, "unsupported")
        _warn_once()
        return _theirs(kernel)


def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    return functools.partial(jit, **options) if fn is None else GluonJITFunction(fn, **options)


@functools.cache
def _warn_once() -> None:
    message = "TinyTriton does not compile Gluon, so Gluon kernels run on upstream Triton"
    at = calling_line()
    warnings.warn_explicit(message, RuntimeWarning, at.file if at else "", at.line if at else 0)


def _theirs(value: Any) -> Any:
    """What upstream has for a value of ours. Any other stays as it is."""
    match value:
        case tuple():
            items = [_theirs(item) for item in value]
            return value._make(items) if hasattr(value, "_make") else tuple(items)
        case _ if isinstance(value, tl.constexpr | _language().constexpr):
            return _language().constexpr(_theirs(value.value))
        case tl.pointer_type():
            return _language().pointer_type(_theirs(value.element_ty), const=value.const)
        case tl.dtype():
            return _language().dtype(value.name)
        case TensorWrapper():
            return upstream("triton").reinterpret(value.base, _theirs(value.dtype))
        case MockTensor():
            return upstream("triton").MockTensor(_theirs(value.dtype))
        case enum.Enum() if _is_ours(type(value)):
            return getattr(_theirs(type(value)), value.name)
        case JITFunction() | constexpr_function() | Autotuner() | Heuristics():
            return _copy_of(value)
        case type() | FunctionType() | ModuleType():
            return _copy_of(value)
    return value


def _copy_of(ours: Any) -> Any:
    with _copying:
        if ours not in _copies:
            _copies[ours], fill = _start_copy(ours)
            try:
                fill()  # only now, as what it reads may lead back to it
            except BaseException:
                del _copies[ours]
                raise
        return _copies[ours]


def _start_copy(ours: Any) -> tuple[Any, Callable[[], Any]]:
    triton = upstream("triton")
    match ours:
        case JITFunction():
            function, fill = _function(ours.fn, ours.src)
            options = {name: getattr(ours, name) for name in (*_JIT_OPTIONS, "launch_metadata")}
            maker = upstream("triton.experimental.gluon") if ours.is_gluon() else triton
            return maker.jit(function, repr=ours._repr, **options), fill
        case constexpr_function() if not _is_ours(ours):
            function, fill = _function(ours.fn)
            return triton.constexpr_function(function), fill
        case Autotuner():
            return _autotuner(ours), _nothing
        case Heuristics():
            return triton.heuristics(ours.values)(_theirs(ours.fn)), _nothing
        case ModuleType() if _is_ours(ours):
            return upstream(_upstream_path(ours.__name__)), _nothing
        case ModuleType():
            return _module(ours), _nothing
        case type() if issubclass(ours, Composite) and not _is_ours(ours):
            return _aggregate(ours)
    return (_namesake(ours) if _is_ours(ours) else ours), _nothing


def _function(ours: Any, source: str | None = None) -> tuple[Any, Callable[[], None]]:
    """A copy, and what gives it the globals and the closure that its source names."""
    scope = {name: value for name, value in ours.__globals__.items() if name.startswith("__")}
    cells = tuple(CellType(None) for _ in ours.__closure__ or ())
    copy = FunctionType(ours.__code__, scope, ours.__name__, _theirs(ours.__defaults__), cells)
    copy.__qualname__, copy.__kwdefaults__ = ours.__qualname__, ours.__kwdefaults__
    copy.__annotations__ = {name: _theirs(each) for name, each in ours.__annotations__.items()}

    def fill() -> None:
        tree = ast.parse(source or textwrap.dedent(inspect.getsource(ours)))
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        scope.update(
            {name: _theirs(ours.__globals__[name]) for name in names & {*ours.__globals__}}
        )
        for cell, original in zip(cells, ours.__closure__ or (), strict=True):
            cell.cell_contents = _theirs(original.cell_contents)

    return copy, fill


def _aggregate(ours: type) -> tuple[Any, Callable[[], Any]]:
    members, fills = {}, []
    for name, member in vars(ours).items():
        if name in ("__annotations__", "__module__", "__init__") or not name.startswith("__"):
            members[name] = member
    for name, member in [*members.items()]:
        if name == "__init__" and _is_ours(member):  # the one that fills the fields in order
            del members[name]
        elif isinstance(member, JITFunction | constexpr_function):
            members[name], fill = _start_copy(member)
            fills.append(fill)
        elif isinstance(member, FunctionType):
            members[name], fill = _function(member)
            fills.append(fill)
    fields = inspect.get_annotations(ours, eval_str=True)
    members["__annotations__"] = {name: _theirs(each) for name, each in fields.items()}
    bases = tuple(_theirs(base) for base in ours.__bases__ if not _is_ours(base))
    made = _language().core._aggregate(type(ours.__name__, bases, members))
    return made, lambda: [fill() for fill in fills]


def _module(users: ModuleType) -> ModuleType:
    """A view of a module, which may hold helpers and constants of ours."""
    if users.__name__.partition(".")[0] in ("triton", *sys.stdlib_module_names):
        return users
    view = ModuleType(users.__name__)
    vars(view)["__getattr__"] = lambda name: _theirs(getattr(users, name))
    return view


def _autotuner(ours: Autotuner) -> Any:
    triton = upstream("triton")

    def config(each: Config) -> Any:
        constants = {name: _theirs(value) for name, value in each.kwargs.items()}
        return triton.Config(**vars(each) | {"kwargs": constants})

    pruning = {"early_config_prune": ours.early_config_prune, "perf_model": ours.perf_model}
    decorator = triton.autotune(
        [config(each) for each in ours.configs],
        ours.keys,
        pruning | {"top_k": ours.configs_top_k},
        ours.reset_to_zero,
        ours.restore_value,
        ours.pre_hook or None,
        ours.post_hook or None,
        do_bench=ours.do_bench,
    )
    return decorator(_theirs(ours.fn))


def _namesake(ours: Any) -> Any:
    """For one that was imported by name, as in `from triton import cdiv`."""
    home = _upstream_path(ours.__module__) if ".extra" in ours.__module__ else "triton.language"
    for module in map(upstream, (home, "triton", "triton.language.target_info")):
        if hasattr(module, ours.__name__):
            return getattr(module, ours.__name__)
    return ours


def _upstream_path(module: str) -> str:
    return "triton" + module.removeprefix(_PACKAGE).removeprefix(".compat")


def _is_ours(thing: Any) -> bool:
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return str(module).partition(".")[0] == _PACKAGE


def _language() -> Any:
    return upstream("triton.language")


def _nothing() -> None:
    pass
