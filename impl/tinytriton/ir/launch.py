"""What a kernel's code needs of each launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from tinytriton.ir.records import record
from tinytriton.ir.tensor_maps import TensorMapSpec

Pair = tuple[int, int]  # the positions of two parameters, the lower first


@record
class Apart(NamedTuple):
    """An optimisation takes two arguments not to overlap."""

    optimisation: str
    pair: Pair
    allows_in_place: bool  # an overlap is harmless if it is what `analysis/in_place.py` looks for


class Checks(Protocol):
    @property
    def optimisation(self) -> str: ...

    def check(self, arguments: Sequence[Any], grid: Sequence[int]) -> Any:
        """Raises UnqualifiedError."""


class LaunchDescription(NamedTuple):
    threads: int = 0  # per block; set by scheduling, or else by lowering
    shared_bytes: int = 0  # per block, from a multiple of 1024
    max_registers: int | None = None  # per thread
    min_blocks: int | None = None  # that must fit on one multiprocessor
    # The hardware's grid is then 1-D, of any size from 1 to the number of programs, and the last
    # three parameters are the user's grid.
    persistent: bool = False
    # With 2, blocks 2i and 2i + 1 of a persistent kernel run together as partners. The numbers of
    # blocks and of programs are then even, and a shared address has the rank in bit 24.
    cluster: int = 1
    tensor_maps: tuple[TensorMapSpec, ...] = ()  # passed after the kernel's parameters
    preconditions: Checks | None = None
    apart: tuple[Apart, ...] = ()
    min_programs: int = 0  # in the grid, for its blocks of fewer warps to fill a GPU
    reordered: bool = False  # a block may run another program than that of its own ids
    # An optimisation that pays only in some launches. The first that passes these checks has the
    # kernel compiled again, with `Options.takes_offer`.
    offer: Checks | None = None
    shared_axis: int | None = None  # along which two programs share a block
    sharing: Checks | None = None  # what a launch must meet for that
    wants_cache: bool = False  # more than it wants a multiprocessor's last few blocks

    @property
    def has_checks(self) -> bool:
        """Whether a launch whose arguments lie apart may still not qualify."""
        conditions = self.preconditions or self.offer or self.sharing or self.min_programs
        return bool(conditions or self.tensor_maps or self.persistent)

    def grid_for(self, grid: Sequence[int]) -> tuple[int, int, int]:
        """The grid that this code sees, in which two programs that share a block count as one."""
        x, y, z = (side >> (axis == self.shared_axis) for axis, side in enumerate(grid))
        return x, y, z

    def stated(self) -> dict[str, Any]:
        """The fields that differ from their defaults; a block of threads also states its bytes."""
        stated = {k: v for k, v in self._asdict().items() if v != self._field_defaults[k]}
        return stated | {"shared_bytes": self.shared_bytes} if self.threads else stated
