"""Gluon can always be imported. Its kernels run on upstream Triton, or are refused at launch."""

import sys
from typing import Any

from tinytriton.compat.experimental.gluon._kernels import GluonJITFunction, jit
from tinytriton.compat.experimental.gluon._modules import GluonModules, attribute
from tinytriton.compat.experimental.gluon._version import answer_by_file
from tinytriton.language.constants import constexpr_function
from tinytriton.language.structures import aggregate

__all__ = ["GluonJITFunction", "aggregate", "constexpr_function", "jit"]

sys.meta_path.insert(0, GluonModules())
answer_by_file()


def __getattr__(name: str) -> Any:
    return attribute(name)
