"""Each program is right as written, and wrong in one way once a line is removed or changed."""

import numpy as np
import pytest
from thread_programs import Array, aligned, run

from tinytriton.errors import CompilerBugError, KernelError
from tinytriton.ir.tensor_maps import ArrayShape, TensorMapSpec

EXCHANGE = """
  %v = load %x.own, %true, %none {vector=1} : f32
  store_shared %own, %v, %true {vector=1}
  barrier # written
  %partner = xor %thread, %32 : i32
  %distance = mul %partner, %4 : i32
  %there = add %shared, %distance : i32
  %w = load_shared %there {vector=1} : f32
  barrier # read
  store_shared %own, %w, %true {vector=1}
  store %y.own, %w, %true {vector=1}
"""
IN_PLACE = """
  %partner = xor %thread, %32 : i32
  %there = addptr %y, %partner : *f32
  %v = load %x.own, %true, %none {vector=1} : f32
  store %y.own, %v, %true {vector=1}
  barrier # written
  %w = load %there, %true, %none {vector=1} : f32
  barrier # read
  store %y.own, %w, %true {vector=1}
"""
COPY = """
  copy_async %own, %x.own, %true, %true {bytes=4}
  copy_commit
  copy_wait {pending=0}
  %v = load_shared %own {vector=1} : f32
  store %y.own, %v, %true {vector=1}
"""
BULK = """
  mbarrier_init %mbarrier, %first {count=1}
  fence {kind='proxy'} # initialised
  barrier
  roles {warps=(2, 1)} {
    mbarrier_wait %mbarrier, %0
    %v = load_shared %own {vector=1} : f32
    %twice = add %v, %v : f32
    store_shared %own, %twice, %true {vector=1}
    fence {kind='proxy'} # doubled
    barrier
    tma_store %shared, %first, %0, %0 {map=1}
    tma_commit
    tma_wait {pending=0}
    yield
  } {
    %lane = thread_id : i32
    %leader = eq %lane, %0 : i1
    mbarrier_arrive %mbarrier, %leader {expect_bytes=256}
    tma_load %shared, %mbarrier, %leader, %0, %0 {map=0}
    yield
  }
"""
REFILL = """
  mbarrier_init %mbarrier, %first {count=1}
  fence {kind='proxy'}
  barrier
  for %0, %2, %1 (%phase: i32) {
    mbarrier_arrive %mbarrier, %first {expect_bytes=256}
    tma_load %shared, %mbarrier, %first, %0, %phase {map=0}
    mbarrier_wait %mbarrier, %phase
    %v = load_shared %own {vector=1} : f32
    fence {kind='proxy'} # read
    barrier
    store %y.own, %v, %true {vector=1}
    yield
  }
"""
BULK_LAUNCH = {
    "threads": 96,
    "attrs": {"tensor_maps": tuple(TensorMapSpec(Array(i), (32, 2), 128) for i in (0, 1))},
    "array_shapes": [ArrayShape(0, (20, 9), (256,)), ArrayShape(0, (32, 2), (128,))],
}
REFILL_LAUNCH = BULK_LAUNCH | {"threads": 64}
# Each block fetches one row for both, twice over, and then waits until the partner has left.
PAIR = """
  %empty = add %mbarrier, %8 : i32
  mbarrier_init %mbarrier, %first {count=1}
  mbarrier_init %empty, %first {count=2}
  fence {kind='proxy'}
  cluster_barrier
  %block = program_id {axis=0} : i32
  %row = mul %block, %128 : i32
  %half = add %shared, %row : i32
  for %0, %2, %1 (%phase: i32) {
    mbarrier_arrive %mbarrier, %first {expect_bytes=256}
    tma_load %half, %mbarrier, %first, %0, %block {map=0, multicast=True}
    mbarrier_wait %mbarrier, %phase
    %v = load_shared %own {vector=1} : f32
    %start = mul %block, %128 : i32
    %out = addptr %y.own, %start : *f32
    store %out, %v, %true {vector=1}
    fence {kind='proxy'}
    barrier
    mbarrier_arrive %empty, %first
    mbarrier_arrive %empty, %first {partner=True}
    mbarrier_wait %empty, %phase
    yield
  }
"""
PAIR_LAUNCH = {
    "grid": (2, 1, 1),
    "attrs": {"cluster": 2, "tensor_maps": (TensorMapSpec(Array(0), (32, 1), 0),)},
    "array_shapes": [ArrayShape(0, (32, 2), (128,))],
}
FIRST_WAIT_ONLY = """%now = eq %phase, %0 : i1
  if %now {
    mbarrier_wait %empty, %phase
    yield
  } { yield }"""
