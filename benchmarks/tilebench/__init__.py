"""Benchmarks for the cases that have a `benchmark` key: measure, store, judge and render."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tilebench.profiling.recording import profile_step
    from tilebench.store import load_history

__all__ = ["load_history", "profile_step"]
_HOMES = {"load_history": "store", "profile_step": "profiling.recording"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:  # on first use, so that workers do not import pandas
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'tilebench' has no attribute '{name}'")
