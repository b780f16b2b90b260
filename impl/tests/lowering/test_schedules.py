"""What the schedule and the lowering choose. The spec checks that the results are right."""

import numpy as np
import pytest

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.ir.scheduled_ops import FETCHES, SCHEDULED_OPS
from tinytriton.ir.tile_ops import TILE_OPS
from tinytriton.lowering.lower import _RULES
from tinytriton.schedule import longest_first, look_ahead, sharing
from tinytriton.simulator import global_access
from tinytriton.simulator.machine import HANDLERS


def compiled(kernel, *arguments, arch="sm_90a", disable=(), **options):
    with triton.configure(backend="simulator", arch=arch, disable=disable):
        return kernel.warmup(*arguments, grid=(1,), **options)


def ops(variant, name):
    return [op for op in variant.thread_ir.body.walk() if op.name == name]


def aligned(dtype):
    memory = np.zeros(64, np.uint8)
    return memory[-memory.ctypes.data % 16 :][:32].view(dtype)


F16, F32 = aligned(np.float16), aligned(np.float32)


@triton.jit
def scale_in_place(x, n, STEP: tl.constexpr):
    for first in range(0, n, STEP):
        at = x + first + tl.arange(0, 1024)
        tl.store(at, tl.load(at) * 2)


@pytest.mark.parametrize(("step", "barriers"), [(1024, 0), (512, 1)])
def test_only_overlapping_iterations_are_kept_apart_by_a_barrier(step, barriers):
    assert len(ops(compiled(scale_in_place, F32, 4096, step), "barrier")) == barriers


@triton.jit
def softmax(x, out):
    row = tl.load(x + tl.arange(0, 4096))
    e = tl.exp(row - tl.max(row))
    tl.store(out + tl.arange(0, 4096), e / tl.sum(e))


def test_a_reduction_across_warps_costs_one_barrier():
    variant = compiled(softmax, F32, F32)
    assert len(ops(variant, "barrier")) == 2
    assert [op.attrs["vector"] for op in ops(variant, "load") + ops(variant, "store")] == [4, 4]


@triton.jit
def transpose_twice(x, first, second):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    tile = tl.load(x + rows * 64 + columns)
    tl.store(first + columns * 64 + rows, tile)
    tl.store(second + columns * 64 + rows, tile + 1)


def test_buffers_that_are_never_live_together_share_memory():
    variant = compiled(transpose_twice, F32, F32, F32)
    assert len(ops(variant, "shared_buffer")) == 2
    assert variant.metadata.shared == 64 * 64 * 4


@triton.jit
def matmul(a, b, out, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows, columns, inner = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, K)
    a += rows * depth + inner[None, :]
    b += inner[:, None] * N + columns
    total = tl.zeros((M, N), tl.float32)
    for _ in range(0, depth, K):
        total += tl.dot(tl.load(a), tl.load(b))
        a += K
        b += K * N
    tl.store(out + rows * N + columns, total)


def test_hopper_gets_a_producer_warp_and_keeps_a_wgmma_running():
    variant = compiled(matmul, F16, F16, F16, 512, 128, 256, 64, num_warps=8, num_stages=4)
    [roles] = ops(variant, "roles")
    assert roles.attrs["warps"] == (8, 1)
    assert roles.attrs["registers"] == (232, 40)
    assert [op.attrs["pending"] for op in ops(variant, "wgmma_wait")] == [1, 0]
    assert ops(variant, "tma_store")
    assert not ops(variant, "load") + ops(variant, "store")
    assert variant.thread_ir.attrs["persistent"]


@pytest.mark.parametrize(
    ("warps", "maxnreg", "at_launch", "by_role"),
    [
        (8, 255, 168, (232, 40)),
        (8, 192, 168, None),
        (8, 160, 160, None),
        (16, 128, 96, (112, 24)),
    ],
)
def test_maxnreg_leaves_registers_for_a_producer(warps, maxnreg, at_launch, by_role):
    variant = compiled(matmul, F16, F16, F16, 512, 128, 256, 64, num_warps=warps, maxnreg=maxnreg)
    assert variant.thread_ir.launch.max_registers == at_launch
    assert ops(variant, "roles")[0].attrs.get("registers") == by_role


