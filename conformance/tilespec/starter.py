"""`tilespec new`: a starting case, guessed from a kernel's signature and how it uses it."""

from __future__ import annotations

import ast
import os
import re
from pathlib import Path

import yaml

from tilespec.errors import SetupError
from tilespec.kernels import Parameter, find_kernel_in_file, function_in_file, split_reference

_WRITES = re.compile(r"store|atomic_\w+")
_READS = re.compile(r"load|gather")
_POINTER_NAME = re.compile(r"ptr|pointer", re.IGNORECASE)
_SIZE_NAME = re.compile(r"block|size|tile|dim|^b?[a-z]$", re.IGNORECASE)


def starting_case(reference: str, folder: Path) -> str:
    """The text of a case that is to be saved in `folder`."""
    parts = split_reference(reference)
    if parts is None:
        raise SetupError(f"expected FILE.py:NAME, such as kernels.py:softmax, not `{reference}`")
    file, name = Path(parts[0]), parts[1]
    try:
        source, function = find_kernel_in_file(file, name), function_in_file(file, name)
    except ValueError as error:
        raise SetupError(str(error)) from None
    needed = [parameter for parameter in source.parameters if parameter.required]
    written, read = _reaching(function, _WRITES, needed), _reaching(function, _READS, needed)
    constexpr, scalars, inputs, outputs = [], [], [], []
    for parameter in needed:
        key = parameter.name
        if parameter.is_constexpr:
            constexpr.append(f"{key}: {128 if _SIZE_NAME.search(key) else 'false'}")
        elif key in read or key in written or _POINTER_NAME.search(key):
            if key in read or key not in written:
                inputs.append(f"{key}: {{shape: [100], dtype: float32}}")
            if key in written:
                outputs += [f"{key}:", *_OUTPUT]
        else:
            scalars.append(f"{key}: {'1e-5' if 'eps' in key.lower() else 100}")
    relative = Path(os.path.relpath(file, folder)).as_posix()
    header = {"title": f"{name} computes the right values", "kernel": f"{relative}:{name}"}
    return "".join(
        [
            "# Sizes and types are guesses. Correct them, then write `expect` in NumPy.\n",
            yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=1000),
            _section("params:  # a list, such as [1, 127, 1000], is swept", scalars),
            _section("constexpr:", constexpr),
            "grid: [1]  # such as [cdiv(n, BLOCK)]\n",
            _section("inputs:  # random, unless a `value` is given", inputs),
            _section("outputs:", outputs or ["NAME_OF_THE_OUTPUT:", *_OUTPUT]),
        ]
    )


_OUTPUT = [
    "  expect: WRITE_THE_EXPECTED_VALUE_HERE",
    "  dtype: float32",
    "  tolerance: {rtol: 1e-5, atol: 1e-6}  # without it, the match is exact",
]


def _section(head: str, lines: list[str]) -> str:
    return "".join([f"{head}\n", *(f"  {line}\n" for line in lines)]) if lines else ""


def _reaching(
    function: ast.FunctionDef, access: re.Pattern[str], parameters: list[Parameter]
) -> set[str]:
    """The parameters that are the base of an address in such an access."""
    definitions = {
        target.id: node.value
        for node in ast.walk(function)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    names = {parameter.name for parameter in parameters}

    def base(node: ast.expr, seen: frozenset[str]) -> str | None:
        match node:
            case ast.Name(id=name) if name in names:
                return name
            case ast.Name(id=name) if name in definitions and name not in seen:
                return base(definitions[name], seen | {name})
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right):
                return base(left, seen) or base(right, seen)
            case ast.Subscript(value=first) | ast.Call(args=[first, *_]):
                return base(first, seen)
        return None

    bases = (
        base(node.args[0], frozenset())
        for node in ast.walk(function)
        if isinstance(node, ast.Call) and node.args
        if access.fullmatch(ast.unparse(node.func).rpartition(".")[2])
    )
    return set(filter(None, bases))
