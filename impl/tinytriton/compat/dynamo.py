"""The little that the runtime itself must know of PyTorch's tracers. The rest is in `pytorch/`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_waiting_for_torch: set[Any] = set()


def untraced(function: F) -> F:
    """Keeps Dynamo out, without a wrapper that every launch would pay for."""
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    torch = sys.modules.get("torch")
    _waiting_for_torch.add(function.__code__)
    with contextlib.suppress(AttributeError, KeyError):
        frames = torch._C._dynamo.eval_frame  # type: ignore[union-attr]
        skip_with_callees = frames._FrameExecStrategy(*[frames._FrameAction.SKIP] * 2)
        while _waiting_for_torch:
            frames.set_code_exec_strategy(_waiting_for_torch.pop(), skip_with_callees)
    return function


def is_tracing() -> bool:
    """Whether Dynamo is reading the caller. Any `int` may then stand for a symbol."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def holds_no_data(values: Iterable[Any]) -> bool:
    """Whether there are tensors among them, and all are meta or fake."""
    fakes = sys.modules.get("torch._subclasses.fake_tensor")
    tensors = [each for each in values if isinstance(each, fakes.Tensor)] if fakes else ()
    return bool(fakes and tensors and all(x.is_meta or fakes.is_fake(x) for x in tensors))


def record_launch(kernel: Any, grid: Any, arguments: Mapping[str, Any]) -> None:
    """A launch on such tensors runs nothing. If PyTorch is tracing, it becomes a node."""
    from torch._higher_order_ops.triton_kernel_wrap import TraceableTritonKernelWrapper
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    if get_proxy_mode():
        TraceableTritonKernelWrapper(kernel, None, grid)(**arguments)
