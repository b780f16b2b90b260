"""A failure as a YAML case, with the interpreter's result as the expectation."""

from __future__ import annotations

import json
import textwrap
from pathlib import Path

import numpy as np

from tilespec.dtypes import Array, is_float
from tilespec.fuzz.program import Program
from tilespec.fuzz.trial import REFERENCE, Outcome, as_run_on, variant_on


def write_case(program: Program, outcome: Outcome, folder: Path) -> Path:
    path = folder / f"{program.name}.yaml"
    source, repeats = as_run_on(outcome.backend, program)
    inputs = {name: (program.arguments | program.derived)[name] for name in program.parameters}
    inputs |= {name: f"np.tile({inputs[name]}, repeats)" for name in program.outputs}
    command = f"tilespec run {path.name} --backend {outcome.backend}"
    if outcome.backend in (REFERENCE, "interpreter"):
        claims = " --variant claims" * (outcome.backend != REFERENCE)
        command = f"tilespec run {path.name} --backend interpreter{claims}"
    else:
        variant = variant_on(outcome.backend, program)
        settings = {"ARCH": variant.arch, "DISABLE": ",".join(sorted(variant.disable))}
        command = "".join(f"TINYTRITON_{k}={v} " for k, v in settings.items() if v) + command
    lines = [
        *(f"# {line}".rstrip() for line in [command, "", *outcome.message.splitlines()[:16]]),
        f"title: Fuzzed kernel {program.seed}",
        "kernel: |",
        textwrap.indent(source.rstrip(), "  "),
        f"params: {{repeats: {repeats}}}",
        f"launch: {json.dumps(program.launch)}",
        f"grid: {json.dumps(program.grid)}",
        "inputs:",
        *(f"  {name}: {json.dumps(text)}" for name, text in inputs.items()),
        "outputs:",
    ]
    for name in program.outputs:
        lines.append(f"  {name}:")
        if name in outcome.expected:
            values = f"np.tile({_expression(outcome.expected[name])}, repeats)"
            lines += [
                f"    tolerance: {{atol: {program.tolerances.get(name, 0)}}}",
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
    items = [str(value).removesuffix(".0") for value in values]
    lines = (", ".join(items[at : at + 16]) for at in range(0, len(items), 16))
    text = ",\n".join(lines)
    return f"np.array([{text}], {'float64' if is_float(array.dtype) else array.dtype.name})"
