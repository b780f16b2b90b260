"""Lets our kernels use Inductor's helpers, and the parts of upstream Triton that those hand out."""

from __future__ import annotations

import functools
import importlib
from types import ModuleType
from typing import Any

import tinytriton
from tinytriton.compat.pytorch import hooks
from tinytriton.compat.pytorch.imports import OURS, import_ours

_HELPERS = "torch._inductor.runtime.triton_helpers"


@functools.cache
def helpers() -> ModuleType:
    """Inductor's `triton_helpers`, defined in our language. PyTorch keeps its own."""
    names = hooks.second_copy("torch._inductor.runtime.triton_compat", import_ours)
    module = hooks.second_copy(
        _HELPERS, lambda name, *rest: names if name == "triton_compat" else import_ours(name, *rest)
    )
    for name, value in vars(module).items():
        if hasattr(value, "__triton_builtin__"):
            hooks.around(module, name)(_with_constexprs)
    # A launch follows its arrays, so there is no driver to switch.
    vars(module).update(dict.fromkeys(("set_driver_to_cpu", "set_driver_to_gpu"), lambda: None))
    return module


def _with_constexprs(builtin: Any, *args: Any) -> Any:
    """Triton wraps the constants that it passes to a builtin, and these check for that."""
    tl = tinytriton.language
    return builtin(*(x if isinstance(x, tl.tensor) else tl.constexpr(x) for x in args))


def translated(value: Any) -> Any:
    """Our counterpart of what upstream or Inductor's helpers define. Anything else is kept."""
    if isinstance(value, ModuleType):
        return _our_module(value.__name__) or value
    home = _our_module(getattr(value, "__module__", None))
    if home and (ours := getattr(home, getattr(value, "__name__", ""), None)):
        return ours
    if not type(value).__module__.startswith("triton."):
        return value
    match type(value).__name__:
        case "JITFunction":
            return _jit(value.fn)
        case "ConstexprFunction":
            return tinytriton.constexpr_function(value.fn)
        case "constexpr":
            return tinytriton.language.constexpr(translated(value.value))
        case "dtype":
            return tinytriton.language.dtype(value.name)
        case "TensorDescriptor":
            parts = value.base, value.shape, value.strides, value.block_shape, value.padding
            rounds = getattr(value, "round_f32_to_tf32", False)
            return tinytriton.tools.tensor_descriptor.TensorDescriptor(*parts, rounds)
    return value


@functools.cache
def _jit(function: Any) -> Any:
    return tinytriton.jit(function)


def _our_module(name: Any) -> ModuleType | None:
    if name == _HELPERS:
        return helpers()
    if not isinstance(name, str) or name.partition(".")[0] != "triton":
        return None
    try:
        return importlib.import_module(OURS + name.removeprefix("triton"))
    except ImportError:
        return None
