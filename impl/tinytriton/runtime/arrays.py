"""Finds the memory behind a NumPy array, a torch tensor, or any array with a standard interface."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tinytriton.ir import types
from tinytriton.ir.types import Element
from tinytriton.language.dtypes import dtype
from tinytriton.runtime.cuda.device import current_stream, ordinal_of

__all__ = ["Array", "MockTensor", "TensorWrapper", "describe", "element_of", "reinterpret"]

_ELEMENTS: dict[str, Element] = {
    "bool": types.I1,
    **{f"int{s.bits}": s for s in (types.I8, types.I16, types.I32, types.I64)},
    **{f"uint{s.bits}": s for s in (types.U8, types.U16, types.U32, types.U64)},
    **{f"float{s.bits}": s for s in (types.F16, types.F32, types.F64)},
    "bfloat16": types.BF16,
    "float8_e4m3fn": types.F8E4,
    "float8_e5m2": types.F8E5,
}
_DLPACK_KINDS = {0: "int{}", 1: "uint{}", 2: "float{}", 4: "bfloat{}", 6: "bool"}
_DLPACK_KINDS |= {10: "float8_e4m3fn", 12: "float8_e5m2"}
_DLPACK_HOSTS, _DLPACK_GPUS = (1, 3), (2, 13)
_FIRST_PAGE = 4096

# Classes whose instances a warm launch may read with `data_ptr()`.
torch_classes: set[type] = set()
# And NumPy's own, once one has been seen, which it reads with `plain_address`.
numpy_classes: set[type] = set()


def plain_address(array: Any) -> int:
    """Raises unless it is writable and C-contiguous."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array))


class ArrayError(Exception):
    """An array that kernels cannot use. The message completes a sentence about it."""


@dataclass(slots=True)
class Array:
    """A pointer argument, whose elements lie in the bytes [low, high)."""

    element: Element
    address: int
    low: int
    high: int
    device: int | None = None  # the GPU's ordinal, or None on the host
    stream: int | None = None  # None is PyTorch's current stream
    read_only: bool = False
    owner: Any = None  # keeps the memory alive during the launch
    name: str = ""
    hides_stream: bool = False  # its library cannot be told to wait, so the host must
    has_size: bool = True  # False of a bare address, whose span says nothing

    @property
    def is_empty(self) -> bool:
        return self.low == self.high

    @property
    def is_pinned(self) -> bool:
        return type(self.owner) in torch_classes and bool(self.owner.is_pinned())

    def may_overlap(self, other: Array) -> bool:
        is_known = self.has_size and other.has_size
        return not is_known or (self.low < other.high and other.low < self.high)

    def allocation(self) -> tuple[int, int]:
        """The bytes of the host array that this one is a view of."""
        if type(self.owner) in torch_classes:
            storage = self.owner.untyped_storage()
            return storage.data_ptr(), storage.data_ptr() + storage.nbytes()
        base = self.owner
        while hasattr(getattr(base, "base", None), "__array_interface__"):
            base = base.base
        if not hasattr(base, "__array_interface__"):
            return self.low, self.high
        whole = _from_interface(base, base.__array_interface__, types.U8)
        return min(whole.low, self.low), max(whole.high, self.high)


class TensorWrapper:
    """An array whose bytes a kernel reads as another type."""

    def __init__(self, base: Any, dtype: Any) -> None:
        self.base, self.dtype = base, dtype

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "base":
            raise AttributeError(name)
        return getattr(self.base, name)


def reinterpret(tensor: Any, dtype: Any) -> Any:
    """The same memory, as elements of `dtype`."""
    return TensorWrapper(tensor.base if isinstance(tensor, TensorWrapper) else tensor, dtype)


class MockTensor:
    """Stands for an aligned array in `warmup`, where a bare dtype means the same."""

    def __init__(self, dtype: Any, shape: Sequence[int] = (1,)) -> None:
        self.dtype, self.shape = dtype, shape

    @staticmethod
    def wrap_dtype(value: Any) -> Any:
        return MockTensor(value) if type(value).__name__.endswith(("dtype", "DType")) else value

    @staticmethod
    def data_ptr() -> int:
        return 0