def test_sm_80_gets_asynchronous_copies_and_ldmatrix():
    variant = compiled(matmul, F16, F16, F16, 512, 128, 128, 32, arch="sm_80", num_stages=4)
    assert {op.attrs["bytes"] for op in ops(variant, "copy_async")} == {16}
    assert [op.attrs["pending"] for op in ops(variant, "copy_wait")] == [2, 0]
    assert {op.attrs["trans"] for op in ops(variant, "load_matrix")} == {False, True}
    assert variant.metadata.shared == 4 * 2 * 128 * 32 * 2


@pytest.mark.parametrize(("arch", "stages"), [("sm_90a", 4), ("sm_80", 3)])
def test_stages_that_do_not_fit_are_dropped_with_a_remark(arch, stages):
    variant = compiled(
        matmul, F16, F16, F16, 512, 128, 256, 64, arch=arch, num_warps=8, num_stages=9
    )
    assert any(f"num_stages is lowered to {stages}" in each.message for each in variant.remarks)


@triton.jit
def chunks(k, v, out, steps, DEPTH: tl.constexpr, STORES: tl.constexpr, SECOND: tl.constexpr):
    side, inner = tl.arange(0, 64), tl.arange(0, DEPTH)
    tile, square = inner[:, None] * 64 + side[None, :], side[:, None] * 64 + side[None, :]
    state = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        if STORES == "state":
            tl.store(out + step * 4096 + square, state)
        keys, values = tl.load(k + step * tile.numel + tile), tl.load(v + step * tile.numel + tile)
        if SECOND:
            values = tl.dot(values, state.to(tl.float16)).to(tl.float16)
        product = tl.dot(tl.trans(keys), values)
        if STORES == "product":
            tl.store(out + step * 4096 + square, product)
        state += product
    tl.store(out + steps * 4096 + square, state)


@pytest.mark.parametrize(
    ("warps", "steps", "depth", "second", "slots"),
    [
        (1, 64, 32, False, 2),
        (2, 64, 128, False, 3),  # a lone dot in a long loop wants its depth
        (2, tl.constexpr(2), 128, False, 2),
        (2, 64, 128, True, 2),
        (2, 64, 32, True, 3),  # enough warps fit anyway
    ],
)
def test_a_ring_without_a_producer_leaves_memory_for_other_blocks(
    warps, steps, depth, second, slots
):
    variant = compiled(chunks, F16, F16, F32, steps, depth, None, second, num_warps=warps)
    assert ops(variant, "copy_wait")[0].attrs["pending"] == slots - 2
    assert any("lowered to 2" in each.message for each in variant.remarks) == (slots == 2)


@pytest.mark.parametrize(
    ("depth", "stores", "has_producer"),
    [(128, "state", False), (64, "state", True), (128, "product", True), (128, None, True)],
)
def test_a_large_recurrence_that_stores_its_state_gets_no_producer(depth, stores, has_producer):
    variant = compiled(chunks, F16, F16, F32, 64, depth, stores, False, num_stages=4)
    assert bool(ops(variant, "roles")) == has_producer


@pytest.mark.parametrize(("disable", "blocks"), [((), 2), (("deepen",), 1)])
def test_rings_give_slots_back_to_tiles_that_would_cost_a_block(disable, blocks):
    variant = compiled(chunks, F16, F16, F32, 64, 128, None, True, disable=disable, num_warps=8)
    assert 227 * 1024 // variant.metadata.shared == blocks


def test_tiles_that_cannot_fit_are_refused_at_their_line():
    with pytest.raises(triton.KernelError, match="bytes of shared memory") as refusal:
        compiled(matmul, F16, F16, F16, 512, 256, 256, 512, num_warps=16)
    assert (refusal.value.phase, refusal.value.kind) == ("launch", "resource")
    assert refusal.value.location.function == "matmul"


