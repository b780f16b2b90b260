"""What PyTorch gets when it imports Triton.

Without upstream, that is TinyTriton. With it, the classes by which PyTorch recognises a kernel
accept ours as well. `sys.modules` is left alone, so nobody else takes us for upstream.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import sys
from typing import Any

from tinytriton.compat.pytorch import hooks

OURS = __name__.partition(".")[0]
_KERNEL_CLASSES = {
    "JITFunction": f"{OURS}.runtime.jit",
    "Autotuner": f"{OURS}.runtime.autotuner",
    "Heuristics": f"{OURS}.runtime.autotuner",
}
_KERNEL_MODULES = ("triton", "triton.runtime.jit", "triton.runtime.autotuner")
_plain_import = builtins.__import__


@functools.cache
def has_upstream() -> bool:
    if "triton" in sys.modules:
        return getattr(sys.modules["triton"], "__name__", OURS) != OURS
    specs = (finder.find_spec("triton", None) for finder in sys.meta_path)
    return any(spec and spec.origin for spec in specs)  # a bare folder is no package


def is_ours(kernel: Any) -> bool:
    """Whether it is our jit function, or a wrapper around one."""
    while hasattr(kernel, "run") and not _is_our("JITFunction", kernel):
        kernel = getattr(kernel, "fn", None)
    return _is_our("JITFunction", kernel)


def bare(kernel: Any) -> Any:
    """The jit function inside its wrappers."""
    return bare(kernel.fn) if hasattr(kernel.fn, "run") else kernel


def serve_pytorch() -> None:
    @hooks.around_imports_of_triton
    def _(previous: Any, name: str, importer: Any, locals: Any, fromlist: Any, level: int) -> Any:
        if not (name.startswith("triton") and str(importer.get("__name__")).startswith("torch.")):
            return previous(name, importer, locals, fromlist, level)
        if not has_upstream():
            return import_ours(name, importer, locals, fromlist, level)
        module = previous(name, importer, locals, fromlist, level)
        # PyTorch imports these inside its functions, just before it looks at a kernel.
        is_for_checks = fromlist and not level and name in _KERNEL_MODULES and locals is None
        return _ForEither(module) if is_for_checks else module


def import_ours(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    """`__import__`, in which Triton is TinyTriton."""
    if level == 0 and name.partition(".")[0] == "triton":
        name = OURS + name.removeprefix("triton")
    return _plain_import(name, globals, locals, fromlist, level)


def make_up_for_absence() -> None:
    """Corrects what PyTorch concluded, if it looked for Triton before we were there."""
    for each in vars(sys.modules["torch.utils._triton"]).values():
        if hasattr(each, "cache_clear"):
            each.cache_clear()
    if utilities := sys.modules.get("torch._dynamo.utils"):
        vars(utilities)["triton"] = sys.modules[OURS]
    runtime = "torch._inductor.runtime"
    if hints := sys.modules.get(f"{runtime}.hints"):  # its enums are in use, so it stays
        proper = hooks.second_copy(hints.__name__, import_ours)
        _rebind(vars(hints).copy(), {"AttrsDescriptorWrapper": proper.AttrsDescriptorWrapper})
    for name in ("triton_compat", "triton_helpers", "triton_heuristics"):
        if module := sys.modules.get(f"{runtime}.{name}"):
            _rebind(vars(module).copy(), vars(importlib.reload(module)))


def _rebind(before: dict[str, Any], now: dict[str, Any]) -> None:
    """Repeats Inductor's `from ... import` of the names that have changed."""
    names = [name for name in before.keys() & now.keys() if not name.startswith("__")]
    changed = [name for name in names if before[name] is not now[name]]
    for path, module in list(sys.modules.items()):
        for name in changed if path.startswith("torch._inductor") else ():
            if name in vars(module) and vars(module)[name] is before[name]:
                vars(module)[name] = now[name]


def _is_our(name: str, value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get(_KERNEL_CLASSES[name]), name, ()))


class _ForEither:
    """One of upstream's modules, as a `from` import sees it."""

    def __init__(self, module: Any) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        theirs = getattr(self._module, name)
        if name == "autotune":
            return functools.partial(_autotune, theirs)
        return _either(name, theirs) if name in _KERNEL_CLASSES else theirs


@functools.cache
def _either(name: str, theirs: type) -> type:
    class Accepting(type(theirs)):  # type: ignore[misc]
        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, theirs) or _is_our(name, value)

    return Accepting(name, (theirs,), {})


def _autotune(theirs: Any, /, *args: Any, **kwargs: Any) -> Any:
    ours = sys.modules[OURS].autotune
    return lambda kernel: (ours if is_ours(kernel) else theirs)(*args, **kwargs)(kernel)
