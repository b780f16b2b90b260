"""Gluon's modules: upstream's own where it is installed, and otherwise stand-ins."""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tinytriton.language import public as tl

_OURS, _THEIRS = __name__.rpartition(".")[0], "triton.experimental.gluon"


def upstream(name: str) -> Any:
    """Upstream's module of that name, whether or not imports are redirected."""
    importlib.__import__(name)
    return sys.modules[name]


@functools.cache
def has_upstream() -> bool:
    try:
        return upstream("triton").__name__ == "triton" and bool(upstream(_THEIRS))
    except ImportError:
        return False


def attribute(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"Gluon has no attribute {name!r}")
    if name == "language" or not has_upstream():
        return importlib.import_module(f"{_OURS}.{name}")
    return getattr(upstream(_THEIRS), name)


class GluonModules:
    """A finder for `sys.meta_path`, and the loader of what it finds."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{_OURS}."):
            return None
        theirs = _THEIRS + name.removeprefix(_OURS)
        try:
            module = upstream(theirs) if has_upstream() else StandIn(theirs)
        except ModuleNotFoundError:
            return None
        return ModuleSpec(name, self, loader_state=module, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: Any) -> None:
        sys.modules[blank.__name__] = blank.__spec__.loader_state


class StandIn(ModuleType):
    """Any module, class or layout of Gluon's, as far as defining and launching a kernel needs."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__path__, self.__spec__ = [], ModuleSpec(name, None, is_package=True)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        shared = getattr(tl, name, None) if self.__name__ == f"{_THEIRS}.language" else None
        return shared if isinstance(shared, type | tl.dtype) else StandIn(f"{self.__name__}.{name}")

    def __call__(self, *args: Any, **kwargs: Any) -> StandIn:
        return self

    def __or__(self, other: Any) -> StandIn:
        return self

    __ror__ = __getitem__ = __or__  # in annotations
    __iter__ = None

    def __repr__(self) -> str:
        return f"<{self.__name__}, which needs upstream Triton>"
