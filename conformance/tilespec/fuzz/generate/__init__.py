"""Writes a well-typed kernel whose result is the same on every correct backend."""

from __future__ import annotations

import random

import tinytriton
from tilespec.fuzz.generate import arithmetic, control, dots, memory, tiles  # noqa: F401  (rules)
from tilespec.fuzz.generate.writer import Writer
from tilespec.fuzz.program import Program
from tilespec.variants import OTHER_TARGETS, Variant

__all__ = ["generate"]


def generate(seed: int) -> Program:
    rng = random.Random(seed)
    writer = Writer(rng, memory.fresh)
    if writer.starts_with_matmul:
        dots.matmul(writer)
        writer.apply_rules(rng.choice([0, 0, 1, 2, 3]))
    else:
        writer.apply_rules(rng.randint(2, 9))
    memory.store_unused(writer)
    launch: dict[str, int | bool] = {
        "num_warps": writer.num_warps,
        "num_stages": rng.choice([1, 2, 3, 3, 4]),
        "enable_fp_fusion": not writer.any_floats,
    }
    names = list(tinytriton.OPTIMISATIONS)
    off = rng.sample(names, rng.choice([0, 0, 0, 0, 1, 1, 2, 4, len(names) // 2, len(names)]))
    variant = Variant(disable=frozenset(off), arch=rng.choice([None] * 8 + [*OTHER_TARGETS]))
    statements = tuple(writer.statements)
    return Program(seed, statements, writer.arguments, writer.grid, launch, variant).pruned()
