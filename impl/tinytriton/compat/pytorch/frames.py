"""Gives deep calls one block of memory for their frames.

CPython keeps frames in blocks of 16 KB, and returns a block to the system once it is empty. Each
call across a boundary then costs a page fault, and Inductor can make 100,000 of them for one model.
How many depends on the depth at which it starts, which our wrappers change.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# A block's size is a power of two, so this frame leaves 512 KB of its own block to later ones.
_STACK_SLOTS = 1 << 16


def call_with_room(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


call_with_room.__code__ = call_with_room.__code__.replace(co_stacksize=_STACK_SLOTS)
