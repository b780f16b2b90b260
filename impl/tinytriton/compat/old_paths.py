"""Serves the import paths that Triton has, or that a release had, from where the code is now.

An old path gives the very module that the new one does. Type checkers read `tinytriton-stubs`.
"""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from typing import Any

_ROOT = __name__.partition(".")[0]

# A package takes its modules along.
_MODULES = {
    **{name: f"compat.{name}" for name in ("backends", "compiler", "knobs", "testing", "tools")},
    **{f"runtime.{name}": f"compat.{name}" for name in ("driver", "dynamo", "redirect", "startup")},
    "experimental": "compat.experimental",
    "runtime._allocation": "compat.allocation",
    "runtime._async_compile": "compat.async_compile",
    "compat.tools.disasm": "codegen.disassemble",
    "compat.tools.tensor_descriptor": "runtime.tensor_descriptor",
    "interpreter.slices": "analysis.slices",
    "lowering.emitter": "lowering.builder",
    "schedule.pairing": "schedule.multicast",
    "schedule.roles": "schedule.warp_specialize",
    "schedule.turns": "schedule.ping_pong",
}
# Per module, the names that it offers for another, by their homes.
_NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    "runtime": {
        "runtime.arrays": ("MockTensor", "TensorWrapper", "reinterpret"),
        "runtime.autotuner": ("Autotuner", "Config", "Heuristics", "autotune", "heuristics"),
        "runtime.errors": ("InterpreterError", "OutOfResources"),
        "runtime.jit": ("JITFunction", "KernelInterface"),
    },
    "runtime.autotuner": {"runtime.errors": ("OutOfResources", "PTXASError")},
    "runtime.cache": {"compat.cache": ("FileCacheManager", "get_cache_manager", "triton_key")},
    "runtime.jit": {
        "compat.hooks": ("JitFunctionInfo",),
        "compat.spelling": ("compute_cache_key", "serialize_specialization_data"),
    },
}


class OldPaths:
    """A finder for `sys.meta_path`, and the loader of what it finds."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if (real := _real_spec(name)) is None:
            return None
        spec = ModuleSpec(name, self, origin=real.origin, loader_state=_new_name(name))  # type: ignore[arg-type]
        spec.submodule_search_locations = real.submodule_search_locations
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: Any) -> None:
        sys.modules[blank.__name__] = importlib.import_module(blank.__spec__.loader_state)

    def get_code(self, name: str) -> Any:
        """For `python -m`."""
        real: Any = _real_spec(name)
        return real.loader.get_code(real.name)


def serve_attributes(module: str) -> None:
    """Lets the module of that name load its old names, and its submodules, on first use."""

    def load(name: str) -> Any:
        for home, names in _NAMES.get(module.partition(".")[2], {}).items():
            if name in names:
                return getattr(importlib.import_module(f"{_ROOT}.{home}"), name)
        if not name.startswith("__") and hasattr(sys.modules[module], "__path__"):
            from importlib.util import find_spec

            if find_spec(f"{module}.{name}"):
                return importlib.import_module(f"{module}.{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    vars(sys.modules[module])["__getattr__"] = load


def _new_name(name: str) -> str | None:
    root, _, path = name.partition(".")
    for old, new in _MODULES.items() if root == _ROOT else ():
        if f"{path}.".startswith(f"{old}."):
            return f"{root}.{new}{path.removeprefix(old)}"
    return None


def _real_spec(name: str) -> ModuleSpec | None:
    if (new := _new_name(name)) is None:
        return None
    from importlib.util import find_spec

    return find_spec(new)
