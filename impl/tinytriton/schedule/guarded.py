"""Has the producer load a tile as a box if it passes its guard, and otherwise in vectors.

    %a = guarded_load %p, %mask, %is_box, %x, %y      if %is_box {
                                                ->      bulk_load %slot, ..., %x, %y
                                                      } {
                                                        as_warps { copy_tile %p, %mask, %slot }
                                                        ring_stand_in ...
                                                      }

The second arm is rare, so it computes its own addresses. It is a loop, because a whole tile's would
be kept for it in registers, of which a producer has few.
"""

from __future__ import annotations

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Op, Value
from tinytriton.layout.shared import CHUNK_BYTES
from tinytriton.passes.emit import copy_tiles
from tinytriton.schedule.rings import StagedLoad
from tinytriton.targets import WARP_SIZE

_BYTES_PER_WARP = 4 * WARP_SIZE * CHUNK_BYTES  # in each turn of the loop


def fill_guarded(builder: Builder, item: StagedLoad, ring: Value, index: Value, warps: int) -> None:
    pointers, mask, is_box, *coordinates = item.load.operands
    with builder.inside(Block()) as as_box:
        slot = item.view(builder, ring, index)
        builder.op("bulk_load", [slot, ring, index, *coordinates], **item.load.attrs)
        builder.op("yield")
    with builder.inside(Block()) as copying:
        tiles = copy_tiles(builder, [pointers, mask])
        builder.op("copy_tile", [*tiles, item.view(builder, ring, index)])
        builder.op("yield")
    loop = Op("as_warps", regions=[copying], location=builder.location)
    loop.attrs["warps"] = item.layout.bytes // _BYTES_PER_WARP
    takes_tiles = any(value.type.shape for value in loop.used_from_outside())
    is_looped = loop.attrs["warps"] > warps and not takes_tiles
    with builder.inside(Block()) as in_vectors:
        in_vectors.ops += [loop] if is_looped else copying.ops[:-1]
        builder.op("ring_stand_in", [ring, index], bytes=item.layout.bytes)
        builder.op("yield")
    builder.op("if", [is_box], (), [as_box, in_vectors])
