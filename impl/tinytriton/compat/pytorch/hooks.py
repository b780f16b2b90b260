"""The means to change another package: after its import, and around its functions."""

from __future__ import annotations

import builtins
import functools
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

Adapter = Callable[[ModuleType], None]


class _Watcher:
    """A finder for `sys.meta_path`, which calls back when a module has run."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[Adapter]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self.waiting else None
        if spec and spec.loader:

            @around(spec.loader, "exec_module")
            def _(run: Adapter, module: ModuleType) -> None:
                run(module)
                for adapt in self.waiting.pop(name, ()):
                    adapt(sys.modules[name])

        return spec


_watcher = _Watcher()


def when_imported(name: str, adapt: Adapter) -> None:
    """Calls `adapt` with that submodule, at once if it is there already."""
    if name in sys.modules:
        adapt(sys.modules[name])
        return
    _watcher.waiting.setdefault(name, []).append(adapt)
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorates a function that takes the original first, and puts it in the original's place."""

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        for method in ("cache_clear", "cache_info"):
            if hasattr(original, method):
                setattr(replacement, method, getattr(original, method))
        setattr(owner, name, replacement)

    return replace


def around_imports_of_triton(wrapper: Callable[..., ModuleType]) -> None:
    """It takes the former `__import__` first, and sees each name that has "triton" in it."""
    previous: Any = builtins.__import__
    # torch.compile runs 200,000 import statements, so the others pass through one function of ours.
    owner, beneath = getattr(previous, "_passes_on", (None, previous))
    plain = beneath if owner is previous else previous

    def hooked(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if "triton" not in name:
            return plain(name, globals, locals, fromlist, level)
        importer = globals or sys._getframe(1).f_globals
        return wrapper(previous, name, importer, locals, fromlist, level)

    for each in (hooked, wrapper):  # `warnings` then skips them when it looks for the importer
        each.__code__ = each.__code__.replace(co_filename="<importlib._bootstrap>")
    vars(hooked).update(getattr(previous, "__dict__", {}), _passes_on=(hooked, plain))
    builtins.__import__ = hooked


def second_copy(name: str, importer: Callable[..., ModuleType]) -> ModuleType:
    """Runs a module's source again, with its imports going through `importer`."""
    spec: Any = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": importer}
    exec(spec.loader.get_code(name), vars(module))
    return module
