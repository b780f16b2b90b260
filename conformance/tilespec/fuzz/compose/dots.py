"""Dots, chained through each other's results, through accumulators or through a softmax."""

from __future__ import annotations

import itertools
import math

from tilespec.fuzz.compose import memory
from tilespec.fuzz.compose.draft import Axis, Draft, Tile, level_of, part, spread
from tilespec.fuzz.compose.exact import ROOM, SMALL, WHOLE, converted, fit, squash
from tilespec.fuzz.compose.memory import Axes
from tilespec.fuzz.compose.tiles import combine, operand, oriented, transform
from tilespec.fuzz.compose.totals import (
    accumulate,
    can_accumulate,
    new_total,
    open_totals,
    total_for,
)

OPERAND_TYPES = {
    "float16": 9,
    "bfloat16": 5,
    "float32": 1.5,
    "int8": 1.5,
    "float8e4nv": 1.5,
    "float8e5": 0.5,
}
_FP8_SUMS = 1 << 12  # an fp8 dot may keep only 13 bits
_ROUNDING = {"float16": 2.0**-11, "bfloat16": 2.0**-8, "float32": 2.0**-10}  # the last is tf32's


@part
def dot(draft: Draft) -> None:
    draft.dots_left -= 1
    pending = [tile for tile in draft.block.pending if len(tile.axes) == 2 and not tile.error]
    given = pending[-1] if pending and not draft.chance(0.25 * draft.oddity) else None
    rows, inner, columns = _choose_axes(draft, given)
    dtype = draft.pick(OPERAND_TYPES) if draft.chance(0.08) else draft.dtype
    if "8" in dtype and inner.size < 32:
        dtype = "float16"
    sides = [(rows, inner), (inner, columns)]
    if given is None:
        _multiply(draft, *(_source(draft, axes, dtype) for axes in sides), dtype=dtype)
        return
    for tile in pending:
        if tile is given or (tile.axes == given.axes and not draft.chance(0.2)):
            draft.block.pending.remove(tile)
            draft.block.tiles.append(tile)
    for tile in pending[:-1]:
        if tile not in draft.block.pending:
            given = combine(draft, given, tile)
    is_left = {*given.axes} == {rows, inner}
    other = _source(draft, sides[is_left], dtype)
    given = oriented(draft, given, sides[not is_left])
    walks_keys = is_left and inner in draft.loops and level_of((rows, columns)) < inner.level
    if walks_keys and dtype in _ROUNDING and draft.chance(0.45):
        _attend(draft, given, fit(draft, other, dtype, 64))
        return
    for _ in range(draft.pick({0: 2, 1: 4, 2: 1})):
        given = transform(draft, given)
    _multiply(draft, *((given, other) if is_left else (other, given)), dtype=dtype)


def _choose_axes(draft: Draft, given: Tile | None) -> Axes:
    """Rows, inner axis and columns, weighted toward what people write."""
    loop = draft.loops[-1] if draft.loops else None
    wanted = [total.axes for total in open_totals(draft)]
    weights: dict[Axes, float] = {}
    for axes in itertools.permutations([*draft.axes, *draft.loops], 3):
        rows, inner, columns = axes
        weight = 8 / draft.oddity if rows == draft.axes[0] else 1.0
        if given:
            as_left = (
                1 if {*given.axes} == {rows, inner} else 0.4 * ({*given.axes} == {inner, columns})
            )
            weight *= as_left * (2 if given.axes in ((rows, inner), (inner, columns)) else 1)
        if loop:
            starts_chain = not given and draft.dots_left > 0
            weight *= {
                inner: 1.5 * draft.oddity if starts_chain else 12,
                columns: 6 if starts_chain else 0.5,
                rows: 1,
            }.get(loop, 0.1)
        weights[axes] = weight * (3 if (rows, columns) in wanted else 1)
    return draft.pick(dict(sorted(weights.items(), key=lambda item: -item[1])))


@part
def _source(draft: Draft, axes: Axes, dtype: str) -> Tile:
    """An operand, which may be the state of a recurrence."""
    states = [total for total in open_totals(draft) if total.axes in (axes, axes[::-1])]
    if states and draft.chance(0.6):
        return oriented(draft, squash(draft, states[0]), axes)
    if not (
        draft.loops and level_of(axes) < draft.loops[-1].level and draft.chance(0.1 * draft.oddity)
    ):
        return operand(draft, axes, dtype)
    state, _ = new_total(draft, axes, "float32")
    before = state.bound

    def feed() -> None:
        if state.bound == before:  # no dot has added to it
            accumulate(draft, memory.load(draft, axes, "float32"))

    draft.block.later.append(feed)
    return squash(draft, state)


