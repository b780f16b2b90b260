"""Gives tensors their methods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytriton.language import dtypes, public
from tinytriton.language.conversion import cast
from tinytriton.language.operators import logical_and, logical_or
from tinytriton.language.shapes import item, transposed
from tinytriton.language.tiles import tensor

_SAME_AS_FUNCTION = (
    "abs advance argmax argmin associative_scan atomic_add atomic_and atomic_cas atomic_load "
    "atomic_max atomic_min atomic_or atomic_poll atomic_store atomic_xchg atomic_xor broadcast_to "
    "cast cdiv cumprod cumsum expand_dims flip gather histogram max min permute ravel reduce "
    "reduce_or reshape softmax sort split sqrt_rn store sum trans view xor_sum"
)
_ALSO_ON_16_BITS = "ceil cos erf exp exp2 floor log log2 rsqrt sigmoid sin sqrt"


def _through_fp32(function: Callable[[Any], tensor]) -> Callable[[tensor], tensor]:
    def method(x: tensor) -> tensor:
        if x.dtype in (dtypes.float16, dtypes.bfloat16):
            return cast(function(cast(x, dtypes.float32)), x.dtype)
        return function(x)

    method.__name__ = function.__name__
    return method


def install() -> None:
    methods: dict[str, Any] = {
        **{name: getattr(public, name) for name in _SAME_AS_FUNCTION.split()},
        **{name: _through_fp32(getattr(public, name)) for name in _ALSO_ON_16_BITS.split()},
        **{each.__name__: each for each in (item, logical_and, logical_or)},
        "to": public.cast,
        "T": property(transposed),
    }
    for name, method in methods.items():
        setattr(tensor, name, method)
