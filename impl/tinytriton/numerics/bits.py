"""Bit manipulation that libdevice and PTX share."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytriton.numerics.casts import Array, bits_of

_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def count_ones(a: Array) -> Any:
    return np.bitwise_count(bits_of(a))


def count_leading_zeros(a: Array) -> Any:
    smeared, width = bits_of(a), 8 * a.dtype.itemsize
    for step in range(width.bit_length() - 1):
        smeared = smeared | smeared >> (1 << step)
    return width - np.bitwise_count(smeared)


def find_first_set(a: Array) -> Any:
    """The position of the lowest set bit, counting from 1; 0 if there is none."""
    return np.where(a == 0, 0, count_ones(a ^ (a - 1)))


def reverse(a: Array) -> Any:
    swapped = np.ascontiguousarray(a.byteswap()).view(np.uint8)
    return _REVERSED_BYTES[swapped].view(a.dtype).reshape(a.shape)


def permute_bytes(a: Array, b: Array, selector: Array) -> Any:
    """Each of four nibbles picks a byte of b:a; its top bit asks for that byte's sign instead."""
    source = bits_of(b).astype(np.uint64) << 32 | bits_of(a)
    result = np.zeros((), np.uint64)
    for position in range(4):
        nibble = bits_of(selector) >> 4 * position & 15
        byte = source >> 8 * (nibble & 7) & 255
        result = result | np.where(nibble & 8, (byte >> 7) * 255, byte) << 8 * position
    return result.astype(np.uint32)


def low_24(a: Array) -> Any:
    """The low 24 bits of a 32-bit integer, extended by its signedness."""
    return a << 8 >> 8
