"""Benchmarks for the cases that have a `benchmark` key: measure, store, judge and render."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tilebench.store import load_history

__all__ = ["load_history"]


def __getattr__(name: str) -> Any:
    if name == "load_history":  # on first use, so that workers do not import pandas
        from tilebench.store import load_history

        return load_history
    raise AttributeError(f"module 'tilebench' has no attribute '{name}'")
