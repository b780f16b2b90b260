"""Ways to compile a case that must not change its result, which `--full` sweeps."""

from __future__ import annotations

import platform
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilespec.cases import Case


@dataclass(frozen=True)
class Variant:
    name: str = ""
    disable: frozenset[str] = frozenset()
    arch: str | None = None
    num_warps: int | None = None
    checks: frozenset[str] = frozenset()
    stop_after: str | None = None  # interpret the tile IR as it is after this pass
    cpu: str | None = field(default=None, repr=False)  # an instruction set below the host's

    def suits(self, case: Case) -> bool:
        """A case that chooses its warps keeps them, and only the plain run judges an error."""
        if case.spec.error:
            return not self.name
        chooses_warps = "num_warps" in {*case.spec.launch, *case.spec.params, *case.spec.constexpr}
        return not (self.num_warps and (chooses_warps or case.kernel.is_tuned or case.call))


PLAIN = Variant()
OTHER_TARGETS = ("sm_80", "sm_86", "sm_89", "sm_100a", "sm_120a")  # than sm_90a


def compiler_variants() -> list[Variant]:
    import tinytriton

    return [
        *_each_off(list(tinytriton.OPTIMISATIONS)),
        *(Variant(arch.removesuffix("a"), arch=arch) for arch in OTHER_TARGETS),
        *(Variant(f"warps-{count}", num_warps=count) for count in (1, 2, 8)),
    ]


def cpu_variants() -> list[Variant]:
    import tinytriton

    older = [Variant("sse4", cpu="sse4")] if platform.machine() in ("x86_64", "AMD64") else []
    return _each_off(list(tinytriton.CPU_OPTIMISATIONS)) + older


def _each_off(names: list[str]) -> list[Variant]:
    each = [Variant(f"no-{name}", disable=frozenset([name])) for name in names]
    return [*each, Variant("no-optimisations", disable=frozenset(names))]


def interpreter_variants() -> list[Variant]:
    import tinytriton

    last = tinytriton.TILE_PASS_NAMES[-1]
    return [Variant("claims", checks=frozenset(["claims"])), Variant("optimised", stop_after=last)]