def element_of(kind: Any) -> Element:
    """The element for a dtype of the language, NumPy or PyTorch."""
    if isinstance(kind, dtype):
        return kind.element
    element = _ELEMENTS.get(str(kind).removeprefix("torch."))
    if element is None:
        raise ArrayError(f"has dtype {kind}, which kernels cannot read")
    return element


def describe(value: Any, element: Element | None = None) -> Array | None:
    """None if `value` is no array. With `element`, its own dtype is ignored."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        return _from_torch(value, element)
    if isinstance(value, TensorWrapper):
        return describe(value.base, element or element_of(value.dtype))
    if isinstance(value, MockTensor):
        return Array(element or element_of(value.dtype), 0, 0, 0)
    if isinstance(value, type):
        return None
    if interface := getattr(value, "__cuda_array_interface__", None):
        return _from_cuda_interface(value, interface, element)
    if interface := getattr(value, "__array_interface__", None):
        return _from_interface(value, interface, element)
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value, element)
    if hasattr(value, "data_ptr") and hasattr(value, "dtype"):
        return _from_bare_pointer(value, element or element_of(value.dtype))
    return None


def live_host_arrays() -> Iterator[Array]:
    """Every host array that the process holds, for kernels that follow a table of addresses."""
    modules = {"numpy": "ndarray", "torch": "Tensor"}
    kinds = tuple(getattr(sys.modules[m], name) for m, name in modules.items() if m in sys.modules)
    # The collector tracks neither NumPy arrays, nor containers of nothing else, nor running frames.
    found = gc.get_referents(*gc.get_objects())
    frame: Any = sys._getframe(1)
    while frame:
        found += frame.f_locals.values()
        frame = frame.f_back

    def of_types(wanted: set[type]) -> Iterator[Any]:
        return itertools.compress(found, map(wanted.__contains__, map(type, found)))

    found += gc.get_referents(*itertools.filterfalse(gc.is_tracked, of_types({tuple, dict})))
    classes = {each for each in set(map(type, found)) if issubclass(each, kinds)}
    # What PyTorch's compiler traces with has no memory, and warns when asked for its address.
    classes = {each for each in classes if not str(each.__module__).startswith("torch._subclasses")}
    for value in {id(each): each for each in of_types(classes)}.values():
        try:
            array = describe(value)
        except ArrayError:
            continue
        if array and array.device is None and not array.is_empty and not _is_window(value):
            yield array


def _is_window(value: Any) -> bool:
    """Whether it is a CPU backend's view of memory, which also spans the gaps between arrays."""
    while hasattr(value, "__array_interface__") and getattr(value, "base", None) is not None:
        value = value.base
    return type(value).__module__.startswith("tinytriton.")


def _span(address: int, shape: Sequence[int], strides: Any, size: int) -> tuple[int, int]:
    """Strides are in bytes, or None for a contiguous array."""
    if 0 in shape:
        return address, address
    low, high = address, address + size
    for axis, extent in enumerate(shape):
        if strides is None:
            high = address + (high - address) * extent
        elif strides[axis] < 0:
            low += (extent - 1) * strides[axis]
        else:
            high += (extent - 1) * strides[axis]
    return low, high


def _storage_span(value: Any) -> tuple[int, int] | None:
    """The bytes of the PyTorch storage that `value` points into, if it names one."""
    storage = value.untyped_storage() if hasattr(value, "untyped_storage") else None
    if storage is None or not hasattr(storage, "nbytes"):
        return None
    return storage.data_ptr(), storage.data_ptr() + storage.nbytes()


def _from_torch(tensor: Any, element: Element | None) -> Array:
    if not (tensor.is_cuda or tensor.is_cpu):
        raise ArrayError(f"is on the device `{tensor.device}`, not on the CPU or an NVIDIA GPU")
    try:
        address, size = tensor.data_ptr(), tensor.element_size()
        strides = [stride * size for stride in tensor.stride()]
    except RuntimeError as error:
        raise ArrayError(f"has no memory of its own to point to: {error}") from None
    torch_classes.add(type(tensor))
    low, high = _span(address, tensor.shape, strides, size) if address else (0, 0)
    if 0 in strides and high > low and tensor.is_cpu:
        # Libraries zero a stride to index that axis themselves, beyond what the view spans.
        low, high = _storage_span(tensor) or (low, high)
    device = tensor.get_device() if tensor.is_cuda else None
    return Array(element or element_of(tensor.dtype), address, low, high, device, owner=tensor)


