"""A failure as a YAML case, with the interpreter's result as the expectation."""

from __future__ import annotations

import json
import textwrap
from pathlib import Path

import numpy as np

from tilespec.dtypes import Array, is_float
from tilespec.fuzz.program import Program
from tilespec.fuzz.trial import REFERENCE, Outcome


def write_case(program: Program, outcome: Outcome, folder: Path) -> Path:
    path = folder / f"fuzz-{program.seed}.yaml"
    command = f"tilespec run {path.name} --backend {outcome.backend}"
    if outcome.backend in (REFERENCE, "interpreter"):
        claims = " --variant claims" * (outcome.backend != REFERENCE)
        command = f"tilespec run {path.name} --backend interpreter{claims}"
    else:
        settings = {
            "ARCH": program.variant.arch,
            "DISABLE": ",".join(sorted(program.variant.disable)),
        }
        command = "".join(f"TINYTRITON_{k}={v} " for k, v in settings.items() if v) + command
    lines = [
        *(f"# {line}".rstrip() for line in [command, "", *outcome.message.splitlines()[:16]]),
        f"title: Fuzzed kernel {program.seed}",
        "kernel: |",
        textwrap.indent(program.source.rstrip(), "  "),
        f"launch: {json.dumps(program.launch)}",
        f"grid: {list(program.grid)}",
        "inputs:",
        *(f"  {name}: {json.dumps(program.arguments[name])}" for name in program.parameters),
        "outputs:",
    ]
    for name in program.outputs:
        lines.append(f"  {name}:")
        if name in outcome.expected:
            values = textwrap.fill(_expression(outcome.expected[name]), 100, break_on_hyphens=False)
            lines += [
                "    tolerance: {atol: 0}",
                "    expect: >-",
                textwrap.indent(values, " " * 6),
            ]
        else:
            lines.append("    check: 'True'  # the interpreter gave no result")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def _expression(array: Array) -> str:
    values = (array.astype(np.float64) if is_float(array.dtype) else array).tolist()
    return f"np.array({values}, {'float64' if is_float(array.dtype) else array.dtype.name})"
