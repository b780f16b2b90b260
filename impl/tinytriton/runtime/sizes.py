"""Integer helpers for the host, which kernels may also call on constants."""

from __future__ import annotations

from typing import Any

from tinytriton.compat.dynamo import is_tracing
from tinytriton.language.constants import constexpr

__all__ = ["cdiv", "next_power_of_2"]


def cdiv(x: Any, y: Any) -> Any:
    """`x / y`, rounded up."""
    result = (x + y - 1) // y
    return result.value if type(result) is constexpr else result


def next_power_of_2(n: Any) -> int:
    """The smallest power of two that is at least `n`, or 0 if `n` is not positive."""
    n = n.value if type(n) is constexpr else n
    if is_tracing() or type(n).__name__ == "SymInt":
        # A symbolic size has no bit length, but it has operators, and at most 64 bits.
        ones = n - 1
        for doubling in range(6):
            ones = ones | (ones >> (1 << doubling))
        return ones + 1  # type: ignore[no-any-return]
    return 1 << (n.__index__() - 1).bit_length() if n > 0 else 0