WGMMA = """
  %wide = mul %thread, %16 : i32
  %chunk = add %shared, %wide : i32
  store_shared %chunk, %none, %true {vector=4}
  fence {kind='proxy'}
  barrier
  %start = shr %shared, %4 : i32
  %low = cast %start : i64
  %strides = const {value=68720001024} : i64
  %matrix = or %low, %strides : i64
  %pending = wgmma %matrix, %matrix, %none, %true
      {n=8, a_type='f16', b_type='f16', trans_a=False, trans_b=False, steps=((0, 0, 0),)} : f32[4]
  %done = wgmma_wait %pending {pending=0} : f32[4]
  store %x.own, %done, %true {vector=1}
"""


def test_the_programs_are_right_as_written():
    swapped = np.arange(64) ^ 32
    np.testing.assert_array_equal(run(EXCHANGE)[:64], swapped)
    np.testing.assert_array_equal(run(IN_PLACE)[:64], swapped)
    np.testing.assert_array_equal(run(COPY)[:64], np.arange(64))
    box = np.where(np.arange(32) < 20, 2 * (np.arange(32) + np.array([[0], [64]])), 0)
    np.testing.assert_array_equal(run(BULK, **BULK_LAUNCH)[:64], box.ravel())
    assert run(REFILL, **REFILL_LAUNCH)[1] == 65
    run(WGMMA, x := aligned(np.ones(128)), threads=128)
    assert not x.any()


@pytest.mark.parametrize("only", [None, [1]])
def test_partners_each_get_both_halves_of_a_multicast(only):
    y = run(PAIR, only=only, **PAIR_LAUNCH)
    np.testing.assert_array_equal([y[:64], y[128:192]], [np.arange(64)] * 2)


FAULTS = [
    (EXCHANGE, "barrier # written", "", "race: reads shared memory.*`store_shared` at <ir>:"),
    (EXCHANGE, "barrier # read", "", "race: overwrites shared memory.*after a read by warp"),
    (EXCHANGE, "store_shared %own, %v, %true", "store_shared %own, %v, %first", "nothing has"),
    (EXCHANGE, "add %shared, %distance", "add %shared, %partner", "misaligned access of 4 bytes"),
    (EXCHANGE, "add %shared, %distance", "add %0, %distance", "outside the 16400 bytes"),
    (EXCHANGE, "store_shared %own, %v", "store_shared %shared, %v", "store different values"),
    (
        EXCHANGE,
        "barrier # written\n  %partner = xor %thread, %32",
        "%partner = xor %thread, %1",
        "another lane",
    ),
    (EXCHANGE, "barrier # read", "if %first {\n yield } {\n yield }", "condition differs"),
    (IN_PLACE, "barrier # written", "", "race: warp 0 accesses byte 128 of `y`.*`store`"),
    (IN_PLACE, "barrier # read", "", "race: warp 0 accesses byte 0 of `y`.*`load`"),
    (
        IN_PLACE,
        "barrier # read",
        "%z = load %x.own, %true, %none {vector=2} : f32[2]",
        "misaligned",
    ),
    (COPY, "copy_commit", "", "race: reads shared.*`copy_async`"),
    (COPY, "pending=0", "pending=1", "race: reads shared.*asynchronously"),
    (BULK, "fence {kind='proxy'} # initialised", "", "`tma_load`.*proxy fence"),
    (BULK, "fence {kind='proxy'} # doubled", "", "`tma_store`.*proxy fence"),
    (BULK, "expect_bytes=256", "expect_bytes=512", "deadlock: warps wait at `mbarrier_wait`"),
    (BULK, "mbarrier_wait %mbarrier, %0", "%z = const {value=0} : i32", "nothing has written"),
    (BULK, "%leader {expect", "%true {expect", "more than 1 arrivals"),
    (BULK, "%mbarrier, %leader, %0", "%mbarrier, %true, %0", "several lanes"),
    (BULK, "tma_wait {pending=0}", "", "without a `tma_wait`"),
    (
        BULK,
        "tma_commit",
        "store_shared %own, %v, %true {vector=1}",
        "after a read by warp 0, async",
    ),
    (BULK, "%leader, %0, %0", "%leader, %1, %0", "16-byte boundary"),
    (REFILL, "fence {kind='proxy'} # read", "", "proxy fence orders that after a read by warp"),
    (PAIR, "cluster_barrier", "barrier", "no initialised mbarrier"),
    (PAIR, "mbarrier_wait %empty, %phase", "", "`tma_load`.*race"),
    (PAIR, "mbarrier_wait %empty, %phase", FIRST_WAIT_ONLY, "partner"),
    (PAIR, "{partner=True}", "", "`tma_load`.*race"),
    (PAIR, "multicast=True", "multicast=False", "deadlock"),
    (PAIR, "add %shared, %row", "add %1024, %row", "outside the"),
    (WGMMA, "fence {kind='proxy'}", "", "`wgmma`.*proxy fence"),
    (WGMMA, "pending=0", "pending=1", "before a `wgmma_wait` covers it"),
    (WGMMA, "%done =", "store_shared %own, %1, %true {vector=1}\n %done =", "race"),
]


