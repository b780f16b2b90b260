"""The pairs of arguments that compiled code takes to lie apart in memory.

A program's accesses take effect in source order through whichever arguments. An optimisation that
would break that order if two arguments overlapped records the pair here, and each launch checks it.
"""

from __future__ import annotations

from itertools import product

from tinytriton.analysis.effects import Roots, is_pure
from tinytriton.analysis.slices import backward_slice, flows_of
from tinytriton.ir.core import Kernel
from tinytriton.ir.launch import Apart
from tinytriton.ir.tile_ops import MEMORY
from tinytriton.ir.views import Access, steering


def assume_apart(
    kernel: Kernel, optimisation: str, a: Roots, b: Roots, allows_in_place: bool = False
) -> None:
    """The caller has made sure, with `may_overlap`, that the roots have no argument in common."""
    pairs = {(min(pair), max(pair)) for pair in product(a or (), b or ())}
    if added := {Apart(optimisation, pair, allows_in_place) for pair in pairs}:
        kernel.require(apart=tuple(sorted(added.union(kernel.launch.apart))))


def has_fixed_footprint(kernel: Kernel) -> bool:
    """Whether the grid and the integer arguments decide which offsets of its arrays it touches."""
    ops = list(kernel.body.walk())
    accesses = [Access(op) for op in ops if op.name in MEMORY]
    deciding = [value for op in ops for value in steering(op)]
    deciding += [each.pointers for each in accesses]
    deciding += [each.mask for each in accesses if each.has("mask")]
    found = backward_slice(deciding, lambda op: True, flows_of(ops))
    kinds = {value.type.element.kind for value in found.values}
    return "float" not in kinds and all(is_pure(op) and op.name != "asm" for op in found.ops)
