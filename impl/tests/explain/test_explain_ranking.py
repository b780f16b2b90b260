"""The costliest advice comes first, and following it makes it go away."""

import numpy as np
import pytest
from explain_support import explained, halves, matmul, rows

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.explain import as_text, record, sampling
from tinytriton.explain.advice import workload_of


def floats(count):
    return np.ones(count, np.float32)


def said(about):
    return " ".join(f"{advice.finding}. {advice.fix}" for advice in about.advice)


@triton.jit
def two_bit_product(x, codes, out, K, ONCE: tl.constexpr):
    """Sixteen weights to a word."""
    m, n, k = tl.arange(0, 16), tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 128)
    width, acc = tl.num_programs(0) * 64, tl.zeros((16, 64), tl.float32)
    for start in range(0, K, 128):
        if ONCE:
            words = tl.load(codes + (start // 16 + tl.arange(0, 8))[:, None] * width + n)
            bits = (words[:, None, :] >> 2 * m[None, :, None]).reshape(128, 64)
        else:
            words = tl.load(codes + ((start + k) // 16)[:, None] * width + n)
            bits = words >> (k % 16 * 2)[:, None]
        acc = tl.dot(tl.load(x + m[:, None] * K + start + k), (bits & 3).to(tl.float16), acc)
    tl.store(out + m[:, None] * width + n, acc)


def test_words_loaded_many_times_cost_more_than_a_smallish_grid():
    arrays = halves(16 * 512), np.ones(32 * 1536, np.int32), floats(16 * 1536)
    about = explained(two_bit_product, (24,), *arrays, 512, False)
    first = about.advice[0]
    assert "loads each element of `codes` 16 times in one tile" in first.finding
    assert "// 16)[:, None]" in about.source.lines[first.place]
    shares = [advice.share for advice in about.advice]
    assert shares == sorted(shares, reverse=True)
    assert 0.2 < first.share <= sum(shares) < 1
    assert "each element" not in said(explained(two_bit_product, (24,), *arrays, 512, True))


def test_wrapped_indices_are_not_told_to_broadcast():
    @triton.jit
    def wrapped(x, out, count):
        r, c = tl.arange(0, 64)[:, None], tl.arange(0, 128)
        tile = tl.load(x + (r % count) * 128 + c)
        tl.store(out + c, tl.sum(tile, 0))

    (advice,) = explained(wrapped, (1,), floats(256), floats(128), 2).advice
    assert "32 times in one tile" in advice.finding
    assert "Use a mask" in advice.fix


def test_data_that_one_program_loads_again():
    @triton.jit
    def centre(x, gains, out, n, BLOCK: tl.constexpr):
        row, i, total = tl.program_id(0) * n, tl.arange(0, BLOCK), 0.0
        for start in range(0, n, BLOCK):
            total += tl.sum(tl.load(x + row + start + i))
        for start in range(0, n, BLOCK):
            values = tl.load(x + row + start + i) * tl.load(gains + start // n * BLOCK + i)
            tl.store(out + row + start + i, values - total)

    with triton.configure(disable="prefetch"):
        text = said(explained(centre, (1,), floats(8192), floats(512), floats(8192), 8192, 512))
    assert "each element of `x` again" in text
    assert "Load all 8,192 as one tile" in text
    assert "each element of `gains` 16 times in one program" in text


def test_small_tiles_make_many_programs_load_the_same_data():
    @triton.jit
    def product(a, b, out, K, SIDE: tl.constexpr):
        i = tl.arange(0, SIDE)
        m, n = tl.program_id(0) * SIDE + i, tl.program_id(1) * SIDE + i
        k, acc = tl.arange(0, 256), tl.zeros((SIDE, SIDE), tl.float32)
        for start in range(0, K, 256):
            left = tl.load(a + m[:, None] * K + start + k)
            acc = tl.dot(left, tl.load(b + n * K + start + k[:, None]), acc)
        tl.store(out + m[:, None] * 384 + n, acc)

    arrays = halves(384 * 2048), halves(384 * 2048), floats(384 * 384)
    first = explained(product, (24, 24), *arrays, 2048, 16).advice[0]
    assert "in 24 programs, as each makes a product of only 16x16" in first.finding


@triton.jit
def column_totals(x, totals, ROWS: tl.constexpr, EACH: tl.constexpr = False):
    c, total = tl.arange(0, 2048), tl.zeros((2048,), tl.float32)
    for r in range(ROWS):
        total += tl.load(x + (tl.program_id(0) * ROWS + r) * 2048 + c)
        if EACH:
            tl.atomic_add(totals + c, total)
    tl.atomic_add(totals + c, total)


def test_programs_that_add_to_one_row_are_counted():
    x, totals = floats(400 * 2048), floats(2048)
    first = explained(column_totals, (400,), x, totals, 1).advice[0]
    assert "400 programs add atomically to the same 2,048 elements of `totals`" in first.finding
    fewer = explained(column_totals, (100,), x, totals, 4).advice
    assert sum(advice.share for advice in fewer) < first.share / 2


def test_an_atomic_in_a_loop_is_told_to_leave_it():
    about = explained(column_totals, (2,), floats(64 * 2048), floats(2048), 32, True)
    assert "`totals` 32 times. Accumulate in a tile" in said(about)


@pytest.mark.parametrize(
    ("spread", "tickets", "remedy"),
    [(4, False, "tl.histogram"), (4, True, "more addresses"), (1 << 20, False, None)],
)
def test_lanes_that_collide(spread, tickets, remedy):
    @triton.jit
    def count(keys, bins, TICKETS: tl.constexpr):
        at = keys + tl.program_id(0) * 1024 + tl.arange(0, 1024)
        ticket = tl.atomic_add(bins + tl.load(at), 1)
        if TICKETS:
            tl.store(at, ticket)

    keys = np.arange(8192, dtype=np.int32) % spread
    text = said(explained(count, (8,), keys, np.zeros(8192, np.int32), tickets))
    assert remedy in text if remedy else "atomic" not in text


@triton.jit
def decay(x, out, steps, EVERY: tl.constexpr):
    c, state = tl.program_id(0) * 512 + tl.arange(0, 512), tl.zeros((512,), tl.float32)
    for step in range(steps):
        at = step * tl.num_programs(0) * 512 + c
        state += tl.exp(tl.load(x + at))
        if EVERY:
            tl.store(out + at, state)
    tl.store(out + c, state)


@pytest.mark.parametrize(
    ("every", "remedy"), [(False, "combine their partial results"), (True, "has to run in order")]
)
def test_a_small_grid_is_told_to_split_only_what_can_be(every, remedy):
    first = explained(decay, (3,), floats(1 << 19), floats(1 << 19), 300, every).advice[0]
    assert "3 programs for the 132 multiprocessors of an H100" in first.finding
    assert remedy in first.fix
    assert first.share > 0.5


def test_a_loop_that_reduces_its_own_state_is_not_told_to_split():
    @triton.jit
    def normalise(x, steps):
        i, state = tl.arange(0, 1024), tl.full((1024,), 1.0, tl.float32)
        for step in range(steps):
            state = state / tl.sum(state) + tl.load(x + step * 1024 + i)
        tl.store(x + i, state)

    assert "has to run in order" in explained(normalise, (1,), floats(1 << 16), 64).advice[0].fix


def test_neither_a_small_job_nor_a_full_grid_is_called_too_small():
    assert not explained(decay, (3,), floats(4096), floats(4096), 2, False).advice
    assert not explained(decay, (132,), floats(1 << 22), floats(1 << 17), 60, False).advice


def test_the_estimate_allows_for_iterations_that_were_not_simulated(monkeypatch):
    def estimate():
        about = explained(decay, (1,), floats(1 << 16), floats(512), 128, False)
        return workload_of(about.variant, about.resources).cycles

    whole = estimate()
    monkeypatch.setattr(sampling, "MAX_ACCESSES", 30)
    assert estimate() == pytest.approx(whole, rel=0.1)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_hint_is_offered_only_where_the_data_bears_it_out(is_sorted):
    @triton.jit
    def pick(x, order, out):
        i = tl.arange(0, 2048)
        tl.store(out + i, tl.load(x + tl.load(order + i)))

    order = np.arange(2048) if is_sorted else np.random.default_rng(0).permutation(2048)
    text = said(explained(pick, (1,), halves(), order.astype(np.int32), halves()))
    assert "its addresses come from" in text
    assert ("max_contiguous" in text) == is_sorted


def test_a_scattered_load_that_costs_little_is_left_out():
    @triton.jit
    def routed(a, b, order, gains, out, K):
        i, acc = tl.arange(0, 64), tl.zeros((64, 64), tl.float32)
        row = tl.load(order + i)
        for start in range(0, K, 64):
            left = tl.load(a + row[:, None] * K + start + i)
            acc = tl.dot(left, tl.load(b + (start + i[:, None]) * 64 + i), acc)
        tl.store(out + i[:, None] * 64 + i, acc * tl.load(gains + row)[:, None])

    order = np.random.default_rng(0).permutation(512).astype(np.int32)
    arrays = halves(512 * 1024), halves(64 * 1024), order, floats(512), floats(4096)
    about = explained(routed, (1,), *arrays, 1024)
    assert any(t.sectors > 2 * t.ideal_sectors for t in about.traffic.values())
    assert [advice.finding.partition(":")[0] for advice in about.advice] == [
        "the grid is too small to fill the GPU"
    ]


def test_a_dot_off_the_tensor_cores_is_told_how_to_get_there():
    @triton.jit
    def square(x, out):
        at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
        tile = tl.load(x + at)
        tl.store(out + at, tl.dot(tile, tile, input_precision="ieee"))

    first = explained(square, (1,), floats(4096), floats(4096)).advice[0]
    assert "does not use tensor cores" in first.finding
    assert 'input_precision="tf32"' in first.fix


@pytest.mark.parametrize("disabled", [[], ["tma"]])
def test_a_loop_that_waits_for_its_operands(disabled):
    arrays = halves(64 * 1024), halves(64 * 1024), floats(4096)
    with triton.configure(disable=["deepen", *disabled]):
        about = explained(matmul, (1,), *arrays, 1024, num_stages=1)
    assert "is not pipelined: num_stages is 1" in about.advice[0].finding


def test_lines_with_one_remedy_share_one_piece_of_advice():
    @triton.jit
    def sum_of_three(x, y, z, out, stride):
        at = tl.program_id(0) * stride + tl.arange(0, 1024)
        total = tl.load(x + at)
        total += tl.load(y + at)
        total += tl.load(z + at)
        tl.store(out + at, total)

    with record() as recording:
        sum_of_three[(4,)](halves(), halves(), halves(), halves(), 1025)
    first = sum_of_three.source.first_line
    text = " ".join(as_text(recording, ["advice"]).split())
    assert text.count("Pad the rows") == 1
    assert "likewise lines" in text
    shown = [n for n in range(first, first + 8) if "Pad" in as_text(recording, ["advice"], [n])]
    assert len(shown) == 4


def test_remarks_that_differ_on_one_line_quote_their_expressions():
    @triton.jit
    def both(x, y):
        i = tl.arange(0, 1024)
        tl.store(x + i, tl.load(x + i) + tl.load(y + i * 3))

    remarks = explained(both, (1,), halves(), halves()).remarks
    (missed,) = (r for r in remarks if r.optimisation == "vectorize" and not r.applied)
    assert missed.message.startswith("`tl.load(y + i * 3)`: ")


def test_without_a_simulation_no_share_is_claimed():
    with record() as recording:
        triton.jit(rows.fn).warmup(tl.float16, tl.float16, 1001, 1)
    text = as_text(recording, ["advice"])
    assert "%" not in text
    assert "in no order of cost" in text
