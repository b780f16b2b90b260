"""A file that has imported Gluon is told upstream's version, as upstream compiles its kernels."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import tinytriton
from tinytriton.compat.experimental.gluon._modules import has_upstream, upstream


def answer_by_file() -> None:
    if not has_upstream() or upstream("triton").__version__ == tinytriton.__version__:
        return
    ours, others = vars(tinytriton).pop("__version__"), vars(tinytriton)["__getattr__"]

    def attribute(name: str) -> Any:
        if name != "__version__":
            return others(name)
        uses_gluon = any(map(_is_gluon, [*sys._getframe(1).f_globals.values()]))
        return upstream("triton").__version__ if uses_gluon else ours

    vars(tinytriton)["__getattr__"] = attribute


def _is_gluon(value: Any) -> bool:
    return type(value) is ModuleType and ".experimental.gluon" in value.__name__