@pytest.mark.parametrize(("program", "old", "new", "message"), FAULTS, ids=[f[3] for f in FAULTS])
def test_a_fault_is_a_compiler_bug(program, old, new, message):
    assert old in program
    launch = {
        BULK: BULK_LAUNCH,
        PAIR: PAIR_LAUNCH,
        REFILL: REFILL_LAUNCH,
        WGMMA: {"threads": 128},
    }.get(program, {})
    with pytest.raises(CompilerBugError, match=message):
        run(program.replace(old, new), **launch)


def test_a_blocks_registers_must_fit_on_a_multiprocessor():
    with pytest.raises(CompilerBugError, match="17 warps cannot all have"):
        run(WGMMA, threads=544, attrs={"max_registers": 128})


def test_a_tensor_map_must_meet_the_drivers_limits():
    shapes = [ArrayShape(0, (20, 9), (260,))] * 2
    with pytest.raises(CompilerBugError, match="strides that are multiples of 16"):
        run(BULK, **BULK_LAUNCH | {"array_shapes": shapes})


def test_an_access_is_checked_against_its_own_argument():
    both = aligned(np.zeros(128))
    with pytest.raises(KernelError, match=r"load of x\[60\] is out of bounds") as raised:
        run(COPY, both[:60], both[60:])
    assert (raised.value.kind, raised.value.clause) == ("bounds", "memory.bounds")


def test_a_failed_assertion_names_its_program():
    body = """%id = program_id {axis=1} : i32
      %ok = lt %id, %2 : i1
      assert %ok {message='too far'}"""
    with pytest.raises(KernelError, match=r"assertion failed: too far \(in program \(0, 2, 0\)\)"):
        run(body, grid=(1, 4, 1))


def test_a_spinning_block_waits_for_later_ones_and_no_longer():
    body = """%unit = const {value=1.0} : f32
      %three = const {value=3.0} : f32
      %old = atomic %y, %unit, %first {op='add', sem='acq_rel', scope='gpu'} : f32
      while {
        %seen = load %y, %true, %none {vector=1, volatile=True} : f32
        %early = lt %seen, %three : i1
        yield %early
      } {
        yield
      }"""
    assert run(body, grid=(3, 1, 1))[0] == 3
    with pytest.raises(KernelError) as raised:
        run(body, grid=(2, 1, 1))
    assert raised.value.kind == "deadlock"
