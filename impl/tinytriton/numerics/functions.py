"""The language's math functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tinytriton.numerics.casts import Array

Function = Callable[..., Any]


def in_f64(function: Function) -> Function:
    """Computes in f64 and rounds, which is within the GPU's error bound on every host."""

    def rounded(*operands: Array) -> Array:
        wide = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in operands]
        dtype = next(x.dtype for x in operands if x.dtype.kind == "f")
        return np.asarray(function(*wide)).astype(dtype)

    return rounded


def special(name: str) -> Function:
    """A function of `scipy.special`, which is imported only if it is called."""

    def call(*operands: Array) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*operands)

    return call


FUNCTIONS: dict[str, Function] = {
    "exp": np.exp,
    "exp2": np.exp2,
    "sqrt": np.sqrt,
    "rsqrt": in_f64(lambda x: 1 / np.sqrt(x)),
    "sqrt_rn": np.sqrt,
    "log": in_f64(np.log),
    "log2": in_f64(np.log2),
    "sin": in_f64(np.sin),
    "cos": in_f64(np.cos),
    "erf": in_f64(special("erf")),
    "floor": np.floor,
    "ceil": np.ceil,
}
EXACT_FUNCTIONS = frozenset({"sqrt_rn", "floor", "ceil"})
