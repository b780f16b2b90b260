"""From a call to a running kernel.

`jit` and `binder` take the call, `arguments` and `variants` say which code it needs, `compiled` and
`cache` make or find that code, and `launch` hands it to `cpu` or `cuda`.
"""

from __future__ import annotations

import importlib
from typing import Any

# What code written for Triton imports from here.
_HOMES = {
    "autotuner": ("Autotuner", "Config", "Heuristics", "autotune", "heuristics"),
    "arrays": ("MockTensor", "TensorWrapper", "reinterpret"),
    "cache": (),
    "driver": (),
    "errors": ("InterpreterError", "OutOfResources"),
    "jit": ("JITFunction", "KernelInterface"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name == home or name in names:
            module = importlib.import_module(f"{__name__}.{home}")
            return module if name == home else getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
