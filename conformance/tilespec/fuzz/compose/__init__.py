"""Composes a kernel from the parts that real ones have: loops of dots, softmax, branches, hints.

A few programs do distinct *pieces* of work. On a GPU the grid holds many *repeats* of them, which
read the same inputs and write outputs of their own, so the interpreter need only run one repeat.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable

import tinytriton
from tilespec.fuzz.compose.control import SIZES, body
from tilespec.fuzz.compose.dots import OPERAND_TYPES
from tilespec.fuzz.compose.draft import Coordinate, Draft, part
from tilespec.fuzz.program import BLOCK_NUMBER, Address, Program, Statement
from tilespec.variants import OTHER_TARGETS, Variant

__all__ = ["compose", "shrink"]

_MOST_COST = {600: 7, 1800: 1}  # most kernels are quick to compile, and a few are not
_MOST_OUTPUT_BYTES = 32 << 20
_MULTIPROCESSORS = 132  # an H100's


def compose(seed: int, plain: frozenset[Address] = frozenset()) -> Program:
    """With smaller tiles than it first chose, if it would take long to compile."""
    for most in (128, 64, 32, 16):
        draft = Draft(seed, plain)
        limit = draft.pick(_MOST_COST)
        program = _compose(draft, seed, most)
        if _cost(draft, program) <= limit:
            break
    return program


def _cost(draft: Draft, program: Program) -> float:
    """Roughly, the elements that one thread handles in all the compilations of a launch."""
    tiles = len(re.findall(r"^ *(x\d+ =|acc\d+ \+?=|tl.store)", program.source, re.MULTILINE))
    sizes = sorted(draft.sizes)
    share = sizes[-1] * sizes[-2] / draft.threads
    is_hopper = draft.threads >= 128 and not (program.variant.arch or program.variant.disable)
    factors = [
        1 if is_hopper else 1.5,
        1.5 if draft.dtype == "float32" else 1,
        1 if draft.tidy else 1.5,
        2 if "alias" in program.source else 1,  # an overlap is compiled again, with less assumed
    ]
    return tiles * share * math.prod(factors)


def _compose(draft: Draft, seed: int, most: int) -> Program:
    dots = draft.dots_left = draft.pick({1: 8, 0: 2.5, 2: 9, 3: 2, 4: 1})
    draft.tuned = draft.chance(0.45 * bool(dots))
    warps = draft.pick([4, 8] if draft.tuned else {4: 11, 8: 5, 2: 2.5, 1: 2, 16: 1})
    draft.threads, draft.dtype = 32 * warps, draft.pick(OPERAND_TYPES)
    draft.style = draft.pick({"pointer": 6, "block": 2, "descriptor": 2})
    draft.tidy = not draft.chance(0.12 * draft.oddity if dots else 0.5)
    draft.has_aliases = draft.chance(0.4)
    sizes = _tile_sizes(draft, dots, most)
    programs = draft.pick({0: 5, 300: 1, 700: 2, 1500: 2, 4000: 1})
    grid, header = _grid(draft, sizes, bool(programs))
    body(draft, dots)

    statements = tuple(draft.block.statements)
    repeats = min(programs // _pieces(draft), _MOST_OUTPUT_BYTES // draft.output_bytes)
    launch: dict[str, int | bool] = {
        "num_warps": warps,
        "num_stages": draft.pick({3: 5, 1: 1, 2: 3, 4: 3, 5: 1, 7: 0.5}),
        "enable_fp_fusion": not draft.chance(0.05),
    }
    variant = _variant(draft, is_small=math.prod(sizes) <= 128 * draft.threads)
    # So that small tiles, too, run short of registers. `wgmma` cannot do with few.
    is_on_mma = warps < 4 or sizes[0] < 64 or bool(variant.arch)
    if draft.chance(0.5 if is_on_mma else 0.03):
        launch["maxnreg"] = draft.pick([64, 96] if is_on_mma else [128, 192, 255])
    return Program(
        seed,
        (Statement(header, body=statements),) if header else statements,
        draft.arguments,
        grid,
        launch,
        variant,
        family="composed",
        derived=draft.derived,
        tolerances=draft.tolerances,
        repeats=max(repeats - repeats % 2, 2) if programs else 1,  # blocks pair up if even
        has_false_hint=draft.has_false_hint,
        bold=tuple(draft.bold),
    )


def shrink(program: Program, still_fails: Callable[[Program], bool]) -> Program:
    """Makes choices plain, whole parts first. Each candidate is composed afresh, and so sound."""
    plain: frozenset[Address] = frozenset()
    tried: set[Address] = set()
    while untried := [
        choice[:length]
        for choice in program.bold
        for length in range(1, len(choice) + 1)
        if choice[:length] not in tried
    ]:
        tried.add(address := min(untried, key=len))
        candidate = compose(program.seed, plain | {address})
        if len(candidate.bold) < len(program.bold) and still_fails(candidate):
            program, plain = candidate, plain | {address}
    return program


@part
def _tile_sizes(draft: Draft, dots: int, most: int) -> list[int]:
    """Rows, columns and depth. A thread's share of any tile is at most `most` elements."""
    small = 0.3 if draft.tuned else 1.5
    share = draft.pick({32: 8 * small, 16: 1.5 * small, 64: 6, 128: 3 / max(dots, 1) ** 2})
    draft.largest_tile = min(min(share, most) * draft.threads, 1 << (15 if dots < 2 else 14))
    fitting = {size: weight for size, weight in SIZES.items() if size**2 <= draft.largest_tile}
    if draft.chance(0.3):
        draft.square = draft.pick({size: size ** (2 + draft.tuned) for size in fitting})
        return [draft.square] * 3
    # Hopper's schedules want 16 rows or more for each warp.
    tall = {
        size: w * ((30 if draft.tuned else 5) if 2 * size >= max(draft.threads, 128) else 1)
        for size, w in SIZES.items()
    }
    sizes = [draft.pick({s: w for s, w in tall.items() if s * 16 <= draft.largest_tile})]
    for _ in range(2):
        limit = draft.largest_tile // max(sizes)
        sizes.append(draft.pick({size: weight for size, weight in SIZES.items() if size <= limit}))
    return sizes


