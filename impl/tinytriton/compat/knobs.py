"""The switches of Triton's that mean something here. Each is a view of an environment variable.

The hooks are plain attributes, which `hooks.py` calls.
"""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tinytriton import settings
from tinytriton.compat.hooks import CompileTimes, HookChain, KnobHooks
from tinytriton.options import is_on
from tinytriton.runtime import events

__all__ = [
    "CompileTimes",
    "HookChain",
    "autotuning",
    "cache",
    "compilation",
    "language",
    "nvidia",
    "refresh_knobs",
    "runtime",
]

# Hooks into Triton's stages and its cache.
_UNCALLED = ("add_stages_inspection_hook", "manager_class", "remote_manager_class")


class _Knob(NamedTuple):
    variable: str
    read: Callable[[str | None], Any] = is_on


class _Group:
    """Attributes that it does not list may be set, and change nothing."""

    _knobs: dict[str, _Knob]
    _entries: dict[str, Any]

    def __init__(self, **entries: Any) -> None:
        """An entry that is no `_Knob` is the default of a plain attribute."""
        knobs = {name: each for name, each in entries.items() if isinstance(each, _Knob)}
        vars(self).update(_knobs=knobs, _entries=entries)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._entries:
            raise AttributeError(f"TinyTriton has no knob {name!r}")
        if name not in self._knobs:
            return self._entries[name]
        variable, read = self._knobs[name]
        return read(os.environ.get(variable))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._knobs:
            _set(self._knobs[name].variable, int(value) if isinstance(value, bool) else value)
        elif name in _UNCALLED and value is not None:
            message = f"the knob {name} stays unset: TinyTriton has other stages and another cache"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        else:
            vars(self)[name] = value
        events.clear_shortcuts()

    def __delattr__(self, name: str) -> None:
        if name in self._knobs:
            _set(self._knobs[name].variable, None)
        else:
            vars(self).pop(name, None)
        events.clear_shortcuts()

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """Undoes what the `with` block sets."""
        variables = {each.variable: os.environ.get(each.variable) for each in self._knobs.values()}
        attributes = dict(vars(self))
        try:
            yield
        finally:
            vars(self).clear()
            vars(self).update(attributes)
            for variable, value in variables.items():
                _set(variable, value)
            events.clear_shortcuts()


def refresh_knobs() -> None:
    """Nothing to do: every knob reads its variable afresh."""


def _set(variable: str, value: Any) -> None:
    if value is None:
        os.environ.pop(variable, None)
    else:
        os.environ[variable] = str(value)


def _text(value: str | None) -> str | None:
    return value


def _ptxas(_: str | None) -> Any:
    from tinytriton.compat.backends.nvidia.compiler import get_ptxas

    found = get_ptxas()
    return found if found.path else None


autotuning = _Group(
    print=_Knob("TRITON_PRINT_AUTOTUNING"), cache=_Knob("TRITON_CACHE_AUTOTUNING"), listener=None
)
cache = _Group(
    dir=_Knob("TINYTRITON_CACHE_DIR", lambda value: value or str(settings.current().cache_dir)),
    dump_dir=_Knob("TRITON_DUMP_DIR", _text),
    manager_class=None,
    remote_manager_class=None,
)
compilation = _Group(
    dump_ir=_Knob("TRITON_KERNEL_DUMP"),
    override=_Knob("TRITON_KERNEL_OVERRIDE"),
    allow_non_constexpr_globals=_Knob("TRITON_ALLOW_NON_CONSTEXPR_GLOBALS"),
    listener=None,
    instrumentation_mode="",
    always_compile=False,
    disable_line_info=False,
    front_end_debugging=False,
)
language = _Group(
    fp32_default=_Knob("TRITON_F32_DEFAULT", _text),
    default_fp_fusion=_Knob("TRITON_DEFAULT_FP_FUSION", lambda value: is_on(value or "1")),
    force_disable_fp_fusion=_Knob("TRITON_FORCE_DISABLE_FP_FUSION"),
)
nvidia = _Group(
    libdevice_path=_Knob("TRITON_LIBDEVICE_PATH", _text),
    ptxas=_Knob("TRITON_PTXAS_PATH", _ptxas),
    ptxas_blackwell=_Knob("TRITON_PTXAS_PATH", _ptxas),
    ptxas_options=_Knob("PTXAS_OPTIONS", _text),
)
runtime = _Group(
    interpret=_Knob("TRITON_INTERPRET"),
    debug=_Knob("TRITON_DEBUG"),
    override_arch=_Knob("TRITON_OVERRIDE_ARCH", _text),
    jit_cache_hook=None,
    jit_post_compile_hook=None,
    launch_enter_hook=HookChain(),
    launch_exit_hook=HookChain(reversed=True),
    kernel_load_start_hook=HookChain(),
    kernel_load_end_hook=HookChain(reversed=True),
    kernel_unload_hook=HookChain(),  # a loaded kernel stays
    add_stages_inspection_hook=None,
)

events.hooks = KnobHooks(runtime, compilation, autotuning)
