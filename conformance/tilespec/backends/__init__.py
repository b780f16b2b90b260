"""The backends by name: ours, upstream Triton's, and any under the entry point group below."""

from __future__ import annotations

import functools
import pkgutil
from importlib import metadata

from tilespec.backends.base import Backend
from tilespec.errors import SetupError, suggest

ENTRY_POINT_GROUP = "tilespec.backends"
_BUILT_IN = {
    "interpreter": "tilespec.backends.host:Interpreter",
    "simulator": "tilespec.backends.host:Simulator",
    "cpu": "tilespec.backends.host:Cpu",
    "aarch64": "tilespec.backends.host:Aarch64",
    "ptx": "tilespec.backends.host:Ptx",
    "cuda": "tilespec.backends.cuda:Cuda",
    "triton": "tilespec.backends.upstream:Triton",
    "triton-interpreter": "tilespec.backends.upstream:TritonInterpreter",
}


@functools.cache
def load_backend(name: str) -> Backend:
    target = _BUILT_IN.get(name)
    if target is None:
        added = {
            point.name: point.value for point in metadata.entry_points(group=ENTRY_POINT_GROUP)
        }
        if name not in added:
            names = [*_BUILT_IN, *added]
            tail = suggest(name, names) or f"; there are {', '.join(names)}"
            raise SetupError(f"there is no backend `{name}`{tail}")
        target = added[name]
    backend: Backend = pkgutil.resolve_name(target)()
    return backend


def default_backends() -> list[str]:
    return [
        "interpreter",
        "simulator",
        "cpu",
        "ptx" if load_backend("cuda").unavailable() else "cuda",
    ]


def require_available(name: str) -> None:
    if reason := load_backend(name).unavailable():
        raise SetupError(f"the backend `{name}` cannot run here: {reason}")