@triton.jit
def two_attention_loops(q, k, out, steps):
    d = tl.arange(0, 64)
    own, tile = tl.arange(0, 128)[:, None] * 64 + d[None, :], d[:, None] * 64 + d[None, :]
    queries, total = tl.load(q + own), tl.zeros((128, 64), tl.float32)
    for _ in tl.static_range(2):
        for step in range(steps):
            keys = tl.load(k + step * 4096 + tile)
            scores = tl.dot(queries, tl.trans(keys))
            total = tl.dot((scores - tl.max(scores, 1)[:, None]).to(tl.float16), keys, total)
    tl.store(out + own, total)


@pytest.mark.parametrize(("disable", "stages"), [((), 2), (("shuffle",), 2), (("deepen",), 1)])
def test_a_warpgroup_never_waits_for_the_other_during_its_turn(disable, stages):
    rng = np.random.default_rng(0)
    q, k = (rng.integers(-1, 2, shape).astype(np.float16) for shape in ((128, 64), (2, 64, 64)))
    out = np.zeros((128, 64), np.float32)
    with triton.configure(backend="simulator", disable=disable):
        variant = two_attention_loops[(1,)](q, k, out, 2, num_warps=8, num_stages=stages)
    scores = q.astype(float) @ k.mT
    np.testing.assert_array_equal(out, 2 * ((scores - scores.max(2, keepdims=True)) @ k).sum(0))
    assert bool(ops(variant, "named_barrier")) == (stages > 1 and not disable)


def test_operands_with_odd_rows_are_prefetched_into_registers():
    variant = compiled(matmul, F16, F16[1:], F16, 101, 64, 64, 32)
    assert not ops(variant, "copy_async") + ops(variant, "tma_load")
    assert [each.applied for each in variant.remarks if each.optimisation == "prefetch"] == [
        True
    ] * 2


@triton.jit
def unused_matmul(a, b, out, steps):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        total += tl.dot(tl.load(a + step * 4096 + tile), tl.load(b + step * 4096 + tile))
    tl.store(out, 7.0)


def test_bulk_loads_may_outlive_their_dot():
    a, out = np.ones((3, 64, 64), np.float16), np.zeros(1, np.float32)
    with triton.configure(backend="simulator", disable=["dce"]):
        unused_matmul[(1,)](a, a, out, 3)
    assert out[0] == 7


@triton.jit
def experts(a, b, rows, chosen, out, depth):
    i, inner = tl.arange(0, 128), tl.arange(0, 64)
    a += tl.load(rows + i)[:, None] * depth + inner[None, :]
    b += tl.load(chosen) * depth * 128 + inner[:, None] * 128 + i[None, :]
    total = tl.zeros((128, 128), tl.float32)
    for first in range(0, depth, 64):
        total += tl.dot(tl.load(a + first), tl.load(b + first * 128))
    tl.store(out + i[:, None] * 128 + i[None, :], total)


def test_a_warpgroup_of_producers_gathers_rows_beside_a_guarded_box():
    numbers = aligned(np.int32)
    variant = compiled(experts, F16, F16, numbers, numbers, F32, 512, num_warps=8)
    [roles] = ops(variant, "roles")
    consumer, producer = ({op.name for op in region.walk()} for region in roles.regions)
    assert roles.attrs["warps"] == (8, 4)
    assert {"tma_load", "copy_async", "mbarrier_arrive_copies", "mbarrier_complete"} <= producer
    assert not {"load", "copy_async", "barrier"} & consumer


def test_a_block_of_two_warps_gets_no_producer():
    variant = compiled(matmul, F16, F16, F16, 512, 64, 64, 64, num_warps=2)
    assert ops(variant, "copy_async")
    assert not ops(variant, "roles") + ops(variant, "fence")


def test_a_bulk_store_is_staged_in_the_memory_of_a_dead_tile():
    shared = [
        compiled(matmul, F16, F16, F16, 512, 128, 128, 64, disable=["warp-specialize", *more])
        for more in ([], ["tma-store"])
    ]
    assert ops(shared[0], "tma_store")
    assert shared[0].metadata.shared == shared[1].metadata.shared