@part
def _multiply(draft: Draft, left: Tile, right: Tile, *, dtype: str) -> None:
    (rows, inner), columns = left.axes, right.axes[1]
    is_fp8, trips = "float8" in dtype, draft.trips()
    room = (_FP8_SUMS if is_fp8 else ROOM // 2 // trips) // inner.size
    most = WHOLE["float16"] if dtype == "float32" else ROOM  # tf32 has fp16's mantissa
    small, large = sorted([left, right], key=lambda tile: tile.bound)
    small_fitted = fit(draft, small, dtype, max(SMALL, min(math.isqrt(room), most)))
    large_fitted = fit(draft, large, dtype, min(room // max(small_fitted.bound, 1), most))
    a, b = (small_fitted, large_fitted)[:: 1 if small is left else -1]
    bound, axes = a.bound * b.bound * inner.size, (rows, columns)

    result, options = "int32" if dtype == "int8" else "float32", ""
    if dtype == "float32":
        is_small = rows.size * inner.size * columns.size <= 256 * draft.threads
        precision = draft.pick({"tf32": 6, "tf32x3": 1, "ieee": 3 * is_small})
        options = f', input_precision="{precision}"'
    elif dtype == "float16" and bound * trips < WHOLE[dtype] - SMALL and draft.chance(0.1):
        result, options = dtype, ", out_dtype=tl.float16"
    if not can_accumulate(draft, axes) or draft.chance(0.12 * draft.oddity):
        product = Tile(draft.let("x", f"tl.dot({a}, {b}{options})"), axes, result, bound)
        draft.block.pending.append(product)
        return
    may_fuse = not is_fp8 or bound * trips <= _FP8_SUMS
    is_fused = may_fuse and draft.chance(0.5)
    total = total_for(draft, axes, result, bound, result != "float16" and not (is_fp8 and is_fused))
    if is_fused:
        options += ", out_dtype=tl.int32" * (result == "int32")
        draft.emit(f"{total} = tl.dot({a}, {b}, {total}{options})")
    else:
        draft.emit(f"{total} += tl.dot({a}, {b}{options})")


@part
def _attend(draft: Draft, scores: Tile, values: Tile) -> None:
    """A softmax of the scores along the loop's axis, kept running, times the values."""
    (rows, keys), columns = scores.axes, values.axes[1]
    # A row may see no key at first, unless the loop starts at key 0 and always gets here.
    sees_first_key = draft.level == keys.level and draft.block.forward
    floor = draft.pick({'float("-inf")': 3 * sees_first_key, "-1e30": 1})
    with draft.outside(keys.level - 1):
        peak = draft.let("peak", f"tl.full([{rows.size}], {floor}, tl.float32)")
        total = draft.let("total", f"tl.zeros([{rows.size}], tl.float32)")
        acc = draft.let("acc", f"tl.zeros([{rows.size}, {columns.size}], tl.float32)")
    exp, scale = draft.pick(["exp2", "exp"]), draft.pick([1.0, 0.25, 0.0625])
    x = draft.let("x", converted(scores, "float32") + f" * {scale}" * (scale != 1))
    for visible in _visible(draft, rows, keys):
        draft.emit(f'{x} = tl.where({visible}, {x}, float("-inf"))')
    higher = draft.let("peak", f"tl.maximum({peak}, tl.max({x}, 1))")
    weights = draft.let("x", f"tl.{exp}({x} - {higher}[:, None])")
    shrink = draft.let("x", f"tl.{exp}({peak} - {higher})")
    operands = f"{weights}.to(tl.{values.dtype}), {values}"
    updates = [
        f"{total} = {total} * {shrink} + tl.sum({weights}, 1)",
        draft.pick(
            [
                f"{acc} = tl.dot({operands}, {acc} * {shrink}[:, None])",
                f"{acc} = {acc} * {shrink}[:, None] + tl.dot({operands})",
            ]
        ),
        f"{peak} = {higher}",
    ]
    for update in updates[:: draft.pick([1, -1])]:
        draft.emit(update)

    # The result is a mean of the values. Each of two right results rounds every weight once, which
    # leaves a power of two as it is, and loses a few fp32 ulps for each key and each rescaling.
    are_powers = (exp, scale) == ("exp2", 1) and values.dtype != "float32"
    steps = (keys.size + 16) * draft.trips(keys.level - 1)
    error = values.bound * 2 * (_ROUNDING[values.dtype] * (not are_powers) + steps * 2.0**-22)

    def finish() -> None:
        mean = draft.let("x", f"{acc} / tl.where({total} == 0, 1.0, {total})[:, None]")
        draft.block.pending.append(Tile(mean, (rows, columns), "float32", values.bound, error))
        if draft.chance(0.4):
            kept = draft.let("x", f"tl.maximum({peak} * {1 / scale}, {-float(scores.bound)})")
            draft.block.pending.append(Tile(kept, (rows,), "float32", scores.bound))

    draft.blocks[keys.level - 1].after_inner.append(finish)


def _visible(draft: Draft, rows: Axis, keys: Axis) -> list[str]:
    tests = [spread(keys.mask, 1, 2)] if keys.mask else []
    if draft.chance(0.4):
        tests.append(f"{rows.index}[:, None] + {draft.pick([0, 100])} >= {keys.index}[None, :]")
    return tests
