"""`tilespec mutate`."""

from __future__ import annotations

import json
import os
from collections import Counter
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tilespec.discovery import case_files, shipped_spec
from tilespec.errors import SetupError

PARTS = ["analysis", "passes", "layout", "schedule", "lowering"]


def mutate(
    paths: Annotated[list[Path] | None, typer.Argument(exists=True, metavar="[PATH...]")] = None,
    count: Annotated[int, typer.Option(min=1, help="Mutations to sample.")] = 200,
    seed: int = 0,
    part: Annotated[list[str], typer.Option(help="A folder or file of the compiler.")] = PARTS,
    only: Annotated[
        list[str] | None, typer.Option(help="Of the sample, those whose id starts so.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1)] = os.cpu_count() or 1,
    per_case: Annotated[int, typer.Option(min=1, help="Combinations of each case.")] = 4,
    seconds: Annotated[float, typer.Option(min=0, help="Of CPU time, for each mutant.")] = 8,
    output: Annotated[Path, typer.Option(dir_okay=False)] = Path("mutations.json"),
) -> None:
    """Make mistakes in copies of the compiler, and count those that the cases catch."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import tinytriton
    from tilespec.cases import load_cases
    from tilespec.mutation.campaign import Campaign
    from tilespec.mutation.mutants import sample_mutants

    package = Path(tinytriton.__file__).parent
    for name in part:
        if not (package / name).exists() or not (package / name).resolve().is_relative_to(package):
            raise SetupError(f"the compiler has no folder or file `{name}`")
    mutants = sample_mutants(package, part, count, seed)
    mutants = [mutant for mutant in mutants if mutant.id.startswith(tuple(only or [""]))]
    files = [file for path in paths or [shipped_spec()] for file in case_files(path.resolve())]
    cases = [case for file in files for case in load_cases(file)]
    if not (mutants and cases):
        raise SetupError(f"no {'case' if mutants else 'mutation'} was found")
    output.parent.mkdir(parents=True, exist_ok=True)
    outcomes = []
    with closing(Campaign(package, mutants, jobs, seconds)) as campaign:
        campaign.survey(cases, per_case)
        settings = {"seed": seed, "parts": part, "items": len(campaign.items), "seconds": seconds}
        for outcome in campaign.outcomes():
            outcomes.append(asdict(outcome))
            counts = Counter(each["status"] for each in outcomes)
            stored = {**settings, "sampled": len(mutants), **counts, "mutants": outcomes}
            output.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
    print(
        f"{counts['caught']} of {len(mutants)} caught, {counts['survived']} survived, "
        f"{counts['unreached']} reached by no item; {output} has each one's diff"
    )
