"""What a search for waste is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from tinytriton.analysis.effects import pointer_roots, roots_of
from tinytriton.errors import Location
from tinytriton.explain.activity import Access
from tinytriton.explain.costs import Workload, gpu_for
from tinytriton.explain.recording import Variant
from tinytriton.explain.resources import Resources
from tinytriton.ir.core import Op

WASTEFUL = 1.5  # times the ideal; rows that merely start off a sector's edge stay below it
_FEW_WARPS = 8
Relief = Callable[[Workload], Workload]


@dataclass(frozen=True)
class Finding:
    at: Location | None
    text: str
    fix: str
    relief: Relief
    is_waste: bool = True  # or else it is about how the work is spread over the GPU
    is_plain: bool = False  # so plain a fault that it is told even if it seems to cost little
    also: tuple[Location, ...] = ()  # other places that the same remedy mends


class Subject:
    def __init__(self, variant: Variant, resources: Resources) -> None:
        self.variant, self.resources = variant, resources
        self.compiled, self.options = variant.kernel, variant.kernel.options
        self.kernel, self.gpu = self.compiled.optimised_ir(), gpu_for(self.options.target)
        activity = variant.sample.activity
        self.accesses: dict[Location, Access] = activity.accesses if activity else {}
        self._roots = pointer_roots(self.kernel)

    @cached_property
    def ops(self) -> list[Op]:
        return list(self.kernel.body.walk())

    @property
    def is_crowded(self) -> bool:
        """Whether its blocks are so large that a multiprocessor holds few warps."""
        return self.resources.blocks * self.options.num_warps <= _FEW_WARPS

    def named(self, *names: str) -> dict[Location, Op]:
        """The first op of those names at each place of the user's."""
        found: dict[Location, Op] = {}
        for op in self.ops:
            if op.name in names and op.location:
                found.setdefault(op.location.user, op)
        return found

    def array_of(self, access: Op) -> str | None:
        """The argument that it goes through, quoted, if there is just one."""
        roots = roots_of(access, self._roots) or ()
        names = [self.kernel.body.args[position].name for position in roots]
        return f"`{names[0]}`" if len(names) == 1 else None

    def missed(self, optimisation: str) -> dict[Location, str]:
        return {
            remark.location.user: remark.message
            for remark in self.compiled.remarks
            if remark.optimisation == optimisation and remark.location and not remark.applied
        }


def counted(number: float, noun: str) -> str:
    return f"1 {noun}" if round(number) == 1 else f"{number:,.0f} {noun}s"


def times(ratio: float) -> str:
    return f"{ratio:,.0f} times" if ratio >= 10 else f"{ratio:.1f} times".replace(".0", "")
