"""Decides which stores go past the caches.

A plain store first reads its cache line from memory, which is wasted on an output too large to
stay in the cache. But a line that is streamed only in part is several times slower, so only full
tiles with long rows are.
"""

from __future__ import annotations

import math

from tinytriton.ir.core import Op
from tinytriton.ir.types import I64
from tinytriton.ir.views import Access
from tinytriton.native.buffers import CACHE_LINE
from tinytriton.native.elements import Elements
from tinytriton.native.indices import LANE_BITS, fixed, log2
from tinytriton.native.vectors import Vector

ALIGNMENT = 16  # what the narrowest such instruction needs, and what NumPy gives
_LARGE_BYTES = 32 << 20  # a last-level cache
_SHORTEST_ROW_BYTES = 512


def should_stream(elements: Elements, store: Op) -> Vector | None:
    """Whether this program's tile is full and the grid's tiles are large. None: it never is."""
    plan, context, access = elements.plan, elements.context, Access(store)
    tile = access.values.type
    if not (
        context.enabled("streaming-stores")
        and tile.element.bytes << LANE_BITS >= CACHE_LINE
        and tile.element.bytes << len(plan.lane_bits(store)) >= _SHORTEST_ROW_BYTES
        and plan.needs_no_buffer(access.mask)
        and plan.is_read_only_afterwards(store)
    ):
        return None
    context.applied("streaming-stores", store.location, "a large output goes past the caches")
    x, y, z = (size.resize(I64) for size in elements.grid)
    is_large = x * y * z >= math.ceil(_LARGE_BYTES / tile.bytes)
    return is_large & elements.at(access.mask, fixed(tile.size - 1, log2(tile.size)))
