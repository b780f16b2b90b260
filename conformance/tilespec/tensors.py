"""Calling a user's function with NumPy arrays or PyTorch tensors, whichever it is written for."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tilespec.dtypes import DTYPES, Array, DType
from tilespec.expressions import seeded_rng

Library = Literal["numpy", "torch"]
_T = TypeVar("_T")


def has_torch() -> bool:
    return "torch" in sys.modules or importlib.util.find_spec("torch") is not None


def library_of(function: Any) -> Library | None:
    """By its annotations, else by the names that it uses, else by what its module imports."""
    function = inspect.unwrap(function)
    annotations = " ".join(map(str, getattr(function, "__annotations__", {}).values()))
    if "ndarray" in annotations.lower() or "Tensor" in annotations:
        return "numpy" if "ndarray" in annotations.lower() else "torch"
    scope = getattr(function, "__globals__", {})
    used = _names_in(function.__code__) if hasattr(function, "__code__") else set()
    packages = {_package_of(function), *used, *(_package_of(scope.get(name)) for name in used)}
    if packages & {"torch", "numpy"}:
        return "torch" if "torch" in packages else "numpy"
    return "torch" if "torch" in map(_package_of, list(scope.values())) else None


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    return set(code.co_names).union(*inner)


def _package_of(value: Any) -> str:
    name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return str(name).partition(".")[0]


def with_its_library(function: Any, call: Callable[[Callable[[Any], Any]], _T]) -> _T:
    """`call(convert)`, where `convert` turns a value into what `function` takes.

    Much code does not show its library, as in `x.stride(0)`. So it gets the other if it refuses.
    """
    first, second = (
        (as_torch, as_numpy) if library_of(function) == "torch" else (as_numpy, as_torch)
    )
    try:
        return call(first)
    except (AttributeError, TypeError) as error:
        if has_torch():
            with contextlib.suppress(AttributeError, TypeError):
                return call(second)
        raise error


def on_arrays(function: Callable[..., Any], seed: tuple[str, ...]) -> Callable[..., Any]:
    """The function, taking and returning NumPy arrays. It gets copies, which it may change."""

    @functools.wraps(function, updated=())
    def adapted(*args: Any, **kwargs: Any) -> Any:
        def call(convert: Callable[[Any], Any]) -> Any:
            given = convert(map_leaves((args, kwargs), _copy))
            with seeded(seed, convert is as_torch):
                return function(*given[0], **given[1])

        return as_numpy(with_its_library(function, call))

    return adapted


def _copy(value: Any) -> Any:
    return value.copy("K") if isinstance(value, np.ndarray) else value


@contextlib.contextmanager
def seeded(seed: tuple[str, ...], with_torch: bool) -> Iterator[None]:
    """Make the global generators repeat themselves, and then put them back."""
    number = int(seeded_rng(*seed).integers(2**32))
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(number)
        np.random.seed(number)
        if with_torch or "torch" in sys.modules:
            import torch

            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.manual_seed(number)
        yield


def map_leaves(value: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: map_leaves(item, function) for key, item in value.items()}
    if isinstance(value, tuple | list):
        items = [map_leaves(item, function) for item in value]
        if hasattr(value, "_make"):
            return value._make(items)
        return items if isinstance(value, list) else tuple(items)
    return function(value)


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def as_torch(value: Any) -> Any:
    """Arrays become tensors in the same memory, and dtypes become PyTorch's."""
    import torch

    def convert(leaf: Any) -> Any:
        if isinstance(leaf, DType | np.dtype):
            return getattr(torch, leaf.name)
        if not isinstance(leaf, np.ndarray):
            return leaf.item() if isinstance(leaf, np.generic) else leaf
        if min(leaf.strides, default=0) < 0 or not leaf.flags.writeable:
            leaf = leaf.copy()  # PyTorch has neither
        return torch.from_numpy(leaf.view(f"i{leaf.itemsize}")).view(convert(leaf.dtype))

    return map_leaves(value, convert)


def tensor_like(array: Array, memory: Any, offset: int) -> Any:
    """A tensor with the layout of `array`, at a byte offset into a tensor of bytes."""
    import torch

    if min(array.strides, default=0) < 0:
        raise ValueError("PyTorch has no negative strides; copy the array")
    low, high = byte_bounds(array) if array.size else (0, 0)
    elements = memory[offset : offset + high - low].view(getattr(torch, array.dtype.name))
    return elements.as_strided(array.shape, [stride // array.itemsize for stride in array.strides])


def as_numpy(value: Any) -> Any:
    """Tensors become arrays on the host. They keep their strides, offsets and overlaps."""
    storages: dict[int, Array] = {}

    def convert(leaf: Any) -> Any:
        if isinstance(leaf, DType):
            return leaf.dtype
        if not is_tensor(leaf):
            return leaf
        torch, storage, size = sys.modules["torch"], leaf.untyped_storage(), leaf.element_size()
        name = str(leaf.dtype).removeprefix("torch.")
        if name not in DTYPES:
            raise ValueError(f"`{leaf.dtype}` is not a dtype of the language")
        if storage.data_ptr() not in storages:
            whole = torch.empty(0, dtype=torch.uint8, device=leaf.device).set_(storage)
            storages[storage.data_ptr()] = whole.cpu().numpy()
        memory, strides = storages[storage.data_ptr()], [each * size for each in leaf.stride()]
        if not leaf.numel():
            return np.empty(leaf.shape, DTYPES[name].dtype)
        return np.ndarray(
            leaf.shape, DTYPES[name].dtype, memory, leaf.storage_offset() * size, strides
        )

    return map_leaves(value, convert)
