"""Triton's allocator of scratch memory, which libraries set and restore. No kernel needs one."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn

from tinytriton.compat.dynamo import is_tracing

__all__ = ["Allocator", "NullAllocator", "set_allocator"]

Allocator = Callable[..., Any]


class NullAllocator:
    def __call__(self, size: int, alignment: int, stream: int | None) -> NoReturn:
        raise RuntimeError("there is no allocator: pass one to triton.set_allocator")


_NULL_ALLOCATOR = NullAllocator()
_allocator: ContextVar[Allocator] = ContextVar("allocator", default=_NULL_ALLOCATOR)


def set_allocator(allocator: Allocator) -> None:
    """Kept for libraries to read, and never called: descriptors need no scratch memory here."""
    if not is_tracing():  # a graph cannot hold that
        _allocator.set(allocator)