@triton.jit
def row_sums(x, out):
    i = tl.arange(0, 32)
    tl.store(out + i, tl.sum(tl.load(x + i[:, None] * 32 + i[None, :]), 1))


@pytest.mark.parametrize(
    ("disable", "registers"), [((), 4 + 2 + 1), (("split-reductions",), 3 * 8 + 8)]
)
def test_lanes_that_share_out_a_reduction_exchange_fewer_registers(disable, registers):
    """Eight rows cross three bits of the lane. Unless shared out, they move again to be stored."""
    variant = compiled(row_sums, F32, F32, num_warps=1, disable=disable)
    assert sum(op.result.type.size for op in ops(variant, "shuffle")) == registers


def test_the_tables_of_ops_list_exactly_what_is_lowered():
    assert set(_RULES) == set(TILE_OPS | SCHEDULED_OPS) - {*FETCHES, "yield"}


def test_a_tile_that_fails_its_guard_is_copied_a_few_vectors_at_a_time():
    numbers = aligned(np.int32)
    variant = compiled(experts, F16, F16, numbers, numbers, F32, 512, num_warps=8)
    [copy] = [op for arm in ops(variant, "if") for op in arm.inside() if op.name == "copy_async"]
    assert copy.operands[0].type.size == 4


@triton.jit
def order_pairs(x, out):
    i = tl.arange(0, 1024)
    values, places = tl.reshape(tl.load(x + i), (512, 2)), tl.reshape(i, (512, 2))
    both = tl.sum(places, 1, keep_dims=True)
    moved = tl.where(values == tl.max(values, 1, keep_dims=True), both - places, places)
    tl.store(out + i, tl.reshape(moved, (1024,)))


def test_reshaped_indices_lie_as_the_vector_that_they_number():
    variant = compiled(order_pairs, F32, aligned(np.int32))
    assert not ops(variant, "shuffle") + ops(variant, "store_shared")


@triton.jit
def wide_heads(q, k, out, steps):
    tile = tl.arange(0, 32)[:, None] * 512 + tl.arange(0, 512)[None, :]
    first, second = tl.load(q + tile), tl.load(q + 16384 + tile)
    total = tl.zeros((32, 512), tl.float32)
    for step in range(steps):
        keys = tl.load(k + step * 16384 + tile)
        weights = tl.dot(first, keys.T) * tl.dot(second, keys.T)
        total += tl.dot(weights.to(tl.float16), keys)
    tl.store(out + tile, total)


def test_wide_operands_do_not_spill_or_else_get_every_register():
    reread = compiled(wide_heads, F16, F16, F32, 9, num_warps=8)
    kept = compiled(wide_heads, F16, F16, F32, 9, num_warps=8, disable=["reread"])
    assert reread.n_spills == 0 < kept.n_spills
    assert kept.n_regs == 168  # the most, beside a producer


@triton.jit
def unpacking(a, b, out, steps, BY_PTX: tl.constexpr):
    i, pairs = tl.arange(0, 128), tl.arange(0, 64)
    total = tl.zeros((128, 128), tl.float32)
    for step in range(steps):
        left = tl.load(a + step * 16384 + i[:, None] * 128 + i[None, :])
        packed = tl.load(b + step * 8192 + i[:, None] * 64 + pairs[None, :])
        if BY_PTX:
            packed = tl.inline_asm_elementwise(
                "not.b32 $0, $1;", "=r,r", [packed], tl.uint8, True, 4
            )
        total += tl.dot(left, tl.interleave(packed & 15, packed >> 4).to(tl.float16).T)
    tl.store(out + i[:, None] * 128 + i[None, :], total)


