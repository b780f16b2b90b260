"""Conformance cases for the Triton language: YAML in, pytest items out.

The names in `__all__` are public. They load on first use, because pytest imports this package
at every start-up in an environment where it is installed.

PYTEST_DONT_REWRITE: the commands import this before pytest starts, which pytest would warn of.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tilespec.backends.base import Backend, Launch, LaunchError
    from tilespec.cases import Case, Combination, load_cases
    from tilespec.errors import CaseError
    from tilespec.instances import Instance
    from tilespec.kernels import load_kernel

__all__ = [
    "Backend", "Case", "CaseError", "Combination", "Instance",
    "Launch", "LaunchError", "load_cases", "load_kernel",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in ("errors", "kernels", "cases", "instances", "backends.base"):
            found = vars(importlib.import_module(f"tilespec.{module}"))
            if name in found:
                return found[name]
    raise AttributeError(f"module 'tilespec' has no attribute '{name}'")
