"""Integer helpers for the host, which kernels may also call on constants."""

from __future__ import annotations

from typing import Any

from tinytriton.language.constants import constexpr_function

__all__ = ["cdiv", "next_power_of_2"]


class _Direct(constexpr_function):
    """Skips the unwrapping of arguments, since grid functions call these on every launch."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result = self.fn(*args, **kwargs)
        return result if type(result) is int else getattr(result, "value", result)


@_Direct
def cdiv(x: Any, y: Any) -> Any:
    """`x / y`, rounded up."""
    return (x + y - 1) // y


@_Direct
def next_power_of_2(n: Any) -> int:
    """The smallest power of two that is at least `n`, or 0 if `n` is not positive."""
    return 1 << (n.__index__() - 1).bit_length() if n > 0 else 0
