"""The switches of Triton's that mean something here. Each is a view of an environment variable."""

from __future__ import annotations

import os
from typing import Any

from tinytriton.settings import is_on

__all__ = ["autotuning", "cache", "compilation", "runtime"]


class _Group:
    """Attributes that it does not list may be set, and change nothing."""

    _variables: dict[str, str]

    def __init__(self, **variables: str) -> None:
        vars(self)["_variables"] = variables

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._variables:
            raise AttributeError(f"TinyTriton has no knob {name!r}")
        value = os.environ.get(self._variables[name])
        return value if name.endswith("dir") else is_on(value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._variables:
            text = str(int(value)) if isinstance(value, bool) else str(value or "")
            os.environ[self._variables[name]] = text
        else:
            vars(self)[name] = value


autotuning = _Group(print="TRITON_PRINT_AUTOTUNING", cache="TRITON_CACHE_AUTOTUNING")
cache = _Group(dir="TINYTRITON_CACHE_DIR", dump_dir="TRITON_DUMP_DIR")
compilation = _Group(dump_ir="TRITON_KERNEL_DUMP")
runtime = _Group(interpret="TRITON_INTERPRET", debug="TRITON_DEBUG")