def _from_interface(value: Any, interface: dict[str, Any], element: Element | None) -> Array:
    import numpy as np

    numpy_classes.add(np.ndarray)
    kind = getattr(value, "dtype", None)  # a type string cannot name bfloat16
    kind = kind if isinstance(kind, np.dtype) else np.dtype(interface["typestr"])
    if not isinstance(interface.get("data"), tuple):
        raise ArrayError("does not give the address of its memory")
    address, read_only = interface["data"]
    low, high = _span(address, interface["shape"], interface.get("strides"), kind.itemsize)
    return Array(element or element_of(kind), address, low, high, None, 0, read_only, value)


def _from_cuda_interface(value: Any, interface: dict[str, Any], element: Element | None) -> Array:
    array = _from_interface(value, interface, element)
    array.device, array.stream = _ordinal(value, array), interface.get("stream") or 0
    if not array.stream and hasattr(value, "__dlpack__"):
        # Only DLPack can wait for an array that names no stream, as JAX's do not.
        with contextlib.suppress(BufferError):
            _, array.stream = _export(value, array.device)
        array.hides_stream = True
    return array


def _export(value: Any, device: int) -> tuple[Any, int]:
    """The DLPack capsule of an array on a GPU, and a stream on which its contents are ready."""
    stream = current_stream(device)
    if hasattr(value, "block_until_ready"):  # JAX's waits on a stream would break a graph capture
        return value.block_until_ready().__dlpack__(), stream
    return value.__dlpack__(stream=stream or 1), stream  # DLPack's default stream is 1


def _ordinal(value: Any, array: Array) -> int:
    known = getattr(getattr(value, "device", None), "id", None)
    return known if isinstance(known, int) else ordinal_of(array.address) or 0


def _from_bare_pointer(value: Any, element: Element) -> Array:
    address = value.data_ptr()
    if 0 <= address < _FIRST_PAGE:  # a library's own stand-in for `warmup`, aligned or not
        return Array(element, address, address, address)
    device = ordinal_of(address)
    span = _storage_span(value)
    if device is None and span is None:
        raise ArrayError("gives only an address, and on the host its size must be known too")
    low, high = span or (address, address + element.bytes)
    return Array(element, address, low, high, device, owner=value, has_size=span is not None)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def _from_dlpack(value: Any, element: Element | None) -> Array:
    place, ordinal = value.__dlpack_device__()
    if place not in _DLPACK_HOSTS + _DLPACK_GPUS:
        raise ArrayError("is neither on the CPU nor on an NVIDIA GPU")
    device = ordinal if place in _DLPACK_GPUS else None
    try:
        capsule, stream = (value.__dlpack__(), 0) if device is None else _export(value, device)
    except BufferError as error:
        raise ArrayError(f"cannot be shared: {error}") from None
    prototype = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
    contents = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    tensor = _DLTensor.from_address(contents)
    address, size = tensor.data + tensor.byte_offset, tensor.bits // 8
    strides = [s * size for s in tensor.strides[: tensor.rank]] if tensor.strides else None
    low, high = _span(address, tensor.shape[: tensor.rank], strides, size)
    name = _DLPACK_KINDS.get(tensor.code, f"DLPack code {tensor.code}").format(tensor.bits)
    array = Array(element or element_of(name), address, low, high, device, stream, owner=capsule)
    return replace(array, hides_stream=device is not None)


Span = tuple[int, int]


def merge(spans: Sequence[Span]) -> list[Span]:
    """The same bytes as disjoint spans."""
    merged: list[Span] = []
    for low, high in sorted(spans):
        if merged and low < merged[-1][1]:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        elif low < high:
            merged.append((low, high))
    return merged
