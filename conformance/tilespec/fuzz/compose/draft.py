"""A kernel while it is being written: its arguments, its open blocks and the tiles in reach."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from tilespec.fuzz.compose.choices import Choices
from tilespec.fuzz.program import Address, Statement

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Coordinate:
    """A scalar from 0 to `count - 1`: a program's place in the grid, or a loop's iteration."""

    text: str
    count: int
    level: int = 0  # of the block that defines it


@dataclass(frozen=True)
class Axis:
    """One axis of a tile, and the stretch of an array that it covers."""

    size: int
    extent: int  # of the array
    index: str  # a vector of `size` positions
    start: str | None = "0"  # the first of them, if they count up from it
    bound: str | None = None  # the extent as the kernel spells it, if positions are tested
    coordinate: Coordinate | None = None  # which of several tiles it is
    level: int = 0

    @property
    def mask(self) -> str | None:
        return self.bound and f"({self.index} < {self.bound})"


@dataclass(eq=False)
class Tile:
    name: str
    axes: tuple[Axis, ...]
    dtype: str  # as `tl` spells it
    bound: int  # on its magnitude
    error: float = 0  # between two right results; if 0, its elements are whole numbers

    @property
    def shape(self) -> list[int]:
        return [axis.size for axis in self.axes]

    def __str__(self) -> str:
        return self.name


@dataclass
class Block:
    """The kernel's body, a loop's, or an arm of a branch."""

    loop: Axis | None = None  # the axis that it walks
    forward: bool = False  # it is a loop that counts up from the axis's start
    statements: list[Statement] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)  # exact ones, for use again
    pending: list[Tile] = field(default_factory=list)  # results that nothing has used yet
    totals: list[Tile] = field(default_factory=list)  # that the open inner block may add to
    later: list[Callable[[], None]] = field(default_factory=list)  # writes, for its end
    last: list[str] = field(default_factory=list)  # the lines that step to the next iteration
    after_inner: list[Callable[[], None]] = field(default_factory=list)


class Draft(Choices):
    def __init__(self, seed: int, plain: frozenset[Address]) -> None:
        super().__init__(seed, plain)
        self.blocks = [Block()]
        self.arguments: dict[str, str] = {}
        self.derived: dict[str, str] = {}
        self.tolerances: dict[str, float] = {}
        self.output_bytes = 0  # for one repeat
        self.has_false_hint = False
        self._numbers = itertools.count()
        # The launch fills these in.
        self.threads = self.dots_left = self.largest_tile = 0
        self.dtype = self.style = self.piece = self.copy = ""
        self.block_number: str | None = None  # `piece` again, from inline PTX
        self.may_return = True
        self.has_aliases = False
        self.tuned = False  # for Hopper: large aligned tiles, and little that hinders a schedule
        self.tidy = True  # whether arrays are aligned, as a rule
        self.grid: list[Coordinate] = []
        self.axes: list[Axis] = []  # those that no loop walks
        self.sizes: list[int] = []  # of every axis
        self.square: int | None = None

    @property
    def block(self) -> Block:
        return self.blocks[-1]

    @property
    def oddity(self) -> float:
        """Scales the chance of each construct that rules out some of Hopper's schedules."""
        return 0.25 if self.tuned else 1.3

    @property
    def level(self) -> int:
        return len(self.blocks) - 1

    @property
    def loops(self) -> list[Axis]:
        return [block.loop for block in self.blocks if block.loop]

    @property
    def tiles(self) -> list[Tile]:
        """The newest first."""
        return [tile for block in self.blocks for tile in block.tiles][::-1]

    def trips(self, level: int = 0) -> int:
        """How often the present block can run, each time that the one at `level` does."""
        walked = (axis.coordinate for axis in self.loops if axis.level > level)
        return math.prod(coordinate.count for coordinate in walked if coordinate)

    def name(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"

    def emit(self, line: str) -> None:
        self.block.statements.append(Statement(line))

    def let(self, stem: str, expression: str) -> str:
        name = self.name(stem)
        self.emit(f"{name} = {expression}")
        return name

    def argument(self, stem: str, expression: object) -> str:
        name = self.name(stem)
        self.arguments[name] = str(expression)
        return name

    def integer(self, stem: str, value: int) -> str:
        """An argument, a literal as a constexpr would be, or an entry in a table of sizes."""
        source = self.pick({"literal": 0.4, "argument": 0.6, "loaded": 0.03 * self.oddity})
        if source == "loaded":
            unit = 16 if value % 16 == 0 else 1
            table = self.argument("table", f"np.array([{value // unit}], int32)")
            return f"(tl.load({table}) * {unit})"
        return self.argument(stem, value) if source == "argument" else str(value)

    def axis(self, size: int, coordinate: Coordinate | None, start: str, extent: int) -> Axis:
        """An axis whose positions are masked if they need to be, and at times anyway."""
        self.sizes.append(size)
        arange = f"tl.arange(0, {size})"
        index = arange if start == "0" else f"{start} + {arange}"
        if self.chance(0.12):
            index = f"tl.max_contiguous(tl.multiple_of({index}, {size}), {size})"
        bound = self.integer("n", extent) if extent % size or self.chance(0.2) else None
        return Axis(size, extent, self.let("i", index), start, bound, coordinate, self.level)

    def extent(self, size: int, count: int) -> int:
        """Of an array that has `count` tiles, the last of which may be ragged."""
        short = {0: 6, 16: 2 * (size > 16), size // 2: 0.5, 4: 0.3}
        return size * count - self.pick(short | {3: 0.4 * self.oddity if self.tidy else 6})

    @contextlib.contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        self.blocks.append(block)
        yield
        self.blocks.pop()

    @contextlib.contextmanager
    def outside(self, level: int) -> Iterator[None]:
        """Write into an enclosing block, just before the open block inside it."""
        blocks, self.blocks = self.blocks, self.blocks[: level + 1]
        yield
        self.blocks = blocks


def part(write: Callable[Concatenate[Draft, P], T]) -> Callable[Concatenate[Draft, P], T]:
    """The shrinker can make all of this function's choices plain in one step."""

    @functools.wraps(write)
    def in_part(draft: Draft, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        with draft.part(write.__name__):
            return write(draft, *arguments, **keywords)

    return in_part


def spread(vector: str, position: int, rank: int) -> str:
    """A vector along one axis of a tile."""
    return vector if rank == 1 else vector + ("[:, None]", "[None, :]")[position]


def level_of(axes: tuple[Axis, ...]) -> int:
    """The outermost block in which a tile with these axes can be."""
    return max(axis.level for axis in axes)
