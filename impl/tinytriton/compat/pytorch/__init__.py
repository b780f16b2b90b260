"""Fits TinyTriton into PyTorch: our kernels in its graphs, and Inductor's kernels on our compiler.

PyTorch has no interface for another Triton, so some of its functions are wrapped as their modules
load. A wrapper acts on our kernels alone, and upstream can serve the same process.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from types import ModuleType

from tinytriton.compat.pytorch import hooks, imports, versions

# PyTorch's module, and the module and function here that adapt it.
_ADAPTERS = {
    "_higher_order_ops.triton_kernel_wrap": "graphs.adapt_operator",
    "_dynamo.variables.builder": "graphs.adapt_builder",
    "_dynamo.variables.functions": "graphs.adapt_variables",
    "_dynamo.device_interface": "generated.adapt_devices",
    "_inductor.config": "choice.add_option",
    "_inductor.compile_fx": "choice.adapt_compile",
    "_inductor.utils": "generated.adapt_utilities",
    "_inductor.codegen.triton": "generated.adapt_header",
    "_inductor.codegen.wrapper": "generated.adapt_wrapper",
    "_inductor.select_algorithm": "generated.adapt_templates",
    "_inductor.async_compile": "workers.adapt_pools",
    "_inductor.codecache": "generated.adapt_system",
    "_inductor.runtime.triton_compat": "generated.adapt_key",
    "utils._triton": "generated.adapt_hash",
    "_inductor.runtime.triton_helpers": "generated.adapt_helpers",
    "_inductor.runtime.triton_heuristics": "launchers.adapt_autotuner",
}


def attach() -> None:
    """Adapts PyTorch, now or when it is imported. Until then it costs nothing."""
    hooks.when_imported("torch.version", _attach)


def _attach(version: ModuleType) -> None:
    if versions.problem(version.__version__):
        hooks.when_imported("torch._inductor.compile_fx", _adapter("choice.warn_of_version"))
        return
    imports.serve_pytorch()
    if "torch.utils._triton" in sys.modules and not imports.has_upstream():
        imports.make_up_for_absence()
    for module, adapter in _ADAPTERS.items():
        hooks.when_imported(f"torch.{module}", _adapter(adapter))


def _adapter(path: str) -> Callable[[ModuleType], None]:
    home, _, name = f"{__name__}.{path}".rpartition(".")
    return lambda module: getattr(importlib.import_module(home), name)(module)