@part
def _grid(draft: Draft, sizes: list[int], repeated: bool) -> tuple[tuple[int | str, ...], str]:
    """Gives each program its place. Returns the grid, and the loop over tiles if there is one."""
    # With 5 or 7 pieces, the programs that follow each other on a multiprocessor differ. With an
    # even side, two may share a block.
    many = {(5, 1): 6, (3, 1): 1, (7, 1): 1, (2, 2): 3, (3, 2): 2, (2, 3): 2}
    down, across = draft.pick(
        many if repeated else {(2, 1): 3, (1, 1): 1, (2, 2): 3, (3, 2): 1, (3, 1): 0.5}
    )
    pieces, header = down * across, ""
    form = draft.pick({"flat": 4, "axes": 5, "looped": 1})
    grid: tuple[int | str, ...] = (f"{pieces} * repeats",)
    if form == "axes":
        grid = (down, across, "repeats")
        places = [f"tl.program_id({axis})" for axis in range(3)]
        x, y = (BLOCK_NUMBER.format(axis) for axis in "xy")
        draft.block_number = f"{x} + {y} * {down}" if across > 1 else x
    else:
        if form == "looped":
            draft.derived["tiles"], draft.may_return = f"{pieces} * repeats", False
            grid = (f"min(cdiv({pieces} * repeats, 2), {_MULTIPROCESSORS})",)
            flatten = ", flatten=True" * draft.chance(0.3)
            header = f"for pid in tl.range(tl.program_id(0), tiles, tl.num_programs(0){flatten}):"
        else:
            draft.emit("pid = tl.program_id(0)")
            draft.block_number = f"{BLOCK_NUMBER.format('x')} % {pieces}"
        places = [f"pid % {down}", f"pid // {down} % {across}", f"pid // {pieces}"]
    draft.copy = draft.let("copy", places[2]) if repeated else "0"
    for size, count, place in zip(sizes, (down, across, 1), places, strict=True):
        coordinate, start = None, "0"
        if count > 1 or not draft.axes:
            coordinate = Coordinate(draft.let("pid", place), count)
            start = f"{coordinate.text} * {size}"
            draft.grid.append(coordinate)
        extent = draft.extent(size, count) if coordinate or draft.chance(0.5) else size
        draft.axes.append(draft.axis(size, coordinate, start, extent))
    first, *second = (coordinate.text for coordinate in draft.grid)
    draft.piece = f"({first} + {second[0]} * {down})" if second else first
    if draft.chance(0.1):
        draft.emit(f"tl.assume({first} >= 0)")
    return grid, header


def _pieces(draft: Draft) -> int:
    return math.prod(coordinate.count for coordinate in draft.grid)


@part
def _variant(draft: Draft, is_small: bool) -> Variant:
    # Without tensor cores, a large dot takes many seconds to compile.
    names = [name for name in tinytriton.OPTIMISATIONS if is_small or name != "tensor-cores"]
    off = frozenset(draft.pick(names) for _ in range(draft.pick({0: 16, 1: 3, 3: 1})))
    return Variant(disable=off, arch=draft.pick({None: 20} | dict.fromkeys(OTHER_TARGETS, 1)))
