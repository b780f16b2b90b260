"""The 64-bit descriptors by which wgmma finds a matrix in shared memory."""

from __future__ import annotations

from typing import NamedTuple

from tinytriton.ir.core import Value
from tinytriton.ir.types import I32, I64
from tinytriton.layout.linear import Bases, log2, span
from tinytriton.layout.shared import CHUNK_BYTES, SharedLayout
from tinytriton.lowering.builder import registers
from tinytriton.lowering.state import Lowering
from tinytriton.targets import WARPGROUP

_UNIT_BITS = 4  # addresses and distances count in units of 16 bytes
_OWN_BLOCK = (1 << 18) - 1  # in a cluster, an address's higher bits say which block it is in
_SWIZZLE_MODES = {16: 0, 128: 1, 64: 2, 32: 3}  # by the width of a row


class _Fields(NamedTuple):
    """All but the start address, which takes bits 0 to 13."""

    leading_bytes: int  # bits 16 to 29
    stride_bytes: int  # bits 32 to 45
    swizzle_mode: int  # bits 62 and 63

    @classmethod
    def of(cls, shared: SharedLayout, transposed: bool) -> _Fields:
        eight_rows, panel, mode = 8 * shared.width, shared.panel_bytes, _SWIZZLE_MODES[shared.width]
        if shared.width == CHUNK_BYTES:
            return cls(eight_rows, panel, mode) if transposed else cls(panel, eight_rows, mode)
        return cls(panel if transposed else CHUNK_BYTES, eight_rows, mode)

    @property
    def low_word(self) -> int:
        return self.leading_bytes >> _UNIT_BITS << 16

    @property
    def high_word(self) -> int:
        """As an i32."""
        word = self.stride_bytes >> _UNIT_BITS | self.swizzle_mode << 30
        return word - (1 << 32) if word >> 31 else word


def descriptors(
    emit: Lowering,
    address: Value,
    shared: SharedLayout,
    transposed: bool,
    warps: Bases,
    starts: Bases,
) -> Value:
    """Of the matrices that start at each combination of the index bits `starts`."""
    fields, offsets, within = _Fields.of(shared, transposed), shared.plain_offsets, log2(WARPGROUP)
    group = emit.by_warp((*[0] * within, *(offsets.get(bit, 0) for bit in warps[within:])))
    if emit.in_cluster:
        address = emit.apply("and", address, _OWN_BLOCK)
    # The low word never carries, so the arithmetic stays in 32 bits.
    start = emit.apply("shr", emit.apply("add", address, group), _UNIT_BITS)
    distances = span(tuple(offsets[bit] for bit in starts))
    steps = [(distance >> _UNIT_BITS) + fields.low_word for distance in distances]
    low = emit.filled(emit.apply("add", start, emit.numbers(steps)), len(steps))
    high = emit.number(fields.high_word)
    pairs = tuple(index for i in range(len(steps)) for index in (i, len(steps)))
    words = emit.value("pick", [low, high], registers(I32, len(pairs)), indices=pairs)
    return emit.repacked(words, len(pairs), I64)
