"""The strided array behind a load or store, and the checks that a launch must pass to use it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tinytriton.analysis.polynomials import Polynomial, is_dynamic
from tinytriton.analysis.ranges import Preconditions, Ranges
from tinytriton.ir.records import record
from tinytriton.ir.tensor_maps import ArrayShape, UnqualifiedError
from tinytriton.ir.types import Element

# The limits of bulk tensor copies.
ALIGNMENT = 16  # bytes: of the base, the strides and the start of each row of a box
MAX_RANK = 5
MAX_COORDINATE = (1 << 31) - 1
MAX_STRIDE = (1 << 40) - ALIGNMENT


@record
class Dimension(NamedTuple):
    axis: int | None  # of the tile
    size: int  # of the tile along it
    stride: Polynomial  # in elements
    coordinate: Polynomial  # of the tile's first element
    bounds: tuple[Polynomial, ...] = ()  # the mask is false from the least of these on


@record
@dataclass(frozen=True)
class ImpliedArray:
    """A `StridedArray`. Its offset, strides and bounds depend only on the launch."""

    parameter: int | None
    element: Element
    offset: Polynomial  # in elements
    dimensions: tuple[Dimension, ...]
    preconditions: Preconditions  # of "tma" or of "tma-store"

    @property
    def axes(self) -> tuple[int | None, ...]:
        return tuple(dimension.axis for dimension in self.dimensions)

    def resolve(self, arguments: Sequence[int | float], grid: tuple[int, int, int]) -> ArrayShape:
        ranges, size = self.preconditions.check(arguments, grid), self.element.bytes
        extents = tuple(_extent(dimension, ranges) for dimension in self.dimensions)
        self._require(min(extents) >= 1, "the mask leaves an extent below 1")

        # A dimension of extent 1 never uses its stride, which may then be anything.
        strides = tuple(
            ranges.value(dimension.stride) * size if extent > 1 else ALIGNMENT
            for dimension, extent in zip(self.dimensions[1:], extents[1:], strict=True)
        )
        for stride in strides:
            self._require(0 < stride <= MAX_STRIDE, f"a stride of {stride} bytes is out of range")
            self._require_aligned(stride, f"a stride of {stride} bytes is not a multiple of 16")
        offset = ranges.value(self.offset) * size
        self._require_aligned(offset, f"an offset of {offset} bytes is not a multiple of 16")
        if any(dimension.bounds for dimension in self.dimensions):
            # For a box that lies outside, the hardware goes to the base, and may fault there.
            self._require(offset >= 0, "the masked array would start before its argument")
        starts = ranges.divisor(self.dimensions[0].coordinate) * size
        if not is_dynamic(self.dimensions[0].coordinate):  # or else the compiler has proved it
            self._require_aligned(starts, "a tile's rows may start off a 16-byte boundary")
        if self.preconditions.optimisation == "tma-store":  # it writes whole units of 16 bytes
            self._require_aligned(extents[0] * size, "the rows end off a 16-byte boundary")
        return ArrayShape(offset, extents, strides)

    def _require(self, holds: bool, failure: str) -> None:
        if not holds:
            raise UnqualifiedError(self.preconditions.optimisation, failure)

    def _require_aligned(self, count: int, failure: str) -> None:
        self._require(count % ALIGNMENT == 0, failure)


def _extent(dimension: Dimension, ranges: Ranges) -> int:
    """As far as the mask allows and the tiles may reach."""
    reach = min(ranges.bounds(dimension.coordinate)[1] + dimension.size, MAX_COORDINATE + 1)
    return int(min([reach, *map(ranges.value, dimension.bounds)]))
