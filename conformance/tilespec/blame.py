"""Narrowing a failure down to a pass or an optimisation, by running the item again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import tinytriton
from tilespec.backends import load_backend
from tilespec.isolation import Job
from tilespec.judging import Verdict
from tilespec.variants import Variant


def blame(job: Job, run: Callable[[Job], Verdict]) -> str:
    def fails(backend: str, variant: Variant) -> bool:
        return run(replace(job, backend=backend, variant=variant)).status == "failed"

    def fails_without(*names: str) -> bool:
        return fails(job.backend, replace(job.variant, disable=job.variant.disable | {*names}))

    if job.case.requires <= load_backend("interpreter").capabilities():
        if fails("interpreter", Variant()):
            return "it fails on the interpreter, before any pass"
        for name in tinytriton.TILE_PASS_NAMES:
            if fails("interpreter", Variant(disable=job.variant.disable, stop_after=name)):
                return f"it first fails after the pass `{name}`"
    names = load_backend(job.backend).optimisations() or list(tinytriton.OPTIMISATIONS)
    cures = [f"`{name}`" for name in names if not fails_without(name)]
    if cures:
        return f"turning off {' or '.join(cures)} cures it"
    if fails_without(*names):
        return "it fails with every optimisation off too"
    return "turning off all optimisations cures it, but no single one does"
