"""The ops of thread IR: the program of one GPU thread. LLVM and the simulator both get it.

A value is an array of registers, `f32[8]`, or a scalar. Wherever an op takes arrays, a scalar may
stand for an array of any length. A "word" is an i32 of packed data, first element lowest. A shared
address is an i32 count of bytes. The conditions and bounds of `for`, `while` and `if` are the same
in all threads of a role; threads differ only through masks. In a role with a `named_barrier`, each
warpgroup runs on its own, and they need only be the same within it.

A lowered kernel has these attributes:

- `threads`, `shared_bytes`: per block. Shared memory starts at a multiple of 1024.
- `max_registers?`: a cap per thread. `min_blocks?`: blocks that must fit on one multiprocessor.
- `tensor_maps?`: a tuple of `TensorMapSpec`, passed after the kernel's parameters.
- `apart?`: the arguments that must not overlap, as `analysis/apart.py` records them.
- `persistent?`: the hardware's grid is 1-D and of any size from 1 to the number of programs. The
  last three of `body.args` are then the user's grid.
- `cluster?`: 2, if blocks 2i and 2i + 1 of a persistent kernel run together as partners. The
  numbers of blocks and of programs are then even, and a shared address has the rank in bit 24.
"""

from tinytriton.ir.tile_ops import CONTROL, ELEMENTWISE

REGISTERS = {
    "const": "(){value}: one number, or a tuple with one per register",
    "thread_id": "(): i32, from 0 within the role",
    "warp_id": "(): thread_id // 32, in a form that the assembler knows to be uniform",
    "program_id": "(){axis}: the hardware's block index",
    "num_programs": "(){axis}: the hardware's grid",
    "pick": "(*arrays){indices}: those registers of the operands, laid end to end",
    "bitcast": "(a): may also repack, as f16[8] to i32[4]; never i1",
    "shuffle": "(a, lane){mode}: any type. Reads lane `lane` ('idx'), own ^ lane ('xor'), own - "
    "lane ('up') or own + lane ('down'); a lane outside the warp gives the thread's own value",
    "variable": "(initial): a mutable cell of that type, for `get` and `set` only",
    "get": "(variable)",
    "set": "(variable, value)",
}

GLOBAL = {
    "load": "(pointers, mask, other){vector, guarded?, checked?, cache?, evict?, volatile?}: each "
    "pointer gives `vector` consecutive registers, at most 16 aligned bytes, under one mask "
    "register. If `guarded`, there is a mask register per element, and a vector with a false one "
    "goes singly. If `checked` too, so does a vector that is not aligned",
    "store": "(pointers, values, mask){vector, guarded?, checked?, cache?, evict?}",
    "atomic": "(pointers, values, mask){op, sem, scope, vector?}: 0 where masked off. A vector is "
    "a float add on sm_90a, of at most 16 bytes",
    "atomic_cas": "(pointers, expected, values, mask){sem, scope}",
}

SHARED = {
    "shared_buffer": "(){bytes, align, offset}: the shared address of `offset`",
    "load_shared": "(addresses){vector}: any type but i1",
    "store_shared": "(addresses, values, mask){vector}: threads may store equal bytes to one place",
    "add_shared": "(addresses, values, mask): atomic adds of i32, in no order",
    "load_matrix": "(addresses){count, trans}: one ldmatrix.m8n8.b16 per address, of `count` words",
    "store_matrix": "(addresses, words){count, trans}: stmatrix, likewise",
    "copy_async": "(addresses, pointers, mask){bytes}: cp.async of 4, 8 or 16 bytes, 0 if masked",
    "copy_commit": "()",
    "copy_wait": "(){pending}: until at most that many of this thread's groups are unfinished",
}

SYNCHRONISATION = {
    "roles": "(){warps, registers?}: the last op before the kernel's `yield`, with a region per "
    "role, on consecutive warps. With `registers` (setmaxnreg), each role is padded with idle "
    "warps to a multiple of four",
    "barrier": "(): all warps of the role, or of the block outside `roles`",
    "cluster_barrier": "(): all warps of both partners, outside `roles`; publishes mbarrier_init",
    "named_barrier": "(id){threads, wait}: bar.sync, or bar.arrive if not `wait`. Ids start at 4; "
    "an id is the same within a warp",
    "warp_barrier": "(): orders the memory accesses of one warp's lanes",
    "fence": "(){kind}: 'proxy' orders this thread's shared accesses before later wgmma and TMA",
    "mbarrier_init": "(addresses, mask){count}",
    "mbarrier_arrive": "(address, mask){expect_bytes?, partner?}: on the partner's, if so marked",
    "mbarrier_wait": "(address, parity): until the phase with that parity has completed",
}

MATRIX = {
    "mma": "(a, b, acc){a_type, b_type, steps}: mma.sync m16n8, 32 bytes deep, row.col, once per "
    "step (i, j, c): fragment c of acc (4 registers) += fragment i of a (4 words) times fragment j "
    "of b (2 words). Types are PTX's: f16, bf16, tf32, s8, u8",
    "wgmma": "(a, b, acc, accumulate){n, a_type, b_type, trans_a, trans_b, steps}: a fence, then "
    "wgmma m64nN per step (i, j, c), then a commit. b holds i64 descriptors; a holds those or "
    "fragments of 4 words; a fragment of acc is n / 2 registers. If the i1 `accumulate` is false, "
    "the first step on each fragment overwrites it. Types: mma's, e4m3, e5m2. Until a wait covers "
    "it, the result may only be yielded, or go to `wgmma` as acc or to `wgmma_wait`",
    "wgmma_wait": "(*values){pending}: the values again, once at most that many commits are open",
}

BULK = {
    "tma_load": "(address, mbarrier, mask, *coordinates){map, multicast?}: to both partners and "
    "their mbarriers if `multicast`. One box of tensor map number `map`, "
    "from each warp with a true mask in one lane. The other operands are the same in all its "
    "lanes; i32 coordinates, innermost first",
    "tma_store": "(address, mask, *coordinates){map}",
    "tma_commit": "()",
    "tma_wait": "(){pending}: until all but that many of the thread's groups have read their data",
}

EFFECTS = {
    "assert": "(condition){message}: every register of every thread",
    "print": "(mask, indices, *values){prefix, hex, shape}: a line per unmasked register, with its "
    "row-major index in a tile of `shape`. The operands end with the user's three program ids",
    "asm": "(*operands){text, constraints, pure, pack}: `pack` registers at a time",
    "special": "(){register}",
    "grid_dependency": "(){action}",
}

THREAD_OPS = (
    ELEMENTWISE | CONTROL | REGISTERS | GLOBAL | SHARED | SYNCHRONISATION | MATRIX | BULK | EFFECTS
)
