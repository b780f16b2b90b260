"""The memory from which the driver reads a launch's parameters, through a table of addresses."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from typing import Any

_ALIGNMENT = 128  # as a tensor map needs


class Block:
    """Room for values with these `struct` codes. A code of None takes a None, which is skipped."""

    def __init__(self, codes: Sequence[str | None]) -> None:
        packed = [code or "?" for code in codes]  # "?" packs any object
        self.layout = struct.Struct("".join(packed))
        self._memory = ctypes.create_string_buffer(self.layout.size + _ALIGNMENT)
        skipped = -ctypes.addressof(self._memory) % _ALIGNMENT
        self.view = memoryview(self._memory).cast("B")[skipped:]
        start = ctypes.addressof(self._memory) + skipped
        self.addresses = [
            start + struct.calcsize("".join(packed[: at + 1])) - struct.calcsize(code)
            for at, code in enumerate(codes)
            if code
        ]

    def holding(self, *values: Any) -> Block:
        self.layout.pack_into(self.view, 0, *values)
        return self


def table_of(addresses: Sequence[int]) -> Any:
    return (ctypes.c_void_p * (len(addresses) + 1))(*addresses)
