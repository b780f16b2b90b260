"""Bit manipulation that libdevice and PTX share."""

from __future__ import annotations

from tinytriton.ir.types import U32, U64
from tinytriton.native.casts import bits_of
from tinytriton.native.vectors import Vector


def count_ones(a: Vector) -> Vector:
    return a.intrinsic("ctpop")


def count_leading_zeros(a: Vector) -> Vector:
    return a.intrinsic("ctlz", flag=False)


def reverse(a: Vector) -> Vector:
    return a.intrinsic("bitreverse")


def add_distance(a: Vector, b: Vector, total: Vector) -> Vector:
    return (a < b).select(b - a, a - b) + total


def concatenate(high: Vector, low: Vector) -> Vector:
    """Two words of 32 bits as one of 64."""
    return high.resize(U64) << 32 | bits_of(low).resize(U64)


def permute_bytes(a: Vector, b: Vector, selector: Vector) -> Vector:
    """Each of four nibbles picks a byte of b:a; its top bit asks for that byte's sign instead."""
    a, b, selector = (each.resize(U32) for each in (a, b, selector))
    result = a.like(0)
    for position in range(4):
        nibble = selector >> 4 * position
        byte = (nibble & 4).equals(0).select(a, b) >> (nibble & 3) * 8 & 255
        result |= (nibble & 8).equals(0).select(byte, (byte >> 7) * 255) << 8 * position
    return result
