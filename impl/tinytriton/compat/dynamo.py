"""Keeps `torch.compile` out of the runtime: a launch is a graph break, and runs as it is written.

`torch.compiler.disable` does the same with a wrapper, which every launch would pay for.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_waiting_for_torch: set[Any] = set()


def untraced(function: F) -> F:
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    torch = sys.modules.get("torch")
    _waiting_for_torch.add(function.__code__)
    with contextlib.suppress(AttributeError, KeyError):
        frames = torch._C._dynamo.eval_frame  # type: ignore[union-attr]
        skip_with_callees = frames._FrameExecStrategy(*[frames._FrameAction.SKIP] * 2)
        while _waiting_for_torch:
            frames.set_code_exec_strategy(_waiting_for_torch.pop(), skip_with_callees)
    return function