@pytest.mark.parametrize("by_ptx", [False, True])
def test_each_packed_weight_is_unpacked_by_one_thread(by_ptx):
    arguments = F16, aligned(np.uint8), F32, 9, by_ptx
    variant = compiled(unpacking, *arguments, num_warps=8, disable=["swap-operands"])
    shifts = [op.result.type for op in ops(variant, "shr") if op.result.type.element.bits == 8]
    assert [type.size for type in shifts] == [128 * 64 // 256]


@triton.jit
def triangular(a, order, AXIS: tl.constexpr):
    i, acc = tl.arange(0, 16), tl.zeros((16, 16), tl.float32)
    for _ in range(tl.program_id(AXIS) // 2):
        acc = tl.dot(tl.load(a + i[:, None] * 16 + i), tl.load(a + i[:, None] * 16 + i), acc)
    me = tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)
    me = me * tl.num_programs(0) + tl.program_id(0)
    tl.atomic_add(order + me, 1 + tl.sum(acc).to(tl.int32), sem="relaxed")


@pytest.mark.parametrize("grid", [(3, 4, 5), (1, 7, 1), (13, 1, 2), (2, 2, 9)])
@pytest.mark.parametrize("axis", range(3))
def test_sorting_only_the_last_rows_runs_each_program_once(grid, axis, monkeypatch):
    monkeypatch.setattr(longest_first, "SORTED_PROGRAMS", 11)
    runs = np.zeros(grid[::-1], np.int32)
    with triton.configure(backend="simulator"):
        variant = triangular[grid](np.zeros(256, np.float16), runs, axis, num_warps=1)
    assert any(each.optimisation == "longest-first" and each.applied for each in variant.remarks)
    assert (runs == 1).all()


@triton.jit
def scaled_blocks(a, b, out, steps, SCALED: tl.constexpr):
    i, acc = tl.arange(0, 128), tl.zeros((128, 128), tl.float32)
    tile = i[:, None] * 128 + i
    kept = tl.load(a + tile) + 1
    for step in range(steps):
        product = tl.dot(tl.load(b + step * 16384 + tile), kept)
        acc += product * tl.load(a + step) if SCALED else product
    tl.store(out + tile, acc)


@pytest.mark.parametrize("scaled", [True, False])
def test_warpgroups_take_turns_at_a_lone_dot_whose_product_is_scaled(scaled):
    a, b = np.ones(16384, np.float16), np.ones(3 * 16384, np.float16)
    out = np.zeros(16384, np.float32)
    with triton.configure(backend="simulator"):
        variant = scaled_blocks[(1,)](a, b, out, 3, scaled, num_warps=8)
    assert bool(ops(variant, "named_barrier")) == scaled
    assert (out == 3 * 256).all()


def applied(variant):
    return {each.optimisation for each in variant.remarks if each.applied}


@triton.jit
def split_sum(a, out, n):
    i, acc = tl.arange(0, 16), tl.zeros((16, 16), tl.float32)
    for first in range(tl.program_id(0) * 16, n, 64):
        tile = tl.load(a + first + i[:, None] * 16 + i)
        acc = tl.dot(tile, tile, acc)
    tl.atomic_add(out, tl.sum(acc), sem="relaxed")


def test_programs_that_take_turns_along_a_sum_are_not_sorted():
    assert "longest-first" not in applied(compiled(split_sum, F16, F32, 640))


@triton.jit
def small_tiles(a, b, out, across, n):
    me, i = tl.program_id(0), tl.arange(0, 16)
    tile, acc = i[:, None] * 16 + i, tl.zeros((16, 16), tl.float32)
    for _ in range(n):
        left = tl.load(a + me // across * 256 + tile)
        acc = tl.dot(left, tl.load(b + me % across * 256 + tile), acc)
    tl.store(out + me * 256 + tile, acc)


@pytest.mark.parametrize(
    ("down", "across", "is_shared"), [(4, 3, True), (3, 4, False), (3, 3, False), (2, 2, False)]
)
def test_only_a_launch_of_many_pairs_compiles_the_code_that_shares(
    down, across, is_shared, monkeypatch
):
    monkeypatch.setattr(sharing, "MIN_WARPS_IN_GRID", 8)
    rng, kernel = np.random.default_rng(0), triton.jit(small_tiles.fn)
    a, b = (rng.integers(-3, 4, (n, 16, 16)).astype(np.float16) for n in (down, across))
    out, events = np.zeros((down, across, 16, 16), np.float32), []
    with triton.configure(backend="simulator"), triton.observe(events.append):
        variant = kernel[(down * across,)](a, b, out, across, 2, num_warps=1)
    assert (out == 2 * a[:, None] @ b).all()
    assert ("share-block" in applied(variant)) == is_shared
    assert sum(hasattr(event, "seconds") for event in events) == 1 + is_shared


@triton.jit
def over_a_table(table, n):
    i = tl.arange(0, 64)
    for step in range(n):
        own = tl.multiple_of(tl.load(table + step).to(tl.pointer_type(tl.float16)), 16)
        tile, acc = own + i[:, None] * 64 + i, tl.zeros((64, 64), tl.float32)
        for k in range(n):
            acc = tl.dot(tl.load(tile + k * 4096), tl.load(tile + k * 8192), acc)
        tl.store(tile, acc.to(tl.float16))


def test_a_producer_meets_its_consumers_on_both_sides_of_a_store_through_a_table():
    variant = compiled(over_a_table, aligned(np.int64), 5)
    (roles,) = ops(variant, "roles")
    steps = [
        [op.name for op in role.walk() if op.name in ("named_barrier", "store", "copy_async")]
        for role in roles.regions
    ]
    assert steps[0] == ["named_barrier", "store", "named_barrier"]
    assert steps[1] == ["copy_async", "copy_async", "named_barrier", "named_barrier"]


@triton.jit
def running_sum(x, out, start, stop, STEP: tl.constexpr):
    i, total = tl.arange(0, 256), tl.zeros((256,), tl.float32)
    for first in range(start, stop, STEP):
        total += tl.load(x + first + i, mask=first + i < 4000, other=0.0)
    tl.store(out + i, total)


@pytest.mark.parametrize(
    ("start", "stop", "step"), [(0, 8192, 256), (7936, -1, -256), (0, 9000, 256)]
)
def test_only_lines_that_the_loop_will_load_are_fetched_ahead(start, stop, step, monkeypatch):
    x, fetched = np.ones(4000, np.float32), []

    def note(warpset, op, pointers, mask):
        pointers, mask = np.broadcast_arrays(pointers, mask)
        fetched.extend((pointers[mask].astype(np.int64) - x.ctypes.data) % (1 << 32) // 4)

    monkeypatch.setitem(HANDLERS, "fetch_to_l2", note)
    with triton.configure(backend="simulator", disable=["prefetch"]):
        running_sum[(1,)](x, np.zeros(256, np.float32), start, stop, step)
    later = [first + i for first in range(start, stop, step)[4:] for i in range(0, 256, 16)]
    assert fetched == [index for index in later if index < 4000]


@pytest.mark.parametrize(
    ("programs", "stop", "is_applied"), [(2, 8000, True), (3, 8000, False), (2, 7000, False)]
)
def test_only_few_programs_with_long_loops_look_ahead(programs, stop, is_applied, monkeypatch):
    monkeypatch.setattr(look_ahead, "MAX_WARPS_IN_GRID", 8)
    kernel, x, out = triton.jit(running_sum.fn), np.ones(4000, "f4"), np.zeros(256, "f4")
    with triton.configure(backend="simulator"):
        variant = kernel[(programs,)](x, out, 0, stop, 256)
    assert ("look-ahead" in applied(variant)) == is_applied


@triton.jit
def accumulate(x, out, n):
    i = tl.arange(0, 2048)
    tl.atomic_add(out + i, tl.load(x + i, mask=i < n).to(tl.float32), mask=i < n, sem="relaxed")


@pytest.mark.parametrize(("n", "vector"), [(2048, 4), (2047, 1)])
def test_the_lanes_of_one_atomic_update_whole_sectors(n, vector, monkeypatch):
    x, out, steps = np.ones(2048, "f2"), np.zeros(2048, "f4"), set()

    def note(warpset, op, pointers, *others):
        steps.update(np.diff(pointers[:32].astype(np.int64), axis=0).ravel().tolist())
        return global_access._atomic(warpset, op, pointers, *others)

    monkeypatch.setitem(HANDLERS, "atomic", note)
    with triton.configure(backend="simulator"):
        accumulate[(1,)](x, out, n)
    assert steps == {4 * vector} and out.sum() == n
