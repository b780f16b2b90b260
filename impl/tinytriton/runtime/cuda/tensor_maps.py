"""Encodes the tensor maps that bulk copies take."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

from tinytriton.ir.tensor_maps import ArrayShape, TensorMapSpec, UnqualifiedError
from tinytriton.runtime.cuda.device import Device, api, call
from tinytriton.runtime.errors import CudaError

MAP_BYTES = 128
_REMEMBERED = 256
# On Blackwell this bit lets a box that leaves its array touch the 128 KiB after the base.
# The driver sets it by the extents, and ours may reach beyond the allocation.
_ROOMY_BIT, _BLACKWELL = 85, range(10, 13)


class TensorMaps(dict[int, bytes]):
    """The encoded maps of one shape, by the address of their array."""

    def __init__(
        self, device: Device, position: int | None, spec: TensorMapSpec, shape: ArrayShape
    ):
        driver = api()
        self.position, self._offset, self._device = position, shape.offset, device
        self._replace = driver.cuTensorMapReplaceAddress
        self._spare: list[tuple[Any, Any]] = []  # encoded maps that no thread is using
        # A copy moves bits, and fills with zeros, so only the width of an element matters.
        kind = f"CU_TENSOR_MAP_DATA_TYPE_UINT{spec.array.element.bytes * 8}"
        swizzle = f"CU_TENSOR_MAP_SWIZZLE_{f'{spec.swizzle}B' if spec.swizzle else 'NONE'}"
        self._head = getattr(driver.CUtensorMapDataType, kind), len(shape.extents)
        self._tail = (
            [driver.cuuint64_t(extent) for extent in shape.extents],
            [driver.cuuint64_t(stride) for stride in shape.strides or (16,)],  # never null
            [driver.cuuint32_t(size) for size in spec.box],
            [driver.cuuint32_t(1) for _ in spec.box],
            driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
            getattr(driver.CUtensorMapSwizzle, swizzle),
            driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )

    def of(self, values: Sequence[Any]) -> bytes:
        """For a launch with those values."""
        return self[0 if self.position is None else values[self.position]]

    def __missing__(self, address: int) -> bytes:
        # Giving a map another address is several times quicker than encoding one.
        try:
            spare = self._spare.pop()
        except IndexError:
            spare = self._encode(address)
        else:
            if self._replace(spare[0], address + self._offset)[0]:
                spare = self._encode(address)
        if len(self) >= _REMEMBERED:
            self.clear()
        data: bytes = spare[1].raw
        self._spare.append(spare)
        if self._device.capability[0] in _BLACKWELL:
            bits = int.from_bytes(data, "little") & ~(1 << _ROOMY_BIT)
            data = bits.to_bytes(MAP_BYTES, "little")
        self[address] = data
        return data

    def _encode(self, address: int) -> tuple[Any, Any]:
        """The driver's object, and a view of its bytes."""
        try:
            with self._device.current():
                arguments = *self._head, address + self._offset, *self._tail
                encoded = call("cuTensorMapEncodeTiled", *arguments)
        except CudaError as error:
            if error.status != "CUDA_ERROR_INVALID_VALUE":
                raise
            raise UnqualifiedError("tma", "the driver refuses its tensor map") from None
        return encoded, (ctypes.c_char * MAP_BYTES).from_address(encoded.getPtr())


tensor_maps = functools.lru_cache(maxsize=1024)(TensorMaps)
