"""The ops that scheduling and layout assignment add to tile IR, on the way to thread IR.

A tile whose layout is a `SharedLayout` lies in shared memory. `dot` gains the attribute
`instruction`, and each access of a tile gains its `pattern`.
"""

LAYOUTS = {
    "convert": "(a): the same tile in another layout",
    "dot_wait": "(*tiles){pending}: the tiles again, once at most that many wgmma dots are running",
}

RINGS = {
    "ring": "(){slots, bytes, signalled?, paired?}: shared buffers, filled and read in turn",
    "slot": "(ring, index){offset}: the tile at that offset of a slot",
    "copy_tile": "(pointers, mask, slot): starts an asynchronous load, with 0 where masked off",
    "copy_commit": "(): closes a group of copies",
    "copy_wait": "(){pending}: until at most that many groups are unfinished",
    "fence": "(){kind}",
    "ring_close": "(ring): waits for every copy",
}

# A signalled ring passes its slots between a producer role and a consumer role.
BULK = {
    "roles": "(){warps, registers?}: runs each region on warps of its own",
    "ring_reserve": "(ring){bytes}: waits for the next empty slot, and gives its index",
    "bulk_load": "(slot, ring, index, *coordinates){array, paired?}: starts to fill a reserved "
    "slot. If `paired`, a last operand says whether the partner block loads the same box",
    "ring_drain": "(ring): waits until every slot is empty",
    "ring_acquire": "(ring): waits for the next full slot, and gives its index",
    "ring_release": "(ring, *index){fenced?, lagging?}: empties it. If `lagging`, it empties the "
    "slot of the previous release instead, and the last such release has no index",
    "turn": "(){action}: a warpgroup will 'take' or 'pass' the use of the tensor cores",
}

SCHEDULED_OPS = LAYOUTS | RINGS | BULK
