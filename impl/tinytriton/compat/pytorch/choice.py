"""Which compiler gets Inductor's kernels.

The choice is one of Inductor's own options. So it is part of the keys of Inductor's caches, and it
still holds when a backward pass is compiled, later and on another thread.
"""

from __future__ import annotations

import builtins
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from tinytriton.compat.pytorch import hooks, imports, option, versions
from tinytriton.compat.pytorch.frames import call_with_room

OPTION = "use_tinytriton"
VARIABLE = "TINYTRITON_UPSTREAM_INDUCTOR"
NO_CPP_WRAPPER = "TinyTriton's kernels cannot be launched from C++ (`cpp_wrapper`, AOTInductor)"

# The modules that Inductor writes to time a fusion do not parse on the CPU. Newer name first.
_TIMES_FUSIONS = ("benchmark_template_fusion", "benchmark_epilogue_fusion")


def backend(
    graph: Any,
    inputs: Sequence[Any],
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Any:
    """`torch.compile(model, backend="tinytriton")`: Inductor, with our compiler behind it."""
    import torch

    if problem := versions.problem(torch.__version__):
        raise RuntimeError(problem)
    inductor = torch._TorchCompileInductorWrapper(mode, {OPTION: True, **(options or {})}, None)
    if inductor.config.get("cpp_wrapper", torch._inductor.config.cpp_wrapper):
        raise RuntimeError(f"{NO_CPP_WRAPPER}: turn that off, or use the default backend")
    if _is_on_cpu(graph):  # beside a GPU's kernels, the odd scalar is left to C++
        timing = next(name for name in _TIMES_FUSIONS if hasattr(torch._inductor.config, name))
        inductor.config = {"cpu_backend": "triton", timing: False} | inductor.config
    return inductor(graph, inputs)


def _reset() -> None:
    if trees := sys.modules.get("torch._inductor.cudagraph_trees"):
        trees.reset_cudagraph_trees()


vars(backend).update(reset=_reset, __name__="tinytriton")  # `torch.compiler.reset` calls it


def is_chosen() -> bool:
    """For the graph that Inductor is compiling now."""
    return bool(getattr(sys.modules.get("torch._inductor.config"), OPTION, False))


def add_option(config: Any) -> None:
    from torch.utils._config_module import install_config_module

    install_config_module(option)
    config._config[OPTION] = vars(option)["_config"][OPTION]
    update_default()


def update_default() -> None:
    config: Any = sys.modules.get("torch._inductor.config")
    if hasattr(config, OPTION):
        config._config[OPTION].default = default = _is_asked_for() or not imports.has_upstream()
        setattr(config, OPTION, default)  # PyTorch remembers the options until one is set


def adapt_compile(module: Any) -> None:
    @hooks.around(module, "compile_fx")
    def _(compile: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        # With `config_patches`, it applies them and calls itself again.
        if is_chosen() and module.config.cpp_wrapper and imports.has_upstream():
            warnings.warn(f"{NO_CPP_WRAPPER}, so upstream compiles them", RuntimeWarning, 1)
            kwargs["config_patches"] = {**(kwargs.get("config_patches") or {}), OPTION: False}
        return _roomy_if_chosen(compile, *args, **kwargs)

    # A backward pass reaches only this one, and on another thread.
    hooks.around(module, "fx_codegen_and_compile")(_roomy_if_chosen)


def _roomy_if_chosen(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return call_with_room(function, *args, **kwargs) if is_chosen() else function(*args, **kwargs)


def warn_of_version(_: ModuleType) -> None:
    if _is_asked_for():
        problem = versions.problem(sys.modules["torch"].__version__)
        warnings.warn(f"torch.compile is not using TinyTriton. {problem}", RuntimeWarning, 1)


def _is_asked_for() -> bool:
    from tinytriton.options import is_on

    return hasattr(builtins.__import__, "redirects_triton") and not is_on(os.environ.get(VARIABLE))


def _is_on_cpu(graph: Any) -> bool:
    from torch.utils._pytree import tree_leaves

    values = tree_leaves([node.meta.get("example_value") for node in graph.graph.nodes])
    return all(getattr(value, "is_cpu", True) for value in values)
