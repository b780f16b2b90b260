"""The switches of Triton's that mean something here. Each is a view of an environment variable."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

from tinytriton.options import is_on

__all__ = ["autotuning", "cache", "compilation", "language", "nvidia", "refresh_knobs", "runtime"]


class _Knob(NamedTuple):
    variable: str
    read: Callable[[str | None], Any] = is_on


class _Group:
    """Attributes that it does not list may be set, and change nothing."""

    _knobs: dict[str, _Knob]

    def __init__(self, **knobs: _Knob) -> None:
        vars(self)["_knobs"] = knobs

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._knobs:
            raise AttributeError(f"TinyTriton has no knob {name!r}")
        variable, read = self._knobs[name]
        return read(os.environ.get(variable))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._knobs:
            _set(self._knobs[name].variable, int(value) if isinstance(value, bool) else value)
        else:
            vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        if name in self._knobs:
            _set(self._knobs[name].variable, None)
        else:
            vars(self).pop(name, None)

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


def refresh_knobs() -> None:
    """Nothing to do: every knob reads its variable afresh."""


def _set(variable: str, value: Any) -> None:
    if value is None:
        os.environ.pop(variable, None)
    else:
        os.environ[variable] = str(value)


def _text(value: str | None) -> str | None:
    return value


def _ptxas(_: str | None) -> SimpleNamespace | None:
    from tinytriton.codegen.toolchain import find_ptxas, release_of

    path = find_ptxas()
    return SimpleNamespace(path=str(path), version=str(release_of(path))) if path else None


autotuning = _Group(print=_Knob("TRITON_PRINT_AUTOTUNING"), cache=_Knob("TRITON_CACHE_AUTOTUNING"))
cache = _Group(dir=_Knob("TINYTRITON_CACHE_DIR", _text), dump_dir=_Knob("TRITON_DUMP_DIR", _text))
compilation = _Group(
    dump_ir=_Knob("TRITON_KERNEL_DUMP"),
    override=_Knob("TRITON_KERNEL_OVERRIDE"),
    allow_non_constexpr_globals=_Knob("TRITON_ALLOW_NON_CONSTEXPR_GLOBALS"),
)
language = _Group(
    fp32_default=_Knob("TRITON_F32_DEFAULT", _text),
    default_fp_fusion=_Knob("TRITON_DEFAULT_FP_FUSION", lambda value: is_on(value or "1")),
)
nvidia = _Group(
    libdevice_path=_Knob("TRITON_LIBDEVICE_PATH", _text),
    ptxas=_Knob("TRITON_PTXAS_PATH", _ptxas),
    ptxas_options=_Knob("PTXAS_OPTIONS", _text),
)
runtime = _Group(
    interpret=_Knob("TRITON_INTERPRET"),
    debug=_Knob("TRITON_DEBUG"),
    override_arch=_Knob("TRITON_OVERRIDE_ARCH", _text),
)
