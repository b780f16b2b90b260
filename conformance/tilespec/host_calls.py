"""A case with `call`: running its host function, forwards and backwards, on a backend's device."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np

from tilespec.comparison import FILL_BYTE
from tilespec.dtypes import Array, cast, is_float
from tilespec.gradients import Gradients
from tilespec.instances import Expectation, Instance, by_output
from tilespec.kernels import load_kernel
from tilespec.tensors import (
    as_numpy,
    as_torch,
    has_torch,
    is_tensor,
    library_of,
    seeded,
    tensor_like,
)

if TYPE_CHECKING:
    from tilespec.backends.base import Launch

_NAN_BYTE = 0xFF  # repeated, it is a NaN of every float type


class HostCall:
    def __init__(self, instance: Instance, implementation: str = "tinytriton") -> None:
        case = instance.case
        assert case.call is not None
        self.instance, self._reference = instance, case.call
        with case.blaming({}, "call"):
            self.function = load_kernel(case.kernel, implementation)
            if case.call.arguments:
                self.takes = set(re.findall(r"\b\w+\b(?!\s*=[^=])", case.call.arguments))
            else:
                self.takes = set(case.call.parameters(self.function))
                names = dict.fromkeys([*instance.names, *case.spec.outputs])
                case.call.apply(_only_binding(self.function), names)
        written = {*instance.inputs, *self.takes}
        self.returns = [name for name in case.spec.outputs if name not in written]
        library = library_of(self.function) or ("torch" if has_torch() else "numpy")
        self.uses_torch = library == "torch" or bool(case.spec.gradients)
        self.gradients = Gradients(instance, self.returns) if case.spec.gradients else None

    def __call__(self, arrays: Mapping[str, Any], device: str = "cpu") -> dict[str, Any]:
        """What it returns, by output, and the gradients, as `x.grad`. `arrays` replace inputs."""
        instance, wanted = self.instance, self.instance.case.spec.gradients
        others = {name: value for name, value in instance.names.items() if name not in arrays}
        names = {"device": device, **(as_torch if self.uses_torch else as_numpy)(others), **arrays}
        leaves = {name: names[name].detach().requires_grad_() for name in wanted}
        result = self._reference.apply(self.function, names | leaves, instance.seed)
        with instance.case.blaming({}, "call"):
            returned = by_output(result, self.returns, self._reference.name)
        if self.gradients is None:
            return returned
        # The backward pass may reuse an output's memory.
        kept = {n: v.detach().clone() if is_tensor(v) else v for n, v in returned.items()}
        return kept | self.gradients.backward(returned, leaves)

    def run(self, launch: Launch, device: str) -> dict[str, Any]:
        """The same, for arrays in a launch's buffers, which get what is written in place."""
        if not self.uses_torch:
            with seeded(self.instance.seed, False):
                return dict(as_numpy(self(launch.arguments)))
        import torch

        on_host = [torch.from_numpy(buffer) for buffer in launch.buffers]
        memory = [buffer.to(device) for buffer in on_host]
        with self.instance.case.blaming({}, "inputs"):
            tensors = launch.relocated(lambda array, i, at: tensor_like(array, memory[i], at))
        with seeded(self.instance.seed, True), _poisoning_empty_tensors():
            results = self(tensors, device)
        for host, used in zip(on_host, memory, strict=True):
            host.copy_(used)
        return dict(as_numpy(results))

    def expectations(self) -> dict[str, Expectation]:
        return self.instance.expectations | (
            self.gradients.expectations() if self.gradients else {}
        )

    def fitted(self, name: str, actual: Array, expectation: Expectation) -> Expectation:
        """The expectation in the dtype that came back, unless the case states one."""
        output, expect = self.instance.case.spec.outputs.get(name), expectation.expect
        if output is None or output.dtype is not None or expect is None:
            return expectation
        if is_float(actual.dtype) != is_float(expect.dtype):
            return expectation
        return replace(expectation, dtype=actual.dtype, expect=cast(expect, actual.dtype))


def _only_binding(function: Callable[..., Any]) -> Callable[..., Any]:
    """Has the function's signature, and does nothing."""

    def nothing(*args: Any, **kwargs: Any) -> None:
        pass

    nothing.__wrapped__ = function  # type: ignore[attr-defined]
    return nothing


def poisoned_like(array: Array) -> Array:
    """What such an array holds when the host function has just allocated it."""
    byte = _NAN_BYTE if is_float(array.dtype) else FILL_BYTE
    return np.broadcast_to(
        np.full(array.itemsize, byte, np.uint8).view(array.dtype)[0], array.shape
    )


@contextlib.contextmanager
def _poisoning_empty_tensors() -> Iterator[None]:
    """Or an element that no kernel writes might keep the right value from an earlier item."""
    import torch

    def poisoned(allocate: Callable[..., Any]) -> Callable[..., Any]:
        def empty(*args: Any, **kwargs: Any) -> Any:
            tensor = allocate(*args, **kwargs)
            tensor.untyped_storage().fill_(_NAN_BYTE if tensor.is_floating_point() else FILL_BYTE)
            return tensor

        return empty

    makers = [(torch, name) for name in ("empty", "empty_like", "empty_strided")]
    with contextlib.ExitStack() as stack:
        for owner, name in [*makers, (torch.Tensor, "new_empty")]:
            stack.enter_context(mock.patch.object(owner, name, poisoned(getattr(owner, name))))
        yield
